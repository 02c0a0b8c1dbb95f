package store_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAnExportIsOneSnapshotAndHoldsUpNoWriter(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Backfill(t, s, slices.Concat(storetest.Checks("web", cutoff, -time.Hour, 3), storetest.Checks("api", cutoff, 0, 3)))
		want := storetest.History(t, s)
		var got []monitor.Result
		for row, err := range s.Export(t.Context(), store.ExportFilter{}) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, row)
			if len(got) == 1 {
				// On PostgreSQL this row also needs a new partition.
				storetest.Backfill(t, s, storetest.Checks("web", cutoff.AddDate(0, 1, 0), 0, 1))
				if n := deleteBatch(t, s, &store.Sweep{Before: cutoff}, 10); n != 2 {
					t.Fatalf("deleted %d", n)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(got) != 6 {
			t.Error(len(got), diff)
		}
	})
}

func TestAnExportTakesFromAndLeavesTo(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Backfill(t, s, slices.Concat(storetest.Checks("api", cutoff, time.Microsecond, 3), storetest.Checks("web", cutoff, time.Microsecond, 3)))
		for filter, want := range map[*store.ExportFilter][]int64{
			{}:                                      {1, 2, 3, 4, 5, 6},
			{Service: "web"}:                        {4, 5, 6},
			{Service: "none"}:                       nil,
			{From: cutoff.Add(time.Microsecond)}:    {2, 3, 5, 6},
			{To: &time.Time{}}:                      nil,
			{To: new(cutoff.Add(time.Microsecond))}: {1, 4},
			{Service: "api", From: cutoff.Add(time.Nanosecond), To: new(cutoff.Add(1001 * time.Nanosecond))}: {2},
		} {
			var got []int64
			for row, err := range s.Export(t.Context(), *filter) {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, row.ID)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%v: got %v, want %v", filter, got, want)
			}
		}
	})
}

func TestADownloadHoldsNoSnapshotWhileItsReaderHasARow(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tocsin.db")
	s := storetest.Open(t, path)
	storetest.Backfill(t, s, storetest.Checks("api", cutoff, time.Second, 2))
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	rows := 0
	for _, err := range s.Download(t.Context(), store.ExportFilter{Service: "api"}) {
		rows++
		var busy, frames, moved int
		err = errors.Join(err, db.QueryRowContext(t.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &moved))
		if err != nil || busy != 0 {
			t.Fatalf("the write-ahead log cannot be emptied: %v", err)
		}
	}
	if rows != 2 {
		t.Errorf("got %d rows", rows)
	}
}
