// Package api is the HTTP API and its OpenAPI document. It translates between JSON
// and package manage, which has the rules.
package api

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/textfile"
)

type server struct {
	manage *manage.Manager
	auth   *auth.Authority
	log    *slog.Logger
	routes *http.ServeMux
	huma   huma.API
}

// Mount serves /openapi.json on mux, and all of /api that nothing else there claims.
func Mount(mux *http.ServeMux, m *manage.Manager, authority *auth.Authority, log *slog.Logger) {
	s := &server{manage: m, auth: authority, log: log, routes: http.NewServeMux()}
	s.huma = humago.New(s.routes, describe())
	s.huma.UseMiddleware(s.admit)
	s.healthRoutes()
	s.serviceRoutes()
	s.historyRoutes()
	s.exportRoute()
	s.uptimeRoute()
	s.outputRoute()
	s.memberRoutes()
	s.incidentRoutes()
	s.deliveryRoutes()
	s.silenceRoutes()
	s.channelRoutes()
	s.windowRoutes()
	s.alertRouteRoutes()
	s.rotationRoutes()
	s.incidentTimelineRoute()
	s.operatingRoutes()
	s.deployRoutes()
	s.correctionRoutes()
	s.statusPageRoutes()
	s.writtenRoutes()
	s.locationRoutes()
	s.accountRoutes()
	s.tokenRoutes()
	s.accessRuleRoutes()
	s.auditRoute()

	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(s.huma.OpenAPI()) })
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, r *http.Request) {
		text, err := document()
		if err != nil {
			s.fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(text))
	})
	mux.Handle("/api", s)
	mux.Handle("/api/", s)
}

func describe() huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[huma.ErrorModel](), reflect.TypeFor[problem]())
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshal}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "Tocsin", Version: "1"},
			// Relative to the document, so that it holds under a sub-path too.
			Servers: []*huma.Server{{URL: "."}},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
				"token": {Type: "http", Scheme: "bearer", BearerFormat: "JWT"},
			}},
		},
		Formats:       map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{restate},
	}
}

// unmarshal takes a file as Windows saves it too: with a byte order mark, perhaps as UTF-16.
func unmarshal(data []byte, into any) error {
	text, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

type humaContext = huma.Context

// strictContext has huma answer 400 where it would answer 422.
type strictContext struct{ humaContext }

func (c strictContext) SetStatus(status int) { c.humaContext.SetStatus(ourStatus(status)) }
func (c strictContext) Unwrap() huma.Context { return c.humaContext }

// Header takes the type that `curl -d` sends unasked for JSON, the only body there is.
func (c strictContext) Header(name string) string {
	value := c.humaContext.Header(name)
	if name == "Content-Type" && value == "application/x-www-form-urlencoded" {
		return "application/json"
	}
	return value
}
