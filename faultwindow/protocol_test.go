package faultwindow_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"

	fw "github.com/tocsin/tocsin/faultwindow"
)

const twoRows = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)"

func alone(setup string, actor fw.Actor, check fw.Check) fw.Experiment {
	return fw.Experiment{Setup: setup, Actors: fw.Actors{"a": actor}, Check: check}
}

func batch(ids ...int) fw.Actor {
	return connected(func(ctx context.Context, conn *pgx.Conn) error {
		var b pgx.Batch
		for _, id := range ids {
			b.Queue("UPDATE t SET n = n + 1 / $1 WHERE id = $1", id)
		}
		return conn.SendBatch(ctx, &b).Close()
	})
}

func TestStatementsOfABatchAreSeparateSteps(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, fw.Experiment{
		Setup: twoRows, Actors: fw.Actors{"a": batch(1, 2), "b": batch(2, 1)}, MayFail: []string{"a", "b"}, Expect: fw.Violated,
	})
	mustContain(t, result.Reason, "40P01")
	mustEqual(t, "steps", len(result.History), 4)
}

func TestErrorInABatchUndoesAndSkipsTheRest(t *testing.T) {
	t.Parallel()
	e := alone(twoRows, batch(1, 0, 2), fw.Equal("SELECT n FROM t", []int{0, 0}))
	e.MayFail = []string{"a"}
	h := fw.Explore(t, e).History
	if len(h) != 2 || h[0].Committed || h[1].SQLState != "22012" || !h[1].RolledBack {
		t.Errorf("the history is %+v", h)
	}
}

func TestPipelineCommitsAtItsSync(t *testing.T) {
	t.Parallel()
	pipelined := connected(func(ctx context.Context, conn *pgx.Conn) error {
		p := conn.PgConn().StartPipeline(ctx)
		p.SendQueryParams("UPDATE t SET n = 1 WHERE id = 1", nil, nil, nil, nil)
		p.SendFlushRequest()
		if err := p.Flush(); err != nil {
			return err
		}
		reader, err := p.GetResults()
		if err != nil {
			return err
		}
		_, err = reader.(*pgconn.ResultReader).Close()
		p.SendPipelineSync()
		p.SendQueryParams("UPDATE t SET n = 2 WHERE id = 2", nil, nil, nil, nil)
		return errors.Join(err, p.Sync(), p.Close())
	})
	const query = "SELECT n FROM t ORDER BY id"
	fw.Run(t, alone(twoRows, pipelined, fw.Equal(query, []int{1, 2})),
		fw.RunPast("a", "UPDATE"), fw.Observe(fw.Equal(query, []int{0, 0})),
		fw.RunPast("a", "COMMIT"), fw.Observe(fw.Equal(query, []int{1, 0})))
}

func TestCopyWorksInBothDirectionsAndAfterAnError(t *testing.T) {
	t.Parallel()
	const rows = 20_000
	copying := connected(func(ctx context.Context, conn *pgx.Conn) error {
		copyIn := func(from int) error {
			_, err := conn.CopyFrom(ctx, pgx.Identifier{"t"}, []string{"id"}, pgx.CopyFromSlice(rows, func(i int) ([]any, error) { return []any{from + i}, nil }))
			return err
		}
		if copyIn(1) == nil {
			return errors.New("a duplicate was copied")
		}
		if err := copyIn(3); err != nil {
			return err
		}
		_, err := conn.PgConn().CopyTo(ctx, io.Discard, "COPY (SELECT repeat('x', 100) FROM t) TO STDOUT") // more than is withheld
		return err
	})
	h := fw.Explore(t, alone(twoRows, copying, fw.Equal("SELECT count(*) FROM t", rows+2))).History.Matching("copy")
	mustEqual(t, "copies", fmt.Sprintf("%s %d %d", h[0].SQLState, h[1].Affected, h[2].Affected), "23505 20000 20002")

	fw.Explore(t, alone(twoRows, func(ctx context.Context, env fw.Env) error {
		db, err := sql.Open("postgres", env.PostgresURL)
		if err != nil {
			return err
		}
		defer db.Close()
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		st, err := tx.PrepareContext(ctx, "COPY t (id) FROM STDIN")
		if err != nil {
			return err
		}
		_, err = st.ExecContext(ctx, 3)
		return errors.Join(err, st.Close(), tx.Commit())
	}, fw.Equal("SELECT count(*) FROM t", 3)))
}

