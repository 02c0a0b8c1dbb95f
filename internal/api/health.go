package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type status struct {
	Service   string         `json:"service"`
	Status    monitor.Status `json:"status"    enum:"UP,DEGRADED,DOWN,UNKNOWN"`
	Since     *instant       `json:"since"     nullable:"true"`
	CheckedAt *instant       `json:"checkedAt" nullable:"true" doc:"Null before the first check."`
}

type numberedPage struct {
	Items []check `json:"items" nullable:"false"`
	Page  int     `json:"page"`
	Size  int     `json:"size"`
	Total int64   `json:"total"`
}

func (s *server) healthRoutes() {
	route(s, op{id: "walk-history", route: "GET /health/history/cursor", summary: "Walk any service's history, newest first", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			Service string `query:"service" required:"true"`
			Paged
		}) (page[check], error) {
			found, err := s.manage.AnyHistory(ctx, p, in.Service, manage.Paging(in.Paged))
			return pageOf(found, showCheck), err
		})
	route(s, op{id: "page-history", route: "GET /health/history", summary: "Read any service's history by page number", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			Service string `query:"service" required:"true"`
			Page    int    `query:"page"    default:"1"  minimum:"1" maximum:"2147483647"`
			Size    int    `query:"size"    default:"20" minimum:"1" maximum:"100"`
		}) (numberedPage, error) {
			results, total, err := s.manage.NumberedHistory(ctx, p, in.Service, in.Page, in.Size)
			return numberedPage{each(results, showCheck), in.Page, in.Size, total}, err
		})
	route(s, op{id: "list-statuses", route: "GET /health/status", summary: "List the status of the caller's services"},
		func(ctx context.Context, p auth.Principal, in *Sliced) (page[status], error) {
			found, err := s.manage.Statuses(ctx, p, manage.Paging(*in))
			return pageOf(found, func(st manage.BriefStatus) status {
				return status{st.Service, st.Status, when(st.Since), when(st.CheckedAt)}
			}), err
		})
}
