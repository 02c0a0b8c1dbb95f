package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
)

type moment struct {
	At       instant   `json:"at"`
	Kind     string    `json:"kind" enum:"started,checks,step,delivery,acknowledged,lapsed,note,ended"`
	Checks   int       `json:"checks,omitempty" doc:"How many in a row had the status of check."`
	Check    *check    `json:"check,omitempty" doc:"The first of them."`
	Route    string    `json:"route,omitempty"`
	Step     int       `json:"step,omitempty" doc:"From 1."`
	Round    int       `json:"round,omitempty" doc:"How often the route had started again."`
	Early    bool      `json:"early,omitempty" doc:"The step before it reached nobody."`
	Channels []string  `json:"channels,omitempty"`
	By       string    `json:"by,omitempty" doc:"Who acknowledged: a subject, or with byLink a channel."`
	ByLink   bool      `json:"byLink,omitempty"`
	Delivery *delivery `json:"delivery,omitempty"`
	Note     *note     `json:"note,omitempty"`
}

func showMoment(m manage.Moment) moment {
	shown := moment{At: instant(m.At), Kind: m.Kind, Checks: m.Checks}
	switch e := m.Entry; {
	case e != nil:
		shown.Route, shown.Step, shown.Round, shown.Early, shown.Channels, shown.By, shown.ByLink = e.Route, e.Step, e.Round, e.Early, e.Channels, e.By, e.ByLink
	case m.Check != nil:
		shown.Check = new(showCheck(*m.Check))
	case m.Delivery != nil:
		shown.Delivery = new(showDelivery(*m.Delivery))
	case m.Note != nil:
		shown.Note = new(showNote(*m.Note))
	}
	return shown
}

func (s *server) incidentTimelineRoute() {
	route(s, op{id: "get-incident-timeline", route: "GET /monitoring/services/{id}/incidents/{incident}/timeline", summary: "Read an incident's checks, steps, deliveries, acknowledgements and notes, oldest first"},
		func(ctx context.Context, p auth.Principal, in *OfIncident) (list[moment], error) {
			_, moments, err := s.manage.IncidentTimeline(ctx, p, in.ID, in.Incident.number())
			return list[moment]{each(moments, showMoment)}, err
		})
}
