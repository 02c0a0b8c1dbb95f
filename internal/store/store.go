// Package store keeps everything that tocsin knows, in SQLite or PostgreSQL. It
// is the only package with SQL. A query is written once for both databases; see
// conn for how.
//
// Nothing here relies on session state, so PgBouncer in transaction mode works.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	_ "modernc.org/sqlite" // Registers the "sqlite" driver.

	"github.com/tocsin/tocsin/internal/monitor"
)

// The errors that callers act on.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("the name is taken")
	ErrStale    = errors.New("changed by someone else meanwhile")
)

const (
	postgresConnections = 10
	sqliteReaders       = 8
	connectTimeout      = 5 * time.Second
)

// Store is one database. It is safe for concurrent use.
type Store struct {
	// OnRecorded, if set before the first result, is told of those that this process has stored.
	OnRecorded func([]monitor.Result)

	// read and write run single statements. On PostgreSQL they share one pool;
	// SQLite has one writing connection, and readers that cannot write.
	read, write     conn
	readDB, writeDB *sql.DB
	postgres        bool

	catalog    atomic.Pointer[monitor.Catalog]
	partitions sync.Map // the names of the partitions known to exist
	exports    *semaphore.Weighted
	queued     chan struct{}
}

// Open connects to a postgres:// URL or a SQLite path, which it creates if need
// be, and brings the schema up to date.
func Open(ctx context.Context, database string) (*Store, error) {
	s, err := Connect(database)
	if err != nil {
		return nil, err
	}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(explainOpen(database, err), s.Close())
	}
	return s, nil
}

func explainOpen(database string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("open %s: %w", Describe(database), explainGrant(err))
}

// Connect is Open for a database that is known to have the schema.
func Connect(database string) (*Store, error) {
	if IsPostgres(database) {
		return connectPostgres(database)
	}
	return connectSQLite(database)
}

func connectSQLite(path string) (*Store, error) {
	if err := checkPath(path); err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		// It will hold secrets, and SQLite gives its other files the same mode.
		// An existing file is left alone: closing it would drop this process's locks.
		file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, fmt.Errorf("create the database: %w", err)
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
	if err := checkWritable(path); err != nil {
		return nil, err
	}
	dsn := "file:" + url.PathEscape(path) + "?_pragma=busy_timeout(30000)"
	write, err := sql.Open("sqlite", dsn+"&_txlock=immediate&_pragma=foreign_keys(1)&_pragma=synchronous(FULL)"+
		"&_pragma=journal_size_limit(67108864)&_pragma=wal_autocheckpoint(8000)&_pragma=cache_size(-16000)")
	if err != nil {
		return nil, err
	}
	write.SetMaxOpenConns(1)
	read, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, write.Close())
	}
	read.SetMaxOpenConns(sqliteReaders)
	read.SetMaxIdleConns(sqliteReaders)
	return newStore(read, write, false), nil
}

func newStore(read, write *sql.DB, postgres bool) *Store {
	d := &dialect{postgres: postgres}
	return &Store{
		read: conn{db: read, dialect: d}, write: conn{db: write, dialect: d}, readDB: read, writeDB: write, postgres: postgres,
		exports: semaphore.NewWeighted(maxExports), queued: make(chan struct{}, 1),
	}
}

// Close releases the connections.
func (s *Store) Close() error { return errors.Join(s.readDB.Close(), s.writeDB.Close()) }

// Now reads the database's clock, which every instance shares.
func (s *Store) Now(ctx context.Context) (time.Time, error) { return s.read.now(ctx) }
