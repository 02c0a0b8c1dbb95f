package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// engine is a kind of database.
type engine struct {
	name, dir string
	// server and its postmaster's pid are zero for SQLite.
	server *servers.PrivatePostgres
	pid    int
}

func startEngine(ctx context.Context, name, dir string) (*engine, error) {
	switch name {
	case "sqlite":
		return &engine{name: "SQLite", dir: dir}, nil
	case "postgres":
		server, err := servers.StartPostgres(ctx, servers.Settings{"fsync": "on", "max_connections": "100"})
		if err != nil {
			return nil, err
		}
		e := &engine{name: "PostgreSQL", server: server}
		e.pid, err = postmaster(ctx, server.URL)
		if err != nil {
			return nil, errors.Join(err, server.Close())
		}
		return e, nil
	default:
		return nil, fmt.Errorf("-databases: %q is neither sqlite nor postgres", name)
	}
}

func postmaster(ctx context.Context, url string) (int, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	backend, err := procfs.NewProc(int(conn.PgConn().PID()))
	if err != nil {
		return 0, err
	}
	stat, err := backend.Stat()
	return stat.PPID, err
}

func (e *engine) close() error {
	if e.server == nil {
		return nil
	}
	return e.server.Close()
}

// choose returns what holds for this kind of database.
func choose[T any](e *engine, sqlite, postgres T) T {
	if e.server == nil {
		return sqlite
	}
	return postgres
}

// database is one database, and a connection to it past tocsin.
type database struct {
	*engine
	*sql.DB
	url    string
	remove func() error
}

// with runs work on a new, empty database.
func (e *engine) with(ctx context.Context, work func(*database) error) (err error) {
	db := &database{engine: e}
	if e.server == nil {
		dir := filepath.Join(e.dir, rand.Text())
		db.url, db.remove = filepath.Join(dir, "bench.db"), func() error { return os.RemoveAll(dir) }
		err = os.Mkdir(dir, 0o700)
	} else {
		var made *servers.Database
		made, err = e.server.CreateDatabase(ctx)
		if err == nil {
			db.url, db.remove = made.URL, func() error { return made.Drop(ctx) }
		}
	}
	if err != nil {
		return err
	}
	db.DB, err = sql.Open(choose(e, "sqlite", "pgx"), db.url+choose(e, "?_pragma=busy_timeout(30000)", ""))
	if err != nil {
		return errors.Join(err, db.remove())
	}
	return errors.Join(work(db), db.Close(), db.remove())
}

func (db *database) number(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = db.QueryRowContext(ctx, query, args...).Scan(&n)
	return n, err
}

// bytes is the size of all tables and indexes. It leaves out the write-ahead log,
// which does not grow with them.
func (db *database) bytes(ctx context.Context) (int64, error) {
	return db.number(ctx, choose(db.engine,
		`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`,
		`SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'`))
}

// lastID is how many checks have been stored.
func (db *database) lastID(ctx context.Context) (int64, error) {
	return db.number(ctx, choose(db.engine,
		`SELECT value FROM counters WHERE name = 'history'`, `SELECT last_value FROM health_check_history_id_seq`))
}

// settle writes out what a bulk load left in memory, which would otherwise be
// charged to the measurement that follows.
func (db *database) settle(ctx context.Context) error {
	for _, statement := range choose(db.engine, []string{`PRAGMA wal_checkpoint(TRUNCATE)`}, []string{`VACUUM ANALYZE`, `CHECKPOINT`}) {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) withStore(ctx context.Context, work func(*store.Store) error) error {
	s, err := store.Open(ctx, db.url)
	if err != nil {
		return err
	}
	return errors.Join(work(s), s.Close())
}

// seed gives each service a history of checks that ends at end. With a hundred,
// each service's next row goes to a page of its own, as in a database that has
// run for a while. An empty one would flatter every figure.
func (db *database) seed(ctx context.Context, services, each int, end time.Time) error {
	err := db.withStore(ctx, func(s *store.Store) error {
		var rows []monitor.Result
		for i := range services {
			for ago := each; ago > 0; ago-- {
				rows = append(rows, goodCheck(serviceName(i), end.Add(-time.Duration(ago)*loadInterval)))
			}
			if len(rows) >= 20_000 || i == services-1 {
				if err := s.AddHistory(ctx, rows); err != nil {
					return err
				}
				rows = rows[:0]
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return db.settle(ctx)
}
