package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// table is what a copy needs to know of one.
type table struct {
	name    string
	columns []string
	// blobs says which columns hold bytes rather than text.
	blobs []bool
	// seeded is how many rows the migrations put in.
	seeded int64
	// numbered is set if the database gives out its ids.
	numbered bool
}

// schema is what the migrations make.
type schema struct {
	version int64
	// tables come after those that they refer to.
	tables []table
}

const schemaVersion = `SELECT max(version_id) FROM schema_migrations`

// readSchema migrates a scratch database and looks at it. So a new table is never
// forgotten, and one of another program that shares the database is never touched.
func readSchema(ctx context.Context) (_ schema, err error) {
	dir, err := os.MkdirTemp("", "tocsin-schema-")
	if err != nil {
		return schema{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	scratch, err := Open(ctx, filepath.Join(dir, "scratch.db"))
	if err != nil {
		return schema{}, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()

	var found schema
	if err := scratch.read.row(ctx, schemaVersion)(&found.version); err != nil {
		return schema{}, err
	}
	names, err := collect(ctx, scratch.read, scalar[string], `
		SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> 'schema_migrations'`)
	if err != nil {
		return schema{}, err
	}
	err = found.add(ctx, scratch.read, names, map[string]bool{})
	return found, err
}

func (s *schema) add(ctx context.Context, c conn, names []string, seen map[string]bool) error {
	for _, name := range names {
		if seen[name] {
			continue
		}
		seen[name] = true
		parents, err := collect(ctx, c, scalar[string], `SELECT "table" FROM pragma_foreign_key_list($1)`, name)
		if err != nil {
			return err
		}
		if err := s.add(ctx, c, parents, seen); err != nil {
			return err
		}
		t := table{name: name}
		err = c.each(ctx, func(scan scanFunc) error {
			t.columns, t.blobs = append(t.columns, ""), append(t.blobs, false)
			return scan(&t.columns[len(t.columns)-1], &t.blobs[len(t.blobs)-1])
		}, `SELECT name, type = 'BLOB' FROM pragma_table_info($1)`, name)
		if err != nil {
			return err
		}
		t.seeded, err = t.count(ctx, c)
		if err != nil {
			return err
		}
		err = c.row(ctx, `SELECT name = $2 OR sql LIKE '%AUTOINCREMENT%' FROM sqlite_schema WHERE name = $1`, name, historyTable)(&t.numbered)
		if err != nil {
			return err
		}
		s.tables = append(s.tables, t)
	}
	return nil
}

func (t table) count(ctx context.Context, c conn) (int64, error) {
	return scalar[int64](c.row(ctx, `SELECT count(*) FROM `+t.name))
}

// check refuses a database that may have tables of which this binary knows nothing.
func (s *schema) check(ctx context.Context, c conn) error {
	version, err := scalar[int64](c.row(ctx, schemaVersion))
	if err == nil && version != s.version {
		return fmt.Errorf("its schema has version %d and this binary's has %d: copy with the tocsin that last ran on it", version, s.version)
	}
	return err
}

// The two databases keep the last id of a table in different ways. It is above
// every stored id once the newest rows are deleted, and an id must never come twice.

const historyTable = "health_check_history"

// sequenceOf returns the PostgreSQL sequence that gives a table's ids, or "".
func sequenceOf(ctx context.Context, c conn, t table) (string, error) {
	if !slices.Contains(t.columns, "id") {
		return "", nil
	}
	return scalar[string](c.row(ctx, `SELECT coalesce(pg_get_serial_sequence($1, 'id'), '')`, t.name))
}

// lastID is 0 for a table that has given out none.
func lastID(ctx context.Context, c conn, t table) (int64, error) {
	switch {
	case c.postgres:
		sequence, err := sequenceOf(ctx, c, t)
		if err != nil || sequence == "" {
			return 0, err
		}
		return scalar[int64](c.row(ctx, `SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM `+sequence))
	case t.name == historyTable:
		return scalar[int64](c.row(ctx, `SELECT value FROM counters WHERE name = 'history'`))
	default:
		return scalar[int64](c.row(ctx, `SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = $1`, t.name))
	}
}

func setLastID(ctx context.Context, c conn, t table, id int64) (err error) {
	switch {
	case !c.postgres && t.name == historyTable:
		_, err = c.exec(ctx, `INSERT OR REPLACE INTO counters (name, value) VALUES ('history', $1)`, id)
	case id == 0:
	case c.postgres:
		_, err = c.exec(ctx, `SELECT setval(pg_get_serial_sequence($1, 'id'), $2)`, t.name, id)
	default:
		_, err = c.exec(ctx, `DELETE FROM sqlite_sequence WHERE name = $1`, t.name)
		if err == nil {
			_, err = c.exec(ctx, `INSERT INTO sqlite_sequence (name, seq) VALUES ($1, $2)`, t.name, id)
		}
	}
	return err
}