func TestCancelRequestReachesTheRunningStatement(t *testing.T) {
	t.Parallel()
	cancelling := connected(func(ctx context.Context, conn *pgx.Conn) error {
		done := make(chan error)
		go func() { done <- conn.PgConn().Exec(ctx, "SELECT pg_sleep(60)").Close() }()
		for {
			select {
			case <-done:
				return nil
			case <-time.After(10 * time.Millisecond): // one that comes too early is lost
				if err := conn.PgConn().CancelRequest(ctx); err != nil {
					return err
				}
			}
		}
	})
	mustEqual(t, "SQLSTATE", fw.Explore(t, alone("", cancelling, fw.All())).History[0].SQLState, "57014")
}

func TestActorThatGivesUpOnALockGoesOn(t *testing.T) {
	t.Parallel()
	giveUp, gaveUp := context.WithCancel(t.Context())
	defer gaveUp()
	back := make(chan struct{})
	e := pair(adding)
	e.Actors["b"] = func(ctx context.Context, env fw.Env) error {
		if adding(giveUp, env) == nil { //nolint:contextcheck // stands for a deadline of the actor's own
			return errors.New("the first try went through")
		}
		close(back)
		return adding(ctx, env)
	}
	fw.Run(t, e, fw.RunTo("a", "COMMIT"), fw.RunUntilBlocked("b"), fw.Observe(func(context.Context, *fw.Observer) error {
		gaveUp()
		<-back
		return nil
	}))
}

func TestActorMayKeepTransactionsOpenOnSeveralConnections(t *testing.T) {
	t.Parallel()
	nested := func(inner string) fw.Actor {
		return func(ctx context.Context, env fw.Env) error {
			pool, err := pgxpool.New(ctx, env.PostgresURL)
			if err != nil {
				return err
			}
			defer pool.Close()
			return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				if _, err := tx.Exec(ctx, "UPDATE t SET n = n + 1 WHERE id = 1"); err != nil {
					return err
				}
				_, err := pool.Exec(ctx, "UPDATE t SET n = n + 1 WHERE id = "+inner)
				return err
			})
		}
	}
	e := fw.Experiment{Setup: twoRows, Actors: fw.Actors{"a": nested("2"), "b": nested("2")}, Check: fw.Equal("SELECT n FROM t", []int{2, 2})}
	steps := fw.Explore(t, e).History.By("a")
	if steps[0].Backend == steps[1].Backend || steps[0].Backend != steps[2].Backend {
		t.Errorf("a's steps are %+v", steps)
	}
	mustContain(t, fw.Explore(t, expecting(fw.Broken, alone(twoRows, nested("1"), nil))).Reason, "for a lock that it holds itself, on another connection")
}

func TestReusedBackendKeepsNothingOfItsLastClient(t *testing.T) {
	t.Parallel()
	messy := connected(func(ctx context.Context, conn *pgx.Conn) error {
		var fresh bool
		err := conn.QueryRow(ctx, `SELECT current_setting('app.tenant', true) IS NULL AND current_setting('work_mem') <> '77MB'
			AND pg_try_advisory_lock(1)`).Scan(&fresh)
		if err != nil || !fresh {
			return errors.Join(err, errors.New("the session is not fresh"))
		}
		_, err = conn.Exec(ctx, "SET work_mem = '77MB'; CREATE TEMP TABLE mine (); BEGIN; UPDATE stock SET n = 0")
		return err
	})
	tenant := statements("SET app.tenant = 'x'")
	fw.Explore(t, alone(stock, func(ctx context.Context, env fw.Env) error {
		return errors.Join(tenant(ctx, env), messy(ctx, env), messy(ctx, env))
	}, fw.Equal("SELECT n FROM stock", 10)))
}

