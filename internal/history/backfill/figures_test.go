package backfill_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/history/backfill"
	"github.com/tocsin/tocsin/internal/history/report"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestImportedChecksGiveTheSameReportWheneverTheirServiceIsDefined(t *testing.T) {
	t.Parallel()
	day := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	rows := storetest.Checks("api", day, time.Hour, 24)
	for i := range rows {
		rows[i].Duration = 0
	}
	for _, hour := range []int{3, 10, 11, 12, 13} {
		rows[hour].Status = monitor.Down
	}
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		expect := func(when, want string) {
			t.Helper()
			r, err := report.Build(t.Context(), s, report.Query{From: day, To: day.Add(monitor.Day)})
			if err != nil {
				t.Fatal(err)
			}
			if l := r.Lines[0]; fmt.Sprint(l.Observed(), l.Down, l.Incidents, l.Recovery) != want {
				t.Errorf("%s: observed, down, incidents and recovery are %v, want %s", when, fmt.Sprint(l.Observed(), l.Down, l.Incidents, l.Recovery), want)
			}
		}
		// The second file begins in the middle of the outage, and the third is all of it again.
		for _, part := range [][]monitor.Result{rows[:13], rows[13:], rows} {
			importRows(t, s, part)
		}
		expect("with no definition", "1 5h0m0s 1 4h0m0s")
		for i, interval := range []time.Duration{20 * time.Minute, time.Hour} {
			svc := &monitor.Service{Name: "api", URL: "http://127.0.0.1:1", Interval: monitor.Duration(interval), Alert: monitor.Alert{AfterFailures: 1}}
			if err := s.UpdateService(t.Context(), monitor.Actor{}, svc, store.AnyVersion); err != nil {
				t.Fatal(err)
			}
			expect(fmt.Sprint("after definition ", i+1), "0.5 2h30m0s 2 5h0m0s")
		}
	})
}

func importRows(t *testing.T, s *store.Store, rows []monitor.Result) {
	t.Helper()
	_, err := backfill.Import(t.Context(), s, nil, func(yield func(monitor.Result, error) bool) {
		slices.Values(rows)(func(r monitor.Result) bool { return yield(r, nil) })
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnImportedOutageEndsWithItsRecoveryOrWithItsChecks(t *testing.T) {
	t.Parallel()
	day := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		for name, c := range map[string]struct {
			resumes   time.Duration
			unwatched bool
		}{"soon": {10 * time.Minute, false}, "late": {30 * monitor.Day, true}} {
			// The rows are from a location that the service does not list.
			storetest.Create(t, s, &monitor.Service{Name: name, Locations: []string{monitor.Local, "eu"}})
			for status, from := range []time.Time{day, day.Add(c.resumes)} {
				rows := storetest.Checks(name, from, time.Minute, 10)
				for i := range rows {
					rows[i].Location, rows[i].Status = "frankfurt", []monitor.Status{monitor.Down, monitor.Up}[status]
				}
				importRows(t, s, rows)
			}
			got, err := s.Incidents(t.Context(), name, 0, 10)
			if err != nil || len(got) != 1 || got[0].Unwatched != c.unwatched || got[0].Spent.Down != 10*time.Minute || got[0].EndedAt.Sub(day) != 10*time.Minute {
				t.Errorf("%s: %+v, %v", name, got, err)
			}
		}
	})
}
