// Package storetest runs a test on every database that the store supports.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// EachDatabase runs test, in parallel, with the path of a new SQLite file and
// with the URL of a new PostgreSQL database.
func EachDatabase(t *testing.T, test func(t *testing.T, database string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, filepath.Join(t.TempDir(), "tocsin.db"))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, servers.PostgresURL(t))
	})
}

// Each runs test with an empty store of each kind.
func Each(t *testing.T, test func(t *testing.T, s *store.Store)) {
	t.Helper()
	EachDatabase(t, func(t *testing.T, database string) { test(t, Open(t, database)) })
}

// Open opens a store until the test ends.
func Open(t testing.TB, database string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Create stores services as the API would, with no members.
func Create(t testing.TB, s *store.Store, services ...*monitor.Service) {
	t.Helper()
	for _, svc := range services {
		svc.Meta.Source = monitor.FromAPI
		if err := s.CreateService(t.Context(), monitor.Actor{}, svc); err != nil {
			t.Fatal(err)
		}
	}
}

// Record stores results as one batch.
func Record(t testing.TB, s *store.Store, results ...monitor.Result) store.Recorded {
	t.Helper()
	outcome, err := s.Record(t.Context(), store.Batch{Results: results})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}
