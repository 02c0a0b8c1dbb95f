package api

import (
	"cmp"
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

type alertRoute struct {
	Stored
	Name string `json:"name,omitempty" doc:"Permanent. PUT takes it from the path."`
	monitor.Route
	Warnings []string `json:"warnings,omitempty" readOnly:"true" doc:"Ways in which it may tell nobody."`
}

type telling struct {
	Event       monitor.RouteEvent `json:"event" enum:"down,degraded,maintenance,acknowledged"`
	At          instant            `json:"at"`
	Channel     string             `json:"channel"`
	Rotation    string             `json:"rotation,omitempty" doc:"The rotation in which the channel is then on call."`
	Route       string             `json:"route,omitempty" doc:"Absent for one of the service's own channels."`
	Step        int                `json:"step,omitempty" doc:"From 1."`
	Waits       bool               `json:"waits,omitempty" doc:"The route's hours put it off."`
	RepeatEvery monitor.Duration   `json:"repeatEvery,omitempty"`
	Gone        bool               `json:"gone,omitempty" doc:"The channel no longer exists."`
}

// AsOf is the input of a route about one moment.
type AsOf struct {
	At bound `query:"at" doc:"Now, if left out."`
}

func (a AsOf) moment() time.Time { return *cmp.Or(a.At.ifGiven(), new(time.Now())) }

func (s *server) alertRouteRoutes() {
	routes := collection[monitor.Route, alertRoute]{
		of: s.manage.Routes(), what: "route", path: "/monitoring/routes",
		show: func(ctx context.Context, p auth.Principal, routes ...*monitor.Route) ([]alertRoute, error) {
			warnings, err := s.manage.RouteWarnings(ctx, p)
			return each(routes, func(r *monitor.Route) alertRoute {
				return alertRoute{stored(r.Name, r.Meta), r.Name, *r, warnings[r.Name]}
			}), err
		},
		read: func(r alertRoute) (*monitor.Route, error) {
			r.Route.Name = r.Name
			return &r.Route, nil
		},
		name: func(r *alertRoute) *string { return &r.Name },
	}
	routes.addReads(s)
	routes.addChanges(s)
	route(s, op{id: "explain-service", route: "GET /monitoring/services/{id}/explain", summary: "Say who would be told of a service's news, when, and by which route"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			AsOf
		}) (list[telling], error) {
			found, err := s.manage.Explain(ctx, p, in.ID, in.moment())
			return list[telling]{each(found, func(t alerting.Telling) telling {
				return telling{t.Event, instant(t.At), t.Channel, t.Rotation, t.Route, t.Step, t.Waits, t.RepeatEvery, t.Gone}
			})}, err
		})
}
