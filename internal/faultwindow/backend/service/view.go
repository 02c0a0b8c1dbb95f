package service

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A view is the calls that have reached a service.
type view struct {
	name  string
	calls []history.Call
	read  bool
}

func (s *service) Look(context.Context, bool) (backend.View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &view{name: s.Name(), calls: slices.Clone(s.calls)}, nil
}

// Dump returns the calls that could have changed something, as one table.
func (v *view) Dump(context.Context) ([]backend.Table, error) {
	t := backend.Table{Name: v.name, Columns: []string{"request", "body"}}
	for _, call := range v.calls {
		if call.Method != http.MethodGet {
			t.Rows = append(t.Rows, []string{call.Method + " " + call.Target, call.Body})
		}
	}
	return []backend.Table{t}, nil
}

func (v *view) Close(context.Context) (gate.Footprint, error) {
	if !v.read {
		return gate.Footprint{}, nil
	}
	return gate.Footprint{v.name: false}, nil
}

// Calls returns to a check the calls that reached a service and match a pattern of Routes, oldest
// first. The empty pattern matches all.
func Calls(ctx context.Context, o *experiment.Observer, service, pattern string) (calls []history.Call, err error) {
	err = experiment.Ask(ctx, o, Name(service), func(ctx context.Context, v *view) error {
		var routes Routes
		v.read = true
		if err := routes.Add(cmp.Or(pattern, "/{any...}"), http.NotFoundHandler()); err != nil {
			return err
		}
		calls = slices.DeleteFunc(slices.Clone(v.calls), func(call history.Call) bool { return !routes.has(asRequest(ctx, call)) })
		return nil
	})
	return calls, err
}

// Count checks how many such calls there were. If key names a header, calls with the same value of
// it count once, as they do for a service that takes idempotency keys.
func Count(service, pattern, key string, want int) experiment.Check {
	return func(ctx context.Context, o *experiment.Observer) error {
		calls, err := Calls(ctx, o, service, pattern)
		got, seen := 0, map[string]bool{}
		for _, call := range calls {
			if value := call.Header.Get(key); value == "" || !seen[value] {
				got, seen[value] = got+1, true
			}
		}
		if err == nil && got != want {
			return fmt.Errorf("%s to %s: expected %d, was %d", strings.TrimSpace("calls "+pattern), service, want, got)
		}
		return err
	}
}
