package store_test

import (
	"database/sql"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

var cutoff = time.Date(2024, 3, 15, 12, 0, 0, 0, time.UTC)

func deleteBatch(t *testing.T, s *store.Store, sweep *store.Sweep, size int) int {
	t.Helper()
	n, err := s.DeleteExpired(t.Context(), sweep, size)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestBatchesDelete500Then100ThenNoneAndLeaveTheRest(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s, db := storetest.Open(t, database), storetest.SQL(t, database)
		storetest.Create(t, s, &monitor.Service{Name: "api", Alert: monitor.Alert{Channels: []string{"ops"}}})
		if err := s.CreateChannel(t.Context(), monitor.Actor{}, &monitor.Channel{Name: "ops", Webhook: "http://127.0.0.1:1", Meta: monitor.Meta{Source: monitor.FromAPI}}); err != nil {
			t.Fatal(err)
		}
		// The status, the incident and its event are as old as the rows that go.
		expired := storetest.Checks("api", cutoff.Add(-time.Microsecond), -time.Hour, 600)
		slices.Reverse(expired)
		for i := range expired {
			expired[i].Status = monitor.Down
		}
		storetest.Record(t, s, expired...)
		storetest.Backfill(t, s, storetest.Checks("api", cutoff, time.Hour, 5))
		all := storetest.History(t, s)

		for _, want := range []struct{ deleted, gone int }{{500, 500}, {100, 600}, {0, 600}} {
			if n := deleteBatch(t, s, &store.Sweep{Before: cutoff}, 500); n != want.deleted {
				t.Fatalf("deleted %d, want %d", n, want.deleted)
			}
			if diff := cmp.Diff(all[want.gone:], storetest.History(t, s)); diff != "" {
				t.Fatal(diff)
			}
		}
		for _, kept := range []string{"health_status WHERE status = 'DOWN'", "incidents", "outbox"} {
			if n := storetest.Number(t, db, "SELECT count(*) FROM "+kept); n != 1 {
				t.Errorf("%s has %d rows", kept, n)
			}
		}
	})
}

func TestASweepFillsItsBatchesAcrossServicesAndEqualTimes(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		var rows []monitor.Result
		for _, name := range []string{"a-b", "a_b", "ab", "b", "c"} {
			rows = slices.Concat(rows, storetest.Checks(name, cutoff.Add(-time.Duration(len(rows)+1)*time.Hour), 0, 7), storetest.Checks(name, cutoff, 0, 1))
		}
		storetest.Backfill(t, s, rows)
		sweep := &store.Sweep{Before: cutoff}
		for _, want := range []int{10, 10, 10, 5} {
			if n := deleteBatch(t, s, sweep, 10); n != want {
				t.Fatalf("deleted %d, want %d", n, want)
			}
		}
		if left := storetest.History(t, s); len(left) != 5 {
			t.Errorf("left %v", left)
		}
	})
}

// beginWith starts a transaction on a connection of its own, and runs a statement in it.
func beginWith(t *testing.T, db *sql.DB, statement string) *sql.Tx {
	t.Helper()
	tx, err := db.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tx.ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
	return tx
}

func TestASecondDeleterPassesOverALockedBatchWithoutWaiting(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	s := storetest.Open(t, database)
	storetest.Backfill(t, s, storetest.Checks("api", cutoff.Add(-time.Hour), time.Second, 600))
	all := storetest.History(t, s)

	first := beginWith(t, storetest.SQL(t, database), `SELECT FROM health_check_history ORDER BY checked_at LIMIT 500 FOR UPDATE`)
	if n := deleteBatch(t, s, &store.Sweep{Before: cutoff}, 500); n != 100 {
		t.Errorf("deleted %d", n)
	}
	if diff := cmp.Diff(all[:500], storetest.History(t, s)); diff != "" {
		t.Error(diff)
	}
	if err := first.Rollback(); err != nil {
		t.Fatal(err)
	}
}

