package retention_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/history/retention"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

var ninetyDays = config.Retention{Enabled: true, Days: 90, BatchSize: 50}

// fill stores expired rows over several months, some of them equal, and fresh ones
// that are an hour from expiring.
func fill(t *testing.T, s *store.Store) (expired, fresh []monitor.Result) {
	t.Helper()
	cutoff := time.Now().Add(-90 * monitor.Day)
	storetest.Backfill(t, s, slices.Concat(
		storetest.Checks("api", cutoff.Add(-2*time.Hour), -8*time.Hour, 200),
		storetest.Checks("db", cutoff.Add(-3*time.Hour), 0, 60),
		storetest.Checks("web", cutoff.Add(-2*time.Hour), -time.Second, 140),
		storetest.Checks("web", cutoff.Add(time.Hour), time.Second, 10),
	))
	all := storetest.History(t, s)
	return all[:400], all[400:]
}

func mustRun(t *testing.T, s *store.Store, policy config.Retention) retention.Removed {
	t.Helper()
	removed, err := retention.Run(t.Context(), s, policy)
	if err != nil {
		t.Error(err)
	}
	return removed
}

func wantRows(t *testing.T, where string, want, got []monitor.Result) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s has %d rows, want %d:\n%.2000s", where, len(got), len(want), diff)
	}
}

func TestNothingGoesWhileRetentionIsOffAndOneRunRemovesAllThatExpired(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		expired, fresh := fill(t, s)
		defaults, err := config.Load("")
		if err != nil {
			t.Fatal(err)
		}
		mustRun(t, s, defaults.Retention)
		wantRows(t, "the database", slices.Concat(expired, fresh), storetest.History(t, s))

		if removed := mustRun(t, s, ninetyDays); removed.Rows != 400 {
			t.Error(removed)
		}
		wantRows(t, "the database", fresh, storetest.History(t, s))
	})
}

func TestSeveralInstancesRemoveAndArchiveEachRowOnce(t *testing.T) {
	t.Parallel()
	for name, archive := range map[string]bool{"deleting": false, "archiving": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.EachDatabase(t, func(t *testing.T, database string) {
				s, policy := storetest.Open(t, database), ninetyDays
				expired, fresh := fill(t, s)
				if archive {
					policy.Archive = filepath.Join(t.TempDir(), "not", "there")
				}
				var instances sync.WaitGroup
				var rows atomic.Int64
				for _, s := range []*store.Store{s, storetest.Open(t, database), storetest.Open(t, database)} {
					instances.Go(func() { rows.Add(mustRun(t, s, policy).Rows) })
				}
				instances.Wait()
				if rows.Load() != 400 {
					t.Errorf("they removed %d rows", rows.Load())
				}
				wantRows(t, "the database", fresh, storetest.History(t, s))
				if archive {
					wantRows(t, "the archive", expired, archived(t, policy.Archive))
				}
			})
		})
	}
}

func TestNothingGoesDuringAnImportOrWhileTheArchiveCannotBeWritten(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		expired, fresh := fill(t, s)
		archiving := ninetyDays
		archiving.Archive = filepath.Join(t.TempDir(), "archive")
		err := s.WithJobLock(t.Context(), store.Importing, nil, func(context.Context, store.JobLock) error {
			mustRun(t, s, ninetyDays)
			mustRun(t, s, archiving)
			return nil
		})
		// A link to nowhere, as to a disk that is not mounted.
		if err := errors.Join(err, os.Symlink("unmounted/archive", archiving.Archive)); err != nil {
			t.Fatal(err)
		}
		if _, err := retention.Run(t.Context(), s, archiving); err == nil {
			t.Error("the run reported nothing")
		}
		wantRows(t, "the database", slices.Concat(expired, fresh), storetest.History(t, s))
	})
}

func TestAnInstanceWithNoArchiveLeavesTheRowsToOneThatHasIt(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		expired, fresh := fill(t, s)
		archiving := ninetyDays
		archiving.Archive, archiving.InitialDelay = t.TempDir(), monitor.Duration(time.Hour)
		ctx, stop := context.WithCancel(t.Context())
		var job sync.WaitGroup
		defer job.Wait()
		defer stop()
		job.Go(func() {
			retention.NewJob(s, func() config.Retention { return archiving }, slog.New(slog.DiscardHandler), nil).Run(ctx)
		})
		testkit.Eventually(t, "the other instance has started", func() bool {
			wanted, err := s.ArchiveIsWanted(ctx)
			return err == nil && wanted
		})
		if _, err := retention.Run(ctx, s, ninetyDays); err == nil {
			t.Error("the run gave no error")
		}
		wantRows(t, "the database", slices.Concat(expired, fresh), storetest.History(t, s))
	})
}
