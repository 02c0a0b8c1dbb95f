// Package api is the HTTP API and its OpenAPI document. It translates between JSON
// and package manage, which has the rules.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"strings"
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

type principalKey struct{}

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
	s.locationRoutes()
	s.accountRoutes()
	s.tokenRoutes()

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

// ServeHTTP asks for the token before anything else, so that a stranger learns
// nothing, and makes us read no body.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	principal, err := s.auth.Authenticate(r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	if _, pattern := s.routes.Handler(r); pattern == "" {
		s.fail(w, r, s.noRoute(r))
		return
	}
	s.routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), principalKey{}, principal)))
}

func (s *server) noRoute(r *http.Request) *problem {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := s.routes.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return newProblem(http.StatusNotFound, "there is no such route: /openapi.json lists them")
	}
	p := newProblem(http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, ", "))
	p.headers.Set("Allow", strings.Join(allowed, ", "))
	return p
}

// admit refuses the wrong scope ahead of any fault of the input, and the queries
// that huma would read as something else.
func (s *server) admit(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if ctx.Operation().Security[0]["token"][0] == auth.ScopeAdmin && !principalOf(ctx.Context()).Admin {
		s.fail(w, r, newProblem(http.StatusForbidden, "this needs the scope "+auth.ScopeAdmin))
		return
	}
	// A cursor that was dropped as blank or garbled would silently restart a walk.
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		s.fail(w, r, badRequest("", "the query is not URL-encoded"))
		return
	}
	for _, param := range ctx.Operation().Parameters {
		switch values := query[param.Name]; {
		case param.In != "query" || values == nil:
		case len(values) > 1:
			s.fail(w, r, badRequest(param.Name, "this is given more than once"))
			return
		case strings.TrimSpace(values[0]) == "":
			s.fail(w, r, badRequest(param.Name, "this is blank: give it a value, or leave it out"))
			return
		}
	}
	next(strictContext{ctx})
}

func principalOf(ctx context.Context) auth.Principal {
	p, _ := ctx.Value(principalKey{}).(auth.Principal)
	return p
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
