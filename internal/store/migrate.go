package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// The keys of PostgreSQL's advisory locks: "tocsin" in ASCII, and a number.
const (
	migrationLock int64 = 0x746f6373696e<<8 + iota
	partitionLock
	rollupLock
	issuingLock
)

func (s *Store) migrate(ctx context.Context) error {
	folder, dialect, up := "migrations/sqlite", goose.DialectSQLite3, s.upSQLite
	if s.postgres {
		folder, dialect, up = "migrations/postgres", goose.DialectPostgres, s.upPostgres
	}
	files, err := fs.Sub(migrations, folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.writeDB, files, goose.WithTableName("schema_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if err := up(ctx, provider); err != nil {
		return err
	}
	if err := checkReader(ctx, s.read); err != nil {
		return err
	}
	return s.foldSubjects(ctx)
}

// SchemaVersion is the one that Open brings a database to.
func SchemaVersion() int64 {
	files, _ := migrations.ReadDir("migrations/sqlite") // It is part of the binary.
	version, _ := goose.NumericComponent(files[len(files)-1].Name())
	return version
}

func checkReader(ctx context.Context, c conn) error {
	needed, err := scalar[int64](c.row(ctx, `SELECT value FROM settings WHERE name = 'oldest_reader'`))
	if err == nil && needed > SchemaVersion() {
		return fmt.Errorf("a newer tocsin has changed this database: it needs schema version %d, and this binary stops at %d; upgrade tocsin", needed, SchemaVersion())
	}
	return err
}

// upPostgres migrates while a transaction on another connection holds the lock.
// Goose's own lock belongs to a session, which PgBouncer does not preserve.
func (s *Store) upPostgres(ctx context.Context, provider *goose.Provider) error {
	if err := s.adaptToIsolation(ctx); err != nil {
		return err
	}
	lock, err := s.writeDB.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	_, err = lock.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return errors.Join(err, lock.Rollback())
}

// upSQLite has no lock that outlasts one migration. A process that loses a race
// for one fails whole and finds it applied on its next try.
func (s *Store) upSQLite(ctx context.Context, provider *goose.Provider) (err error) {
	for try := range 2 * len(provider.ListSources()) {
		time.Sleep(time.Duration(try) * 20 * time.Millisecond)
		err = s.prepareFile(ctx)
		if err != nil {
			continue
		}
		_, err = provider.Up(ctx)
		if err == nil {
			break
		}
	}
	return err
}

// prepareFile makes the settings that the file keeps. Vacuuming can be chosen
// only while it is empty.
func (s *Store) prepareFile(ctx context.Context) error {
	mode, err := scalar[string](s.write.row(ctx, `PRAGMA journal_mode`))
	if err != nil || mode == "wal" {
		return err
	}
	_, err = s.write.exec(ctx, `PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`)
	return err
}
