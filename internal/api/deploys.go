package api

import (
	"context"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type deploy struct {
	ID       string   `json:"id,omitempty" readOnly:"true"`
	Services []string `json:"services,omitempty" doc:"In an answer, all whose alerts are held."`
	Group    string   `json:"group,omitempty" writeOnly:"true"`
	Comment  string   `json:"comment,omitempty"`
	Until    *instant `json:"until,omitempty" readOnly:"true" doc:"The hold ends then, unless it is renewed."`
}

type verdict struct {
	Service  string `json:"service"`
	Up       bool   `json:"up"`
	Checks   int    `json:"checks" doc:"Since the first renewal with verify."`
	Reason   string `json:"reason,omitempty"`
	BeforeMs *int64 `json:"beforeMs" doc:"The median response time before the deploy."`
	AfterMs  *int64 `json:"afterMs"`
}

// OfDeploy is the input of a route about one deploy.
type OfDeploy struct {
	ID serial `path:"id"`
}

func (s *server) deployRoutes() {
	type renewal struct {
		Verify bool `json:"verify,omitempty" doc:"The release is out: check the services until they are up."`
	}
	type ending struct {
		Outcome monitor.DeployOutcome `json:"outcome" enum:"up,down,failed"`
	}
	route(s, op{id: "begin-deploy", route: "POST /monitoring/deploys", summary: "Hold the alerts of some services for a short lease", status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct{ Body deploy }) (deploy, error) {
			d, err := s.manage.BeginDeploy(ctx, p, in.Body.Services, in.Body.Group, in.Body.Comment)
			return deploy{ID: id(d.ID), Services: d.Services, Comment: d.Comment, Until: when(d.Until)}, err
		})
	route(s, op{id: "renew-deploy", route: "POST /monitoring/deploys/{id}/renew", summary: "Give a deploy another lease"},
		func(ctx context.Context, p auth.Principal, in *struct {
			OfDeploy
			Body renewal
		}) (list[verdict], error) {
			verdicts, err := s.manage.RenewDeploy(ctx, p, in.ID.number(), in.Body.Verify)
			return list[verdict]{each(verdicts, func(v manage.Verdict) verdict {
				return verdict{v.Service, v.Up, v.Checks, v.Reason, millis(v.Before), millis(v.After)}
			})}, err
		})
	route(s, op{id: "end-deploy", route: "POST /monitoring/deploys/{id}/end", summary: "End a deploy and its hold"},
		func(ctx context.Context, p auth.Principal, in *struct {
			OfDeploy
			Body ending
		}) (nothing, error) {
			return nothing{}, s.manage.EndDeploy(ctx, p, in.ID.number(), in.Body.Outcome)
		})
}
