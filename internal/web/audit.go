package web

import (
	"net/http"
	"strings"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type auditView struct {
	frame
	paged[monitor.AuditEntry]
	Filter manage.AuditFilter
}

func auditLog(v *visit) error {
	field := func(key string) string { return strings.TrimSpace(v.r.FormValue(key)) }
	filter := manage.AuditFilter{Subject: field("subject"), Kind: field("kind"), Service: field("service")}
	paging := v.paging()
	paging.Size = 50
	found, err := v.manage.Audit(v.ctx, v.who, filter, paging)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "audit", auditView{v.frame("audit", "Audit log"), paged[monitor.AuditEntry]{found.Items, v.older(found.Next)}, filter})
}