func TestProxyWantsItsOwnPasswordAndSpeaksProtocolThreeZero(t *testing.T) {
	t.Parallel()
	fw.Explore(t, alone("", func(ctx context.Context, env fw.Env) error {
		config, err := pgconn.ParseConfig(env.PostgresURL + "&max_protocol_version=3.2")
		if err != nil {
			return err
		}
		config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprint(env.Output, n.Message) }
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		if err := errors.Join(conn.Exec(ctx, "DO $$BEGIN RAISE LOG 'hidden'; RAISE NOTICE 'shown'; END$$").Close(), conn.Close(ctx)); err != nil {
			return err
		}
		config.Password = "wrong"
		_, err = pgconn.ConnectConfig(ctx, config)
		if err == nil || !strings.Contains(err.Error(), "28P01") {
			return errors.Join(err, errors.New("a wrong password was not refused"))
		}
		return nil
	}, func(_ context.Context, o *fw.Observer) error {
		mustEqual(t, "notices", o.Results["a"].Output, "shown")
		return nil
	}))
}

func TestQueryThatIsFollowedAtOnceByTerminateIsCarriedOut(t *testing.T) {
	t.Parallel()
	fw.Explore(t, pair(connected(func(_ context.Context, conn *pgx.Conn) error {
		conn.PgConn().Frontend().Send(&pgproto3.Query{String: "UPDATE stock SET n = n + 1"})
		return conn.PgConn().Frontend().Flush()
	})))
}

func TestSettingThatAFunctionMadeIsGoneInTheNextSchedule(t *testing.T) {
	t.Parallel()
	e := pair(statements("UPDATE stock SET n = n + 1 WHERE current_setting('app.tenant', true) IS NULL", "SELECT enter()"))
	e.Setup += "; CREATE FUNCTION enter() RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.tenant', 'x', true) $$"
	fw.Explore(t, e)
}

func TestEnumInBinaryIsShownAsItsLabel(t *testing.T) {
	t.Parallel()
	reading := connected(func(ctx context.Context, conn *pgx.Conn) error {
		return conn.PgConn().ExecParams(ctx, "SELECT 'paid'::state, ARRAY['new'::state], 7::amount", nil, nil, nil, []int16{1}).Read().Err
	})
	result := fw.Explore(t, alone("CREATE TYPE state AS ENUM ('new', 'paid'); CREATE DOMAIN amount AS int", reading, fw.All()))
	mustEqual(t, "row", strings.Join(result.History[0].Rows[0], " "), "paid {new} 7")
}

func TestDriversLookUpOfATypeIsAStepOnlyIfTheSchemaChanges(t *testing.T) {
	t.Parallel()
	e := pair(connected(func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.LoadTypes(ctx, []string{"state"}); err != nil {
			return err
		}
		_, err := conn.Exec(ctx, "UPDATE stock SET n = n + 1")
		return err
	}))
	e.Setup += "; CREATE TYPE state AS ENUM ('new')"
	mustEqual(t, "schedules", fw.Explore(t, e).Schedules, 2)

	migrating := connected(func(ctx context.Context, conn *pgx.Conn) error {
		tag, err := conn.Exec(ctx, "SELECT FROM pg_type WHERE typname = 'state'")
		if err == nil && tag.RowsAffected() == 0 {
			_, err = conn.Exec(ctx, "CREATE TYPE state AS ENUM ('new')")
		}
		return err
	})
	e = expecting(fw.Broken, fw.Experiment{Actors: fw.Actors{"a": migrating, "b": migrating}, Check: fw.All()})
	result := fw.Explore(t, e)
	mustEqual(t, "look-ups", len(result.History.Matching("pg_type")), 2)
	mustContain(t, fw.Replay(t, e, result.Token).Reason, "already exists")
}
