package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/history/formats"
)

func (s *server) exportRoute() {
	export := op{id: "export-history", route: "GET /monitoring/services/{id}/history/export", summary: "Download a service's history, oldest first"}.operation()
	export.Responses = map[string]*huma.Response{"200": {Description: "The file, with no envelope.", Content: map[string]*huma.MediaType{}}}
	for _, format := range []formats.Format{"csv", "ndjson", "parquet"} {
		export.Responses["200"].Content[format.ContentType()] = &huma.MediaType{}
	}
	register(s, export, func(ctx context.Context, p auth.Principal, in *struct {
		Named
		Checks
		Format formats.Format `query:"format" default:"csv" enum:"csv,ndjson,parquet"`
	}) (*huma.StreamResponse, error) {
		query, err := in.query()
		if err != nil {
			return nil, err
		}
		rows, err := s.manage.Export(ctx, p, in.ID, query)
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			if err := formats.Download(r.Context(), w, s.log, in.ID, in.Format, rows); err != nil {
				s.fail(w, r, err)
			}
		}}, err
	})
}
