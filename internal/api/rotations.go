package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type rotation struct {
	Stored
	Name  string `json:"name,omitempty" doc:"Permanent. PUT takes it from the path."`
	Start string `json:"start" doc:"When the first member's shift begins: RFC 3339, or 2027-01-04 09:00 on the clock of timezone."`
	monitor.Rotation
	OnCall    *shift     `json:"onCall,omitempty" readOnly:"true"`
	Next      *shift     `json:"next,omitempty" readOnly:"true" doc:"It begins when onCall ends."`
	Overrides []override `json:"overrides,omitempty" readOnly:"true" doc:"Those that have not ended."`
}

type shift struct {
	Member   string  `json:"member"`
	Until    instant `json:"until"`
	Override bool    `json:"override,omitempty"`
}

type override struct {
	ID     string   `json:"id,omitempty" readOnly:"true"`
	Member string   `json:"member" doc:"Any channel."`
	From   *instant `json:"from,omitempty" doc:"Now, if left out."`
	Until  instant  `json:"until"`
}

func showOverride(o *monitor.Override) override {
	return override{o.Name, o.Member, when(o.From), instant(o.Until)}
}

func showRotation(o manage.OnCall) rotation {
	show := func(s monitor.Shift) *shift { return &shift{s.Member, instant(s.Until), s.Override} }
	return rotation{stored(o.Name, o.Meta), o.Name, monitor.FormatTime(o.Start), *o.Rotation, show(o.Now), show(o.Next), each(o.Overrides, showOverride)}
}

func (r rotation) definition() (*monitor.Rotation, error) {
	zone, err := monitor.LoadZone(r.Timezone)
	if err != nil {
		return nil, badRequest("timezone", err.Error())
	}
	start, err := monitor.ParseTime(r.Start)
	if err != nil {
		return nil, badRequest("start", fmt.Sprintf("%.40q %v", r.Start, err))
	}
	r.Rotation.Name, r.Rotation.Start = r.Name, start.In(zone).UTC()
	return &r.Rotation, nil
}

func (s *server) rotationRoutes() {
	collection[monitor.Rotation, rotation]{
		of: s.manage.Rotations(), what: "rotation", path: "/monitoring/rotations",
		show: func(ctx context.Context, p auth.Principal, saved ...*monitor.Rotation) ([]rotation, error) {
			found, err := s.manage.OnCallIn(ctx, p, saved[0].Name, time.Now())
			found.Rotation = saved[0]
			return []rotation{showRotation(found)}, err
		},
		read: rotation.definition,
		name: func(r *rotation) *string { return &r.Name },
	}.addChanges(s)
	route(s, op{id: "list-rotations", route: "GET /monitoring/rotations", summary: "List the rotations, with who is on call"},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[rotation], error) {
			found, err := s.manage.OnCall(ctx, p)
			return list[rotation]{each(found, showRotation)}, err
		})
	versioned(s, op{id: "get-rotation", route: "GET /monitoring/rotations/{id}", summary: "Read a rotation, with who is on call"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			AsOf
		}) (rotation, error) {
			return ifFound(showRotation)(s.manage.OnCallIn(ctx, p, in.ID, in.moment()))
		})
	route(s, op{id: "list-overrides", route: "GET /monitoring/rotations/{id}/overrides", summary: "List a rotation's overrides that have not ended"},
		func(ctx context.Context, p auth.Principal, in *Named) (list[override], error) {
			found, err := s.manage.OnCallIn(ctx, p, in.ID, time.Now())
			return list[override]{each(found.Overrides, showOverride)}, err
		})
	route(s, op{id: "create-override", route: "POST /monitoring/rotations/{id}/overrides", summary: "Put a channel on call for a time", admin: true, status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Body override
		}) (override, error) {
			o := monitor.Override{Rotation: in.ID, Member: in.Body.Member, From: cmp.Or(in.Body.From, new(instant)).std(), Until: in.Body.Until.std()}
			return ifFound(showOverride)(s.manage.AddOverride(ctx, p, o))
		})
	route(s, op{id: "delete-override", route: "DELETE /monitoring/rotations/{id}/overrides/{override}", summary: "Take an override back", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Override string `path:"override"`
		}) (nothing, error) {
			return nothing{}, s.manage.DeleteOverride(ctx, p, in.ID, in.Override)
		})
}
