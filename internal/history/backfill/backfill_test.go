package backfill_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tocsin/tocsin/internal/history/backfill"
	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

var (
	noon       = time.Date(2024, 1, 31, 12, 0, 0, 0, time.UTC)
	withoutIDs = cmpopts.IgnoreFields(monitor.Result{}, "ID")
)

func rowsOf(results []monitor.Result) formats.Rows {
	return func(yield func(monitor.Result, error) bool) {
		for _, r := range results {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func load(t *testing.T, s *store.Store, files ...[]monitor.Result) backfill.Summary {
	t.Helper()
	var sources []formats.Rows
	for _, rows := range files {
		sources = append(sources, rowsOf(rows))
	}
	summary, err := backfill.Import(t.Context(), s, nil, sources...)
	if err != nil {
		t.Error(err)
	}
	return summary
}

func byID(rows []monitor.Result) []monitor.Result {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b monitor.Result) int { return int(a.ID - b.ID) })
}

func TestRowsArriveWholeInTheOrderOfTheirIDsAndDisturbNothing(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := storetest.Open(t, database)
		storetest.Create(t, s, &monitor.Service{Name: "api", Alert: monitor.Alert{AfterFailures: 1}})
		rows := slices.Concat(storetest.Checks("api", noon, 0, 3), storetest.Checks("old", time.Time{}, time.Microsecond, 3))
		for i, id := range []int64{90, 1 << 40, -5, 7, 7, 1000} {
			rows[i].ID, rows[i].Status, rows[i].Reason = id, monitor.Down, fmt.Sprint("größe ", i)
		}
		rows[1].Location, rows[1].Duration = "eu", 12*time.Millisecond
		rows[1].Detail = monitor.Detail{Maintenance: true, Conditions: []monitor.Observation{{Condition: "[STATUS] == 200", Value: "503"}}}

		if diff := cmp.Diff(backfill.Summary{Read: 6, Added: 6, Created: []string{"old"}}, load(t, s, rows)); diff != "" {
			t.Error(diff)
		}
		if diff := cmp.Diff(byID(rows), byID(storetest.History(t, s)), withoutIDs); diff != "" {
			t.Error(diff)
		}
		catalog, err := s.Catalog(t.Context())
		if err != nil || !catalog.Services["old"].Paused || catalog.Services["api"].Paused {
			t.Error(catalog, err)
		}
		db := storetest.SQL(t, database)
		for _, none := range []string{"health_status WHERE status <> 'UNKNOWN'", "incidents WHERE ended_at IS NULL", "outbox", "turns"} {
			if n := storetest.Number(t, db, "SELECT count(*) FROM "+none); n != 0 {
				t.Errorf("%s has %d rows", none, n)
			}
		}
	})
}

func TestABadLastRowImportsNothing(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		file := "service,status,checked_at\n" + strings.Repeat("api,UP,2024-01-31T12:00:00Z\n", 2500) + "api,FINE,2024-01-31T12:00:00Z\n"
		for want, rows := range map[string]formats.Rows{
			"a.csv: line 2502: status":   formats.Read(strings.NewReader(file), "a.csv", formats.Options{}),
			`row 1: "A b" is not a name`: rowsOf(storetest.Checks("A b", noon, 0, 1)),
		} {
			if _, err := backfill.Import(t.Context(), s, nil, rows); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		catalog, err := s.Catalog(t.Context())
		if rows := storetest.History(t, s); err != nil || len(rows)+len(catalog.Services) > 0 {
			t.Error(len(rows), catalog, err)
		}
	})
}

func TestEachCheckEndsUpAsOftenAsInTheDatabaseOrFileThatHasItMost(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		few := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) monitor.Result {
			r := storetest.Checks(rapid.SampledFrom([]string{"a", "a-b"}).Draw(t, ""), noon.Add(time.Duration(rapid.IntRange(0, 2).Draw(t, ""))*time.Microsecond), 0, 1)[0]
			r.Status, r.Location = rapid.SampledFrom([]monitor.Status{monitor.Up, monitor.Down}).Draw(t, ""), rapid.SampledFrom([]string{"local", "eu"}).Draw(t, "")
			return r
		}), 5, 40)
		tally := func(rows []monitor.Result) map[string]int {
			counts := map[string]int{}
			for _, r := range rows {
				counts[fmt.Sprint(r.Service, r.CheckedAt, r.Status, r.Location)]++
			}
			return counts
		}
		want := map[string]int{}
		for seed := range 10 {
			files := [][]monitor.Result{few.Example(2 * seed), few.Example(2*seed + 1)}
			for _, file := range files {
				for check, n := range tally(file) {
					want[check] = max(want[check], n)
				}
			}
			load(t, s, files...)
			if diff := cmp.Diff(want, tally(storetest.History(t, s))); diff != "" {
				t.Fatal(seed, diff)
			}
		}
	})
}

// longFile has more rows than a batch, and more of one time than a page.
func longFile() []monitor.Result {
	rows := slices.Concat(storetest.Checks("api", noon, 0, 1100), storetest.Checks("api", noon, time.Second, 1100))
	for i := range rows {
		rows[i].Duration = time.Duration(i) * time.Millisecond
	}
	return rows
}

func TestARerunAddsTheRestOfAnInterruptedImport(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		first, err := backfill.Import(ctx, s, func(stage string, _, _ int64) {
			if stage == "writing" {
				interrupt()
			}
		}, rowsOf(longFile()))
		if !errors.Is(err, context.Canceled) || first.Added != 2000 {
			t.Fatal(first, err)
		}
		if second := load(t, s, longFile()); second.Added != 200 {
			t.Error(second)
		}
		if sparse := load(t, s, slices.Concat(longFile()[1101:1102], longFile()[2199:])); sparse.Added != 0 {
			t.Error(sparse)
		}
		if !slices.EqualFunc(longFile(), byID(storetest.History(t, s)), func(a, b monitor.Result) bool { return a.Duration == b.Duration }) {
			t.Error("the rows are not those of the file, in its order")
		}
	})
}

func TestASecondImportWaitsForTheFirstAndDoublesNothing(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		one, two, rows := storetest.Open(t, database), storetest.Open(t, database), storetest.Checks("api", noon, 0, 5)
		waiting, wake := context.WithCancel(t.Context())
		var second sync.WaitGroup
		startSecond := sync.OnceFunc(func() {
			second.Go(func() {
				defer wake()
				summary, err := backfill.Import(t.Context(), two, func(stage string, _, _ int64) {
					if strings.HasPrefix(stage, "waiting") {
						wake()
					}
				}, rowsOf(rows))
				if err != nil || summary.Added != 0 {
					t.Error(summary, err)
				}
			})
			<-waiting.Done()
		})
		_, err := backfill.Import(t.Context(), one, func(stage string, _, _ int64) {
			if stage == "comparing" {
				startSecond()
			}
		}, rowsOf(rows))
		second.Wait()
		if n := len(storetest.History(t, one)); err != nil || n != 5 {
			t.Error(n, err)
		}
	})
}

func TestAnImportThatStalledAndWasTakenOverWritesNothing(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s, rows := storetest.Open(t, database), storetest.Checks("api", noon, 0, 1)
		_, err := backfill.Import(t.Context(), s, func(stage string, _, _ int64) {
			if stage == "comparing" {
				storetest.Number(t, storetest.SQL(t, database), `DELETE FROM turns RETURNING 1`)
				load(t, s, rows)
			}
		}, rowsOf(rows))
		if n := len(storetest.History(t, s)); err == nil || !strings.Contains(err.Error(), "another took over") || n != 1 {
			t.Error(n, err)
		}
	})
}
