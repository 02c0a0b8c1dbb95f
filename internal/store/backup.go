package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
)

// Backup writes a consistent copy of the SQLite file database to a new file, while
// others go on writing. It changes nothing in the database, not even an old
// schema, so the copy is a way back from an upgrade.
func Backup(ctx context.Context, database, path string) error {
	if IsPostgres(database) {
		return errors.New("db backup is for SQLite: back up PostgreSQL with pg_dump, or make a SQLite file of it with db copy --to FILE")
	}
	if err := CheckExists(database); err != nil {
		return err
	}
	// SQLite would take a log that was left under that name for the copy's own.
	for _, taken := range []string{path, path + "-wal"} {
		if _, err := os.Lstat(taken); err == nil {
			return fmt.Errorf("%s exists, and a backup overwrites nothing: give another name", taken)
		}
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	err = errors.Join(vacuumInto(ctx, database, partial.Name()), partial.Sync(), partial.Close())
	if err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if removed := os.Remove(partial.Name()); !errors.Is(removed, fs.ErrNotExist) {
		err = errors.Join(err, removed)
	}
	return err
}

func vacuumInto(ctx context.Context, database, path string) error {
	// A relative path could begin with "file:", and be read as a URI.
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(database)+"?_pragma=busy_timeout(30000)")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO ?`, path)
	if err != nil {
		err = fmt.Errorf("back up %s: %w", database, err)
	}
	return errors.Join(err, db.Close())
}