func dropExpired(t *testing.T, s *store.Store, onlyEmpty bool, want store.Dropped) {
	t.Helper()
	got, err := s.DropExpired(t.Context(), cutoff, onlyEmpty)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestAPartitionIsDroppedOnceWhollyExpiredAndNeverBehindAnExport(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	s, other := storetest.Open(t, database), storetest.Open(t, database)
	rows := storetest.Checks("api", time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), 15*monitor.Day, 4) // January, February, March twice
	storetest.Backfill(t, other, rows)
	dropExpired(t, s, true, store.Dropped{})

	next, stop := iter.Pull2(other.Export(t.Context(), store.ExportFilter{}))
	if _, err, _ := next(); err != nil {
		t.Fatal(err)
	}
	dropExpired(t, s, false, store.Dropped{})
	stop()

	dropExpired(t, s, false, store.Dropped{Partitions: []string{"health_check_history_2024_01", "health_check_history_2024_02"}, Rows: 2})
	// The other instance still remembers January's partition.
	storetest.Backfill(t, other, rows[:1])
	if left := storetest.History(t, s); len(left) != 3 {
		t.Errorf("left %v", left)
	}
}

func tidy(t *testing.T, s *store.Store) {
	t.Helper()
	if err := s.Tidy(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestTidyPreparesTheComingPartitionAndRebuildsAClosedIndexOnce(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	s, db := storetest.Open(t, database), storetest.SQL(t, database)
	var rows []monitor.Result
	for i := range 10_000 {
		rows = append(rows, storetest.Checks(fmt.Sprint("service-", i%5), cutoff.Add(time.Duration(i)*time.Second), 0, 1)...)
	}
	storetest.Backfill(t, s, rows)
	// An index under the name and in the state that an interrupted rebuild leaves.
	if _, err := db.ExecContext(t.Context(), `CREATE UNIQUE INDEX CONCURRENTLY left_ccnew ON health_check_history_2024_03 (service)`); err == nil {
		t.Fatal("the index is valid")
	}
	const size, index = `SELECT pg_indexes_size('health_check_history_2024_03')`, `SELECT sum(indexrelid::bigint) FROM pg_index WHERE indrelid = 'health_check_history_2024_03'::regclass`
	before := storetest.Number(t, db, size)

	tidy(t, s)
	if after := storetest.Number(t, db, size); after > before*3/4 {
		t.Errorf("the index went from %d to %d bytes", before, after)
	}
	if storetest.Number(t, db, `SELECT count(*) FROM pg_index WHERE NOT indisvalid`) != 0 {
		t.Error("the invalid index is still there")
	}
	if storetest.Number(t, db, `SELECT count(to_regclass('health_check_history_' || to_char(now() AT TIME ZONE 'UTC' + '7 days', 'YYYY_MM')))`) != 1 {
		t.Error("next week has no partition")
	}
	rebuilt := storetest.Number(t, db, index)
	if tidy(t, s); storetest.Number(t, db, index) != rebuilt {
		t.Error("the index was rebuilt again")
	}
}

func TestSQLiteGivesBackTheSpaceOfDeletedRowsAndOfItsLog(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tocsin.db")
	s := storetest.Open(t, path)
	size := func() (total int64) {
		for _, name := range []string{path, path + "-wal"} {
			info, err := os.Stat(name)
			if err != nil {
				t.Fatal(err)
			}
			total += info.Size()
		}
		return total
	}
	rows := storetest.Checks("api", cutoff.Add(-time.Hour), time.Second, 500)
	for i := range rows {
		rows[i].Reason = strings.Repeat("x", 12_000)
	}
	storetest.Backfill(t, s, rows)
	full := size()
	deleteBatch(t, s, &store.Sweep{Before: cutoff}, 500)
	if tidy(t, s); size() > full/10 {
		t.Errorf("the files went from %d to %d bytes", full, size())
	}
}

func TestRowsOfAnHourThatIsNotRolledUpStayInEveryWay(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		january := time.Date(2024, 1, 10, 0, 0, 0, 0, time.UTC)
		storetest.Backfill(t, s, storetest.Checks("api", january, time.Hour, 2))
		if err := s.AddHistory(t.Context(), storetest.Checks("api", january.Add(90*time.Minute), 0, 1)); err != nil {
			t.Fatal(err)
		}
		dropExpired(t, s, false, store.Dropped{})
		for row, err := range s.Expired(t.Context(), cutoff) {
			if err != nil || row.ID != 1 {
				t.Error(row, err)
			}
		}
		if n := deleteBatch(t, s, &store.Sweep{Before: cutoff}, 10); n != 1 {
			t.Errorf("deleted %d", n)
		}
	})
}
