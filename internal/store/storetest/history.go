package storetest

import (
	"database/sql"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Checks returns n results that are up, the first at first and each step after
// the one before.
func Checks(service string, first time.Time, step time.Duration, n int) []monitor.Result {
	rows := make([]monitor.Result, n)
	for i := range rows {
		at := first.Add(time.Duration(i) * step).UTC().Truncate(time.Microsecond)
		rows[i] = monitor.Result{Service: service, Location: monitor.Local, Status: monitor.Up, CheckedAt: at, Duration: monitor.NoDuration}
	}
	return rows
}

// Backfill stores rows as if they had been imported a while ago: their services
// exist, and nothing keeps them from expiring.
func Backfill(t testing.TB, s *store.Store, rows []monitor.Result) {
	t.Helper()
	names := make([]string, len(rows))
	for i := range rows {
		names[i] = rows[i].Service
	}
	slices.Sort(names)
	if _, err := s.CreatePlaceholders(t.Context(), monitor.Placeholders(names...)); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(s.AddHistory(t.Context(), rows), s.RollUp(t.Context())); err != nil {
		t.Fatal(err)
	}
}

// History returns every row, by service and then oldest first.
func History(t testing.TB, s *store.Store) (rows []monitor.Result) {
	t.Helper()
	for row, err := range s.Export(t.Context(), store.ExportFilter{}) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

// SQL connects to a database past the store, until the test ends.
func SQL(t testing.TB, database string) *sql.DB {
	t.Helper()
	driver := "pgx"
	if !store.IsPostgres(database) {
		driver, database = "sqlite", database+"?_pragma=busy_timeout(30000)"
	}
	db, err := sql.Open(driver, database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

// Number runs a query whose answer is one whole number.
func Number(t testing.TB, db *sql.DB, query string) (n int64) {
	t.Helper()
	if err := db.QueryRowContext(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}
