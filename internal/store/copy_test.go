package store_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func textColumn(t *testing.T, db *sql.DB, query string) (texts []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(query, err)
	}
	defer rows.Close()
	for rows.Next() {
		texts = append(texts, "")
		if err := rows.Scan(&texts[len(texts)-1]); err != nil {
			t.Fatal(err)
		}
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	slices.Sort(texts)
	return texts
}

const sqliteColumns = `sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name <> 'schema_migrations'`

// fillEveryTable adds a row to each. All values of a type are equal, so every
// reference finds its row.
func fillEveryTable(t *testing.T, db *sql.DB) {
	t.Helper()
	for _, insert := range textColumn(t, db, `
		SELECT 'INSERT INTO ' || t.name || ' VALUES (' || group_concat(CASE c.type
			WHEN 'TEXT' THEN '''größe''' WHEN 'BOOLEAN' THEN 'true' WHEN 'BLOB' THEN 'x''00ff''' WHEN 'MICROS' THEN '-1234567'
			ELSE '777' END ORDER BY c.cid) || ')'
		FROM `+sqliteColumns+` AND t.name <> 'sqlite_sequence' GROUP BY t.name`) {
		if _, err := db.ExecContext(t.Context(), insert); err != nil {
			t.Fatal(insert, err)
		}
	}
}

// dumpSQLite spells out every row, with the types of its values.
func dumpSQLite(t *testing.T, path string) (lines []string) {
	t.Helper()
	db := storetest.SQL(t, path)
	for _, query := range textColumn(t, db, `
		SELECT 'SELECT concat_ws('' '', ''' || t.name || ''', ' || group_concat('quote("' || c.name || '")') || ') FROM ' || t.name
		FROM `+sqliteColumns+` GROUP BY t.name`) {
		lines = append(lines, textColumn(t, db, query)...)
	}
	// A copy says that it is one.
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "settings 'origin'") })
}

func copyAll(t *testing.T, from, to *store.Store) error {
	t.Helper()
	var done, total int64
	rows, err := from.CopyTo(t.Context(), to, func(d, all int64) { done, total = d, all })
	if err == nil && (rows == 0 || done != rows || total != rows) {
		t.Errorf("it copied %d rows, and its progress ended at %d of %d", rows, done, total)
	}
	return err
}

func TestACopyToPostgresAndBackKeepsEveryRowOfEveryTable(t *testing.T) {
	t.Parallel()
	first, middle, last := filepath.Join(t.TempDir(), "a.db"), servers.PostgresURL(t), filepath.Join(t.TempDir(), "b.db")
	a, pg, b := storetest.Open(t, first), storetest.Open(t, middle), storetest.Open(t, last)
	storetest.Backfill(t, a, slices.Concat(storetest.Checks("api", time.Now(), time.Second, 3), storetest.Checks("api", time.Time{}, 0, 1)))
	fillEveryTable(t, storetest.SQL(t, first))

	const sameSchema = `SELECT table_name || '.' || column_name FROM information_schema.columns
		WHERE table_schema = 'public' AND table_name !~ '^(schema_migrations|health_check_history_\d.*)$'`
	inSQLite := textColumn(t, storetest.SQL(t, first), `SELECT t.name || '.' || c.name FROM `+sqliteColumns+` AND t.name <> 'sqlite_sequence'`)
	if diff := cmp.Diff(inSQLite, textColumn(t, storetest.SQL(t, middle), sameSchema)); diff != "" {
		t.Fatal("a copy needs the same columns in both databases:", diff)
	}
	if err := copyAll(t, a, pg); err != nil {
		t.Fatal(err)
	}
	if left := textColumn(t, storetest.SQL(t, middle), `
		SELECT sequencename FROM pg_sequences WHERE last_value IS NULL`); len(left) > 0 {
		t.Error("these would give an id again:", left)
	}
	if err := copyAll(t, pg, b); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(dumpSQLite(t, first), dumpSQLite(t, last)); diff != "" {
		t.Error(diff)
	}
}

// otherKind returns a new database of the kind that database is not.
func otherKind(t *testing.T, database string) string {
	t.Helper()
	if store.IsPostgres(database) {
		return filepath.Join(t.TempDir(), "other.db")
	}
	return servers.PostgresURL(t)
}

func TestACopyKeepsIDsAndRefusesATargetWithData(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		from, to := storetest.Open(t, database), storetest.Open(t, otherKind(t, database))
		// The row with the highest id is the oldest, and expires.
		storetest.Backfill(t, from, storetest.Checks("api", cutoff.Add(2*time.Hour), -time.Hour, 4))
		deleteBatch(t, from, &store.Sweep{Before: cutoff}, 1)
		if err := copyAll(t, from, to); err != nil {
			t.Fatal(err)
		}
		if err := copyAll(t, from, to); err == nil || !strings.Contains(err.Error(), "already has data") {
			t.Errorf("a second copy gave %v", err)
		}
		storetest.Backfill(t, to, storetest.Checks("web", cutoff, 0, 1))
		got := storetest.History(t, to)
		if diff := cmp.Diff(storetest.History(t, from), got[:3]); diff != "" || got[3].ID != 5 {
			t.Error(diff, got[3:])
		}
	})
}

func TestAFailedCopyLeavesTheTargetReadyForAnother(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.db")
	from, to, db := storetest.Open(t, path), storetest.Open(t, servers.PostgresURL(t)), storetest.SQL(t, path)
	storetest.Backfill(t, from, storetest.Checks("api", cutoff, 0, 1))
	for _, c := range []struct {
		milliseconds int64
		fits         bool
	}{{1 << 40, false}, {1, true}} {
		storetest.Number(t, db, fmt.Sprintf(`UPDATE health_check_history SET duration_ms = %d RETURNING 1`, c.milliseconds))
		if err := copyAll(t, from, to); (err == nil) != c.fits {
			t.Fatalf("with %d ms: %v", c.milliseconds, err)
		}
	}
}

func TestABackupHasWhatWasCommittedWhileAWriterIsAtWork(t *testing.T) {
	t.Parallel()
	path, backup := filepath.Join(t.TempDir(), "tocsin.db"), filepath.Join(t.TempDir(), "it's 100%?.db")
	s := storetest.Open(t, path)
	storetest.Backfill(t, s, storetest.Checks("api", cutoff, time.Second, 10))
	writer := beginWith(t, storetest.SQL(t, path), `DELETE FROM health_check_history`)
	if err := store.Backup(t.Context(), path, backup); err != nil {
		t.Fatal(err)
	}
	if err := writer.Rollback(); err != nil {
		t.Fatal(err)
	}
	files, err := os.ReadDir(filepath.Dir(backup))
	if info, _ := os.Stat(backup); err != nil || len(files) != 1 || info.Mode().Perm() != 0o600 {
		t.Error(files, info, err)
	}
	if diff := cmp.Diff(storetest.History(t, s), storetest.History(t, storetest.Open(t, backup))); diff != "" {
		t.Error(diff)
	}
	for want, args := range map[string][2]string{
		"overwrites nothing": {path, path},
		"no database":        {path + ".typo", backup + "2"},
	} {
		if err := store.Backup(t.Context(), args[0], args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
