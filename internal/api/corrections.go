package api

import (
	"context"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

type correction struct {
	ID        string   `json:"id,omitempty" readOnly:"true"`
	From      instant  `json:"from"`
	To        instant  `json:"to"`
	Reason    string   `json:"reason"`
	CreatedBy string   `json:"createdBy,omitempty" readOnly:"true"`
	CreatedAt *instant `json:"createdAt,omitempty" readOnly:"true"`
}

func showCorrection(c monitor.Correction) correction {
	return correction{id(c.ID), instant(c.From), instant(c.To), c.Reason, c.CreatedBy, when(c.CreatedAt)}
}

func (s *server) correctionRoutes() {
	route(s, op{id: "list-corrections", route: "GET /monitoring/services/{id}/corrections", summary: "List the spans of a service's past that count as maintenance"},
		func(ctx context.Context, p auth.Principal, in *Named) (list[correction], error) {
			found, err := s.manage.Corrections(ctx, p, in.ID)
			return list[correction]{each(found, showCorrection)}, err
		})
	route(s, op{id: "create-correction", route: "POST /monitoring/services/{id}/corrections", summary: "Count a span of a service's past as maintenance", admin: true, status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Body correction
		}) (correction, error) {
			c := monitor.Correction{Service: in.ID, Span: monitor.Span{From: in.Body.From.std(), To: in.Body.To.std()}, Reason: in.Body.Reason}
			return ifFound(showCorrection)(s.manage.Correct(ctx, p, c))
		})
	route(s, op{id: "delete-correction", route: "DELETE /monitoring/services/{id}/corrections/{correction}", summary: "Take a correction back", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Correction serial `path:"correction"`
		}) (nothing, error) {
			return nothing{}, s.manage.TakeBackCorrection(ctx, p, in.ID, in.Correction.number())
		})
}
