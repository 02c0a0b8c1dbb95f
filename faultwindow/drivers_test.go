package faultwindow_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"

	fw "github.com/tocsin/tocsin/faultwindow"
)

// A driver connects, and returns a function that reads with a query and writes one more.
type driver func(ctx context.Context, url string) (restock func(ctx context.Context, query string) error, stop func(), err error)

const restockSQL = "UPDATE stock SET n = $1"

func pgxRestock(db interface {
	Begin(context.Context) (pgx.Tx, error)
}) func(context.Context, string) error {
	return func(ctx context.Context, query string) error {
		return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
			var n int
			if err := tx.QueryRow(ctx, query, 0).Scan(&n); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, restockSQL, n+1)
			return err
		})
	}
}

func sqlDriver(name string) driver {
	return func(ctx context.Context, url string) (func(context.Context, string) error, func(), error) {
		db, err := sql.Open(name, url)
		if err != nil {
			return nil, nil, err
		}
		return func(ctx context.Context, query string) error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			var n int
			err = tx.QueryRowContext(ctx, query, 0).Scan(&n)
			if err == nil {
				_, err = tx.ExecContext(ctx, restockSQL, n+1)
			}
			if err != nil {
				return errors.Join(err, tx.Rollback())
			}
			return tx.Commit()
		}, func() { _ = db.Close() }, db.PingContext(ctx)
	}
}

var drivers = map[string]driver{
	"pgx": func(ctx context.Context, url string) (func(context.Context, string) error, func(), error) {
		conn, err := pgx.Connect(ctx, url)
		return pgxRestock(conn), func() { _ = conn.Close(ctx) }, err
	},
	"pgxpool": func(ctx context.Context, url string) (func(context.Context, string) error, func(), error) {
		pool, err := pgxpool.New(ctx, url+"&pool_min_conns=2")
		return pgxRestock(pool), pool.Close, err
	},
	"sql over pgx": sqlDriver("pgx"),
	"sql over pq":  sqlDriver("postgres"),
}

func TestEveryDriverExploresTheSameSchedules(t *testing.T) {
	t.Parallel()
	for name, open := range drivers {
		for _, shared := range []bool{false, true} {
			if shared && name == "pgx" { // one connection is no pool
				continue
			}
			t.Run(fmt.Sprintf("%s shared %t", name, shared), func(t *testing.T) {
				t.Parallel()
				explore := func(outcome fw.Outcome, query string) fw.Result {
					var sharedRestock func(context.Context, string) error
					e := expecting(outcome, pair(func(ctx context.Context, env fw.Env) error {
						if shared {
							return sharedRestock(ctx, query)
						}
						restock, stop, err := open(ctx, env.PostgresURL)
						if err != nil {
							return err
						}
						defer stop()
						return restock(ctx, query)
					}))
					e.KeepGoing, e.NoReduce = true, true
					if shared {
						e.App = func(ctx context.Context, env fw.Env) (app fw.App, err error) {
							sharedRestock, app.Stop, err = open(ctx, env.PostgresURL)
							return app, err
						}
					}
					return fw.Explore(t, e)
				}
				lost := explore(fw.Violated, "SELECT n FROM stock WHERE n > $1")
				mustEqual(t, "schedules", lost.Schedules, 14)
				mustEqual(t, "violations", lost.Violations, 12)
				mustEqual(t, "b's read", fmt.Sprint(lost.History[1].Actor, lost.History[1].Args, lost.History[1].Rows), "b[0] [[10]]")
				mustEqual(t, "schedules with a lock", explore(fw.Held, "SELECT n FROM stock WHERE n > $1 FOR UPDATE").Schedules, 6)
			})
		}
	}
}
