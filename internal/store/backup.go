package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
)

// Backup writes a consistent copy of a database to a new SQLite file, while others go on
// writing. It changes nothing in the database, not even an old schema, so the copy is a
// way back from an upgrade. The copy is marked, so that serve will not take it for the original.
func Backup(ctx context.Context, database, path string) (err error) {
	if err := errors.Join(CheckExists(database), checkPath(path)); err != nil {
		return err
	}
	// SQLite would take a log that was left under that name for the copy's own.
	for _, taken := range []string{path, path + "-wal"} {
		if _, err := os.Lstat(taken); err == nil {
			return fmt.Errorf("%s exists, and a backup overwrites nothing: give another name", taken)
		}
	}
	partial, err := NewScratch(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, partial.Remove()) }()
	if err := partial.Fill(ctx, database); err != nil {
		return fmt.Errorf("back up %s: %w", Describe(database), err)
	}
	if err := syncFile(partial.Path); err != nil {
		return err
	}
	if err := os.Rename(partial.Path, path); err != nil {
		return err
	}
	return syncFile(filepath.Dir(path))
}

// Fill makes the scratch database a backup of another.
func (s *Scratch) Fill(ctx context.Context, database string) error {
	if IsPostgres(database) {
		return copyInto(ctx, database, s.Path)
	}
	if err := os.WriteFile(s.Path, nil, 0o600); err != nil {
		return err
	}
	err := withFile(database, "", func(c conn) error {
		_, err := c.exec(ctx, `VACUUM INTO ?`, s.Path)
		return err
	})
	if err != nil {
		return err
	}
	return withFile(s.Path, "", func(c conn) error {
		found, err := survey(ctx, c)
		if err == nil && !found.Exists {
			return errNotOurs
		}
		return errors.Join(err, markCopy(ctx, c, found, FromBackup))
	})
}

var errNotOurs = errors.New("it has none of tocsin's tables")

func copyInto(ctx context.Context, database, path string) (err error) {
	source, err := Connect(database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	target, err := Open(ctx, path)
	if err != nil {
		return err
	}
	_, err = source.copyAs(ctx, FromBackup, target, func(int64, int64) {})
	if err := errors.Join(err, target.Close()); err != nil {
		return err
	}
	// This leaves all of it in one file, which can be read where nothing may be written.
	return withFile(path, "", func(c conn) error {
		_, err := c.exec(ctx, `PRAGMA journal_mode = DELETE`)
		return err
	})
}

// withFile runs work on a SQLite file as it is, with none of the settings of a Store.
func withFile(path, options string, work func(conn) error) error {
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_pragma=busy_timeout(30000)"+options)
	if err != nil {
		return err
	}
	return errors.Join(work(conn{db: db, dialect: &dialect{}}), db.Close())
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
