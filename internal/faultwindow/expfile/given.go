package expfile

import (
	"context"
	"fmt"
	"maps"
	"net/http"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// MaxGiven is the most requests that can lead to the starting state.
const MaxGiven = 10_000

// given reads the requests that make the starting state. They may be of different users, so they
// share no cookie jar. What they store is there for every actor.
func (r *reader) given(n *yaml.Node) func(context.Context, experiment.Env) (map[string]string, error) {
	all := r.requestList(n, r.known, MaxGiven)
	return func(ctx context.Context, env experiment.Env) (map[string]string, error) {
		values := maps.Clone(r.secrets)
		for _, req := range all {
			v := newVisit(values)
			result := req.askAndStore(ctx, env, v)
			if result.Err == nil && result.HTTPStatus >= http.StatusBadRequest {
				result.Err = fmt.Errorf("it was answered %d: %.200s", result.HTTPStatus, result.Output)
			}
			if result.Err != nil {
				return nil, fmt.Errorf("%s %s: %w", req.Method, req.Path, result.Err)
			}
			values = v.values
		}
		for name := range r.credentials {
			r.handed.Store(values[name], name)
		}
		return values, nil
	}
}
