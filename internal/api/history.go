package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type check struct {
	ID          string                `json:"id"`
	Service     string                `json:"service"`
	Status      monitor.Status        `json:"status"                enum:"UP,DEGRADED,DOWN,UNKNOWN"`
	CheckedAt   instant               `json:"checkedAt"             doc:"When the probe began."`
	DurationMs  *int64                `json:"durationMs"            doc:"Null for a check that was not timed."`
	Location    string                `json:"location"`
	Reason      string                `json:"reason,omitempty"      doc:"Why the status is not UP."`
	Conditions  []monitor.Observation `json:"conditions,omitempty"  doc:"What each condition saw, if the status is not UP."`
	Trace       *monitor.Trace        `json:"trace,omitempty" doc:"How far a check got that is DOWN or DEGRADED."`
	Maintenance bool                  `json:"maintenance,omitempty" doc:"The check fell in a maintenance window."`
}

func showCheck(r monitor.Result) check {
	return check{id(r.ID), r.Service, r.Status, instant(r.CheckedAt), millis(r.Duration), r.Location, r.Reason, r.Detail.Conditions, r.Detail.Trace, r.Detail.Maintenance}
}

// Checks is the input of a route that selects some of a service's checks.
type Checks struct {
	Span
	Status []string `query:"status" doc:"Only checks with one of these statuses."`
}

func (c Checks) query() (manage.HistoryQuery, error) {
	query := manage.HistoryQuery{From: c.From.std(), To: c.To.ifGiven()}
	for _, text := range c.Status {
		status, err := monitor.ParseStatus(text)
		if err != nil {
			return query, badRequest("status", err.Error())
		}
		query.Statuses = append(query.Statuses, status)
	}
	return query, nil
}

func (s *server) historyRoutes() {
	route(s, op{id: "walk-service-history", route: "GET /monitoring/services/{id}/history", summary: "Walk a service's history, newest first"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Paged
			Checks
		}) (page[check], error) {
			query, err := in.query()
			if err != nil {
				return page[check]{}, err
			}
			query.Size, query.Cursor = in.Size, in.Cursor
			found, err := s.manage.History(ctx, p, in.ID, query)
			return pageOf(found, showCheck), err
		})
}
