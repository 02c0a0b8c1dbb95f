package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/plan"
)

// A plan's request holds a whole config, and its replay may outlast any other request.
const (
	maxPlanBody = 64 << 20
	planTimeout = 10 * time.Minute
)

type trouble struct {
	Service      string         `json:"service"`
	Status       monitor.Status `json:"status" enum:"UP,DEGRADED,DOWN,UNKNOWN"`
	Since        *instant       `json:"since" nullable:"true"`
	Reason       string         `json:"reason,omitempty"`
	Incident     string         `json:"incident,omitempty" doc:"The one that is open."`
	Acknowledged bool           `json:"acknowledged,omitempty"`
	Held         string         `json:"held,omitempty" enum:"paused,maintenance,deploy,silence,dependency" doc:"What holds its alerts back."`
	HeldUntil    *instant       `json:"heldUntil,omitempty"`
}

type troubles struct {
	Items    []trouble `json:"items" nullable:"false"`
	Services int       `json:"services" doc:"How many the caller has in all."`
}

func showTrouble(t manage.Trouble) trouble {
	shown := trouble{t.Service.Name, t.Status.Status, when(t.Since), t.Reason, "", t.State.Outage.Acknowledged(), t.Held, when(t.HeldUntil)}
	if t.State.Outage != nil {
		shown.Incident = id(t.State.Outage.Incident)
	}
	return shown
}

type happening struct {
	At       instant  `json:"at"`
	Until    *instant `json:"until,omitempty"`
	Kind     string   `json:"kind" enum:"outage,delivery,window,silence,deploy,edit"`
	Service  string   `json:"service,omitempty"`
	Summary  string   `json:"summary"`
	By       string   `json:"by,omitempty"`
	Incident int64    `json:"incident,omitempty,string"`
}

type timeline struct {
	Items []happening `json:"items" nullable:"false"`
	Cut   bool        `json:"cut,omitempty" doc:"Some kind had over 1,000, of which the latest are listed."`
}

func (s *server) operatingRoutes() {
	route(s, op{id: "list-troubles", route: "GET /monitoring/troubles", summary: "List the caller's services that are not simply up, or whose alerts are held"},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (troubles, error) {
			found, services, err := s.manage.Troubles(ctx, p)
			return troubles{each(found, showTrouble), services}, err
		})
	route(s, op{id: "get-timeline", route: "GET /monitoring/timeline", summary: "List the outages, deliveries, windows, silences, deploys and edits around a time"},
		func(ctx context.Context, p auth.Principal, in *struct {
			AsOf
			Around string `query:"around" default:"1h" doc:"How far to each side, up to 31d."`
		}) (timeline, error) {
			around, err := monitor.ParseDuration(in.Around)
			if err != nil {
				return timeline{}, badRequest("around", err.Error())
			}
			found, err := s.manage.Timeline(ctx, p, in.moment(), around.Std())
			return timeline{each(found.Happenings, func(h manage.Happening) happening {
				return happening{instant(h.At), when(h.Until), h.Kind, h.Service, h.Summary, h.By, h.Incident}
			}), found.Cut}, err
		})
	s.planRoute()
}

func (s *server) planRoute() {
	o := op{id: "plan", route: "POST /monitoring/plan", summary: "Say what a config would change, and would have made of the past; the body is what `tocsin plan --server` sends", admin: true}.operation()
	o.MaxBodyBytes, o.BodyReadTimeout = maxPlanBody, time.Minute
	o.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		_, w := humago.Unwrap(ctx)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(planTimeout)) // Without it, the usual one holds.
		next(ctx)
	}}
	register(s, o, func(ctx context.Context, p auth.Principal, in *struct{ RawBody []byte }) (*reply[*plan.Plan], error) {
		var request plan.Request
		if json.Unmarshal(in.RawBody, &request) != nil {
			return nil, badRequest("", "the body is not what `tocsin plan --server` sends")
		}
		made, err := s.manage.Plan(ctx, p, request)
		return &reply[*plan.Plan]{success(made)}, err
	})
}
