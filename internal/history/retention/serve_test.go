package retention_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/history/backfill"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestRestoringPartOfAnArchiveTakesNoUptimeAway(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Create(t, s, &monitor.Service{Name: "api", Heartbeat: &monitor.Heartbeat{Every: monitor.Duration(monitor.Day)}})
		day := time.Now().Add(-100 * monitor.Day).Truncate(monitor.Day)
		nights := storetest.Checks("api", day.Add(-30*time.Minute), monitor.Day, 4)
		storetest.Backfill(t, s, nights)
		if removed := mustRun(t, s, ninetyDays); removed.Rows != 4 {
			t.Fatal(removed)
		}
		storetest.Backfill(t, s, nights[1:2])
		periods, err := s.Uptime(t.Context(), store.UptimeQuery{Services: []string{"api"}, Bounds: []time.Time{day, day.Add(3 * monitor.Day)}})
		if err != nil || periods["api"][0].Up != 3*monitor.Day {
			t.Errorf("got %+v (%v), want three days up", periods, err)
		}
	})
}

func TestUptimeOutlivesTheRowsAndIsNotDoubledByTheirReturn(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		day := time.Now().Add(-100 * monitor.Day).Truncate(monitor.Day)
		rows := storetest.Checks("api", day, time.Minute, 200)
		rows[70].Status = monitor.Down
		storetest.Backfill(t, s, rows)
		uptime := func() []monitor.Period {
			periods, err := s.Uptime(t.Context(), store.UptimeQuery{Services: []string{"api"}, Bounds: []time.Time{day, day.Add(2 * time.Hour), day.Add(monitor.Day)}})
			if err != nil {
				t.Fatal(err)
			}
			return periods["api"]
		}
		want, policy := uptime(), ninetyDays
		if want[0].Down != time.Minute || want[0].Up != 119*time.Minute {
			t.Fatal(want)
		}
		policy.Archive = t.TempDir()
		for range 2 {
			if removed := mustRun(t, s, policy); removed.Rows != 200 {
				t.Fatal(removed)
			}
			expired := uptime()
			if _, err := backfill.Import(t.Context(), s, nil, open(t, policy.Archive)...); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, expired) + cmp.Diff(want, uptime()); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

// expireWhileServing lets an instance remove old rows that arrive while it checks a target.
func expireWhileServing(t *testing.T, database string) {
	t.Helper()
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer target.Close()
	dir := t.TempDir()
	instance := servertest.Start(t, database, fmt.Sprintf(`
services: [{name: live, url: %q, interval: 1s, timeout: 1m}]
retention: {enabled: true, days: 1, batch-size: 100, initial-delay: 10ms, delay: 200ms, archive: %q}`, target.URL, dir))
	defer instance.Stop()

	s := storetest.Open(t, database)
	old := storetest.Checks("live", time.Now().Add(-70*monitor.Day), time.Second, 1000)
	_, err := backfill.Import(t.Context(), s, nil, func(yield func(monitor.Result, error) bool) {
		for _, row := range old {
			if !yield(row, nil) {
				return
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	var left []monitor.Result
	testkit.Eventually(t, "only new checks are left", func() bool {
		left = storetest.History(t, s)
		return len(left) > 1 && time.Since(left[0].CheckedAt) < monitor.Day
	})
	if slices.ContainsFunc(left, func(r monitor.Result) bool { return r.Status != monitor.Up }) || len(archived(t, dir)) != len(old) {
		t.Error(left, len(archived(t, dir)))
	}
}

func TestServeExpiresImportedRowsAndGoesOnChecking(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, expireWhileServing)
}

func TestImportRetentionUpkeepAndCopyWorkBehindPgBouncer(t *testing.T) {
	t.Parallel()
	database := servers.BehindPgBouncer(t, servers.PostgresURL(t))
	pooled, file := storetest.Open(t, database), storetest.Open(t, filepath.Join(t.TempDir(), "tocsin.db"))
	_, fresh := fill(t, file)
	if _, err := file.CopyTo(t.Context(), pooled, func(int64, int64) {}); err != nil {
		t.Fatal(err)
	}
	if err := pooled.Tidy(t.Context()); err != nil {
		t.Fatal(err)
	}
	if removed := mustRun(t, pooled, ninetyDays); removed.Rows != 400 || len(removed.Partitions) == 0 {
		t.Error(removed)
	}
	wantRows(t, "the database", fresh, storetest.History(t, pooled))

	expireWhileServing(t, servers.BehindPgBouncer(t, servers.PostgresURL(t)))
}
