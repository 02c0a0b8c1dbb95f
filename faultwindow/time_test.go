package faultwindow_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	fw "github.com/tocsin/tocsin/faultwindow"
)

func TestSkipMovesDomainsAndRanges(t *testing.T) {
	t.Parallel()
	fw.Explore(t, fw.Experiment{
		Setup: `CREATE DOMAIN instant AS timestamptz; CREATE TABLE late (at bool, during bool);
			CREATE TABLE hold AS SELECT (now() + '1 min')::instant until, tstzrange(now(), now() + '1 min', '[]') span`,
		Actors: fw.Actors{"a": statements("SELECT count(*) FROM late", "INSERT INTO late SELECT until < now(), upper(span) < now() AND upper_inc(span) FROM hold")},
		Passes: 5 * time.Minute, Check: fw.Equal("SELECT at AND during FROM late", false), Expect: fw.Violated,
	})
}

func TestSkipMovesTheTimesThatAnActorHasRead(t *testing.T) {
	t.Parallel()
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec} {
		e := fw.Experiment{
			Setup: "CREATE TABLE hold AS SELECT now() + '1 min' until, null::bool late", Passes: 5 * time.Minute,
			Actors: fw.Actors{"a": connected(func(ctx context.Context, conn *pgx.Conn) error {
				var until time.Time
				if err := conn.QueryRow(ctx, "SELECT until FROM hold", mode).Scan(&until); err != nil {
					return err
				}
				_, err := conn.Exec(ctx, "UPDATE hold SET late = now() > $1 WHERE until = $1", mode, until.In(time.FixedZone("", 5400)))
				return err
			})},
			Check: fw.Equal("SELECT late IS NULL FROM hold", false),
		}
		fw.Explore(t, e)
		e.Check, e.Expect = fw.Equal("SELECT late FROM hold", false), fw.Violated
		fw.Explore(t, e)
	}
}

func TestDefaultCheckIsNotMisledByTime(t *testing.T) {
	t.Parallel()
	fw.Explore(t, fw.Experiment{
		Setup: "CREATE TABLE stock AS SELECT 10 n, now() created", Passes: 5 * time.Minute,
		Actors: fw.Actors{"a": statements("UPDATE stock SET n = n + 1"), "b": statements("UPDATE stock SET n = n + 1")},
	})
	// A later schedule is slow, so the clock shows the same in the serial runs before it.
	var runs atomic.Int64
	stamping := statements("SELECT n FROM stock WHERE n < 0", "UPDATE stock SET n = n + 1, at = now()")
	fw.Explore(t, fw.Experiment{
		Setup: "CREATE TABLE stock (n int, at timestamp(0)); INSERT INTO stock VALUES (10)", Actors: fw.Actors{"a": stamping, "b": stamping},
		BeforeEach: func(ctx context.Context, _ fw.Env) error {
			if runs.Add(1) == 7 {
				return after(ctx, time.Second)
			}
			return nil
		},
	})
}
