package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type auditEntry struct {
	ID      string               `json:"id"`
	At      instant              `json:"at"`
	Way     monitor.ActorKind    `json:"way" enum:"person,token,file,import,command,link"`
	Subject string               `json:"subject,omitempty"`
	Token   string               `json:"token,omitempty" doc:"The id of the token that was used. For admins."`
	Address string               `json:"address,omitempty" doc:"Where the request came from. For admins."`
	Action  string               `json:"action"`
	Kind    string               `json:"kind"`
	Name    string               `json:"name"`
	Service string               `json:"service,omitempty" doc:"The service that the change belongs to."`
	Changes []monitor.Difference `json:"changes" nullable:"false"`
}

func showAuditEntry(e monitor.AuditEntry) auditEntry {
	return auditEntry{id(e.ID), instant(e.At), e.By.Kind, e.By.Subject, e.By.Token, e.By.Address,
		e.Action, e.Kind, e.Name, e.Service, append([]monitor.Difference{}, e.Changes...)}
}

func (s *server) auditRoute() {
	route(s, op{id: "list-audit", route: "GET /audit", summary: "Walk the changes that the caller may know of, newest first"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Subject string `query:"subject" doc:"Only the changes that this subject made."`
			Kind    string `query:"kind" doc:"Only those to one kind of thing, such as service or token."`
			Service string `query:"service" doc:"Only those that belong to this service."`
			Paged
		}) (page[auditEntry], error) {
			found, err := s.manage.Audit(ctx, p, manage.AuditFilter{Subject: in.Subject, Kind: in.Kind, Service: in.Service}, manage.Paging(in.Paged))
			return pageOf(found, showAuditEntry), err
		})
}
