package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/tocsin/tocsin/internal/auth"
)

type principalKey struct{}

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
	// A plan is posted only because a config is too large for a query.
	ctx, principal, err := s.manage.Admit(r, principal, r.Method != http.MethodGet && r.Method != http.MethodHead && r.URL.Path != "/api/v1/monitoring/plan")
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.routes.ServeHTTP(w, r.WithContext(context.WithValue(ctx, principalKey{}, principal)))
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
