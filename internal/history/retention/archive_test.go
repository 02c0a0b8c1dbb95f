package retention_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/history/backfill"
	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/history/retention"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const victimDatabase, victimArchive = "TOCSIN_TEST_VICTIM_DATABASE", "TOCSIN_TEST_VICTIM_ARCHIVE"

// TestMain lets the test binary be the process that is killed.
func TestMain(m *testing.M) {
	database := os.Getenv(victimDatabase)
	if database == "" {
		os.Exit(m.Run())
	}
	s, err := store.Connect(database)
	if err == nil {
		_, err = s.Now(context.Background())
	}
	if err == nil {
		fmt.Println("archiving")
		err = retention.MoveInSmallFiles(context.Background(), s, formats.Archive{Dir: os.Getenv(victimArchive)})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func inHistoryOrder(rows []monitor.Result) []monitor.Result {
	return slices.SortedFunc(slices.Values(rows), func(a, b monitor.Result) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), a.CheckedAt.Compare(b.CheckedAt), cmp.Compare(a.ID, b.ID))
	})
}

// archived reads all that the pattern *.parquet finds, as an analyst would.
func archived(t *testing.T, dir string) (rows []monitor.Result) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		for row, err := range open(t, path)[0] {
			if err != nil {
				t.Fatal(err)
			}
			rows = append(rows, row)
		}
	}
	return inHistoryOrder(rows)
}

func open(t *testing.T, path string) []formats.Rows {
	t.Helper()
	files, err := formats.Open(path, formats.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func killAfter(t *testing.T, database, dir string, delay time.Duration) {
	t.Helper()
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env = append(os.Environ(), victimDatabase+"="+database, victimArchive+"="+dir, "GORACE=atexit_sleep_ms=0")
	var complaint strings.Builder
	victim.Stderr = &complaint
	out, err := victim.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	bufio.NewScanner(out).Scan()
	defer time.AfterFunc(delay, func() { _ = victim.Process.Kill() }).Stop() // It may have finished.
	if err := victim.Wait(); complaint.Len() > 0 {
		t.Fatal(err, complaint.String())
	}
}

func TestKillsAtRandomMomentsLoseNoRowAndArchiveNoneTwice(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s, db, dir := storetest.Open(t, database), storetest.SQL(t, database), t.TempDir()
		expired, fresh := fill(t, s)
		random := rand.New(rand.NewPCG(5, 9))
		// The span widens while kills come too early, so on a machine of any speed they
		// fall inside the work, and the work ends.
		span, kills := 20*time.Millisecond, 0
		for left := len(expired) + len(fresh); left > len(fresh); kills++ {
			killAfter(t, database, dir, time.Duration(random.Int64N(int64(span))))
			stored := storetest.History(t, s)
			both := slices.CompactFunc(inHistoryOrder(slices.Concat(stored, archived(t, dir))), func(a, b monitor.Result) bool { return a.ID == b.ID })
			wantRows(t, "the archive with the database", slices.Concat(expired, fresh), both)
			if len(stored) == left {
				span += span / 2
			}
			left = len(stored)
			if _, err := db.ExecContext(t.Context(), `DELETE FROM turns`); err != nil { // In place of waiting out the term.
				t.Fatal(err)
			}
		}
		t.Logf("%d kills", kills)
		if err := retention.MoveInSmallFiles(t.Context(), s, formats.Archive{Dir: dir}); err != nil {
			t.Fatal(err)
		}
		wantRows(t, "the archive", expired, archived(t, dir))
		wantRows(t, "the database", fresh, storetest.History(t, s))
		if hidden, err := filepath.Glob(filepath.Join(dir, ".*")); err != nil || len(hidden) > 0 {
			t.Error(hidden, err)
		}
	})
}

func TestAnArchiveRestoresEachRowOnceEvenIfItWasArchivedTwice(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		expired, _ := fill(t, s)
		archive := formats.Archive{Dir: t.TempDir()}
		for round := 1; round <= 2; round++ {
			if err := s.RollUp(t.Context()); err != nil {
				t.Fatal(err)
			}
			if err := retention.MoveInSmallFiles(t.Context(), s, archive); err != nil {
				t.Fatal(err)
			}
			summary, err := backfill.Import(t.Context(), s, nil, open(t, archive.Dir)...)
			if err != nil || summary.Read != int64(round*len(expired)) || summary.Added != int64(len(expired)) {
				t.Fatal(summary, err)
			}
		}
	})
}

func TestOnlyRowsThatAFileGivesBackAreDeleted(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		expired, fresh := fill(t, s)
		archive := formats.Archive{Dir: t.TempDir()}
		if err := archive.Add(time.Now(), s.Expired(t.Context(), time.Now().Add(-90*monitor.Day))); err != nil {
			t.Fatal(err)
		}
		paths, err := filepath.Glob(filepath.Join(archive.Dir, "*.parquet"))
		if err != nil || os.Truncate(paths[0], 100) != nil {
			t.Fatal(paths, err)
		}
		if err := retention.MoveInSmallFiles(t.Context(), s, archive); err == nil || !strings.Contains(err.Error(), paths[0]) {
			t.Errorf("got %v, want the damaged file's name", err)
		}
		wantRows(t, "the database", slices.Concat(expired, fresh), storetest.History(t, s))

		if err := os.Remove(paths[0]); err != nil {
			t.Fatal(err)
		}
		if err := retention.MoveInSmallFiles(t.Context(), s, archive); err != nil {
			t.Fatal(err)
		}
		wantRows(t, "the archive", expired, archived(t, archive.Dir))
	})
}

func TestTheLargestRowThatADatabaseCanHoldIsArchivedAndReadBack(t *testing.T) {
	t.Parallel()
	s, dir := storetest.Open(t, filepath.Join(t.TempDir(), "tocsin.db")), t.TempDir()
	rows := storetest.Checks("api", time.Now().AddDate(-1, 0, 0), time.Second, 2)
	rows[0].Detail.Conditions = slices.Repeat([]monitor.Observation{{Condition: strings.Repeat("<", 4096), Value: strings.Repeat("<", 200)}}, 200)
	storetest.Backfill(t, s, rows)
	want := storetest.History(t, s)
	for _, format := range []formats.Format{"csv", "ndjson"} {
		var file bytes.Buffer
		if err := formats.Write(&file, format, s.Export(t.Context(), store.ExportFilter{})); err != nil {
			t.Fatal(err)
		}
		for _, err := range formats.Read(&file, string(format), formats.Options{}) {
			if err != nil {
				t.Error(err)
			}
		}
	}
	if err := errors.Join(s.RollUp(t.Context()), retention.MoveInSmallFiles(t.Context(), s, formats.Archive{Dir: dir})); err != nil {
		t.Fatal(err)
	}
	wantRows(t, "the archive", want, archived(t, dir))
	wantRows(t, "the database", nil, storetest.History(t, s))
}
