package faultwindow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	fw "github.com/tocsin/tocsin/faultwindow"
)

const stock = "CREATE TABLE stock (n int, version int); INSERT INTO stock VALUES (10, 1)"

// connected makes an actor of a function that uses one pgx connection.
func connected(f func(context.Context, *pgx.Conn) error) fw.Actor {
	return func(ctx context.Context, env fw.Env) error {
		conn, err := pgx.Connect(ctx, env.PostgresURL)
		if err != nil {
			return err
		}
		return errors.Join(f(ctx, conn), conn.Close(ctx))
	}
}

// statements is an actor that stops at the first error.
func statements(all ...string) fw.Actor {
	return connected(func(ctx context.Context, conn *pgx.Conn) error { return execAll(ctx, conn, all...) })
}

func execAll(ctx context.Context, conn *pgx.Conn, all ...string) error {
	for _, sql := range all {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// readThenWrite adds one to the stock in a transaction, reading it with query.
func readThenWrite(query string) fw.Actor {
	return connected(func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			var n int
			if err := tx.QueryRow(ctx, query).Scan(&n); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, "UPDATE stock SET n = $1", n+1)
			return err
		})
	})
}

var (
	losing  = readThenWrite("SELECT n FROM stock")
	locking = readThenWrite("SELECT n FROM stock FOR UPDATE")
	adding  = statements("BEGIN", "UPDATE stock SET n = n + 1", "COMMIT")

	optimistic = connected(func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
			for {
				var n, version int
				if err := tx.QueryRow(ctx, "SELECT n, version FROM stock").Scan(&n, &version); err != nil {
					return err
				}
				tag, err := tx.Exec(ctx, "UPDATE stock SET n = $1, version = version + 1 WHERE version = $2", n+1, version)
				if err != nil || tag.RowsAffected() == 1 {
					return err
				}
			}
		})
	})
)

// pair is two of the same actor, each of which should add one to the stock.
func pair(actor fw.Actor) fw.Experiment {
	return fw.Experiment{Setup: stock, Actors: fw.Actors{"a": actor, "b": actor}, Check: fw.Equal("SELECT n FROM stock", 12)}
}

func expecting(outcome fw.Outcome, e fw.Experiment) fw.Experiment {
	e.Expect = outcome
	return e
}

// recorder keeps the failure of a test that is meant to fail.
type recorder struct {
	*testing.T
	failure string
}

func (r *recorder) Fatalf(format string, args ...any) { r.failure += fmt.Sprintf(format, args...) }

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

func mustEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
