package faultwindow_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	amqp "github.com/rabbitmq/amqp091-go"

	fw "github.com/tocsin/tocsin/faultwindow"
)

// brisk shortens the long wait, for actors whose timers are short.
func brisk(e fw.Experiment) fw.Experiment {
	e.Timeouts.Patience = time.Second
	return e
}

// after is an actor's own timer.
func after(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// polling repeats a round on one connection.
func polling(round func(ctx context.Context, conn *pgx.Conn, n int) error) fw.Actor {
	return connected(func(ctx context.Context, conn *pgx.Conn) (err error) {
		for n := 0; err == nil; n++ {
			err = cmp.Or(round(ctx, conn, n), after(ctx, 2*time.Millisecond))
		}
		return err
	})
}

func repeating(all ...string) fw.Actor {
	return polling(func(ctx context.Context, conn *pgx.Conn, n int) error {
		_, err := conn.Exec(ctx, all[n%len(all)])
		return err
	})
}

// together runs actors side by side as one.
func together(all ...fw.Actor) fw.Actor {
	return func(ctx context.Context, env fw.Env) error {
		errs := make([]error, len(all))
		var running sync.WaitGroup
		for i, actor := range all {
			running.Go(func() { errs[i] = actor(ctx, env) })
		}
		running.Wait()
		return errors.Join(errs...)
	}
}

const oneJob = "CREATE TABLE jobs (tenant int8 DEFAULT 0, until timestamptz DEFAULT '-infinity', runs int DEFAULT 0); INSERT INTO jobs DEFAULT VALUES"

var ranOnce = fw.Equal("SELECT runs FROM jobs", 1)

func TestWorkerIsParkedOnlyAfterItsWholeRound(t *testing.T) {
	t.Parallel()
	const look, take = "SELECT count(*) FROM jobs", "UPDATE jobs SET runs = 1 WHERE runs = 0"
	tenants := func(first int) fw.Actor {
		return polling(func(ctx context.Context, conn *pgx.Conn, n int) error {
			_, err := conn.Exec(ctx, take+" AND tenant % 100 = $1::int8 % 100", first+(n+1)%20)
			return err
		})
	}
	for name, worker := range map[string]fw.Actor{
		"the same read three times": repeating(look, look, look, take),
		"twenty tenants":            tenants(0),
		"ids of ten digits":         tenants(4_000_000_000),
		"a setting for each tenant": repeating("SET my.n = 1", look, "SET my.n = 2", look, "SET my.n = 3", look, take),
		"a new token for each poll": polling(func(ctx context.Context, conn *pgx.Conn, _ int) error {
			_, err := conn.Exec(ctx, take+" AND $1 <> ''", rand.Text())
			return err
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := fw.Experiment{Setup: oneJob, Workers: fw.Actors{"w": worker}, Check: ranOnce}
			e.Timeouts.Patience = 500 * time.Millisecond
			result := fw.Explore(t, e)
			mustContain(t, result.String(), "w was stopped before it asked again")
			mustEqual(t, "time moves", len(result.History.By("(world)")), 0)
		})
	}
}

func TestWriteInsideAFunctionOrAViewIsSeen(t *testing.T) {
	t.Parallel()
	const setup = oneJob + `; CREATE FUNCTION work() RETURNS int LANGUAGE sql AS 'UPDATE jobs SET runs = runs + 1 WHERE runs < 3; SELECT 0';
		CREATE VIEW working AS SELECT work()`
	fw.Explore(t, brisk(fw.Experiment{Setup: setup, Workers: fw.Actors{"w": repeating("TABLE working")}, Check: fw.Equal("SELECT runs FROM jobs", 3)}))

	e := alone(setup, statements("TABLE working"), ranOnce)
	e.Faults, e.Restart = []fw.Fault{fw.AfterCommit}, []string{"a"}
	fw.Explore(t, expecting(fw.Violated, e))
}

// leasing takes the job for a time, and then does it.
func leasing(lease string) fw.Actor {
	return polling(func(ctx context.Context, conn *pgx.Conn, _ int) error {
		tag, err := conn.Exec(ctx, "UPDATE jobs SET until = now() + '"+lease+"' WHERE runs = 0 AND until < now()")
		if err == nil && tag.RowsAffected() == 1 {
			_, err = conn.Exec(ctx, "UPDATE jobs SET runs = runs + 1")
		}
		return err
	})
}

func TestShortLeaseRunsOutBeforeAScheduleCountsAsViolated(t *testing.T) {
	t.Parallel()
	fw.Explore(t, brisk(fw.Experiment{
		Setup: oneJob, Workers: fw.Actors{"w": leasing("400 ms")}, Restart: []string{"w"}, Faults: []fw.Fault{fw.BeforeCommit}, Check: ranOnce, MaxSchedules: 20,
	}))
}

func TestLongLeaseBringsBackTheJobOfAKilledWorkerWithoutAWait(t *testing.T) {
	t.Parallel()
	e := brisk(fw.Experiment{Setup: oneJob, Workers: fw.Actors{"w": leasing("5 min")}, Restart: []string{"w"}, Faults: []fw.Fault{fw.Kill}, Check: ranOnce})
	fw.Explore(t, expecting(fw.Violated, e))
	e.Passes = 5 * time.Minute
	mustContain(t, fw.Explore(t, e).String(), "cannot move an actor's own timers")

	// The lease may also run out while its worker is alive.
	e.Faults, e.Workers["x"], e.Expect = nil, e.Workers["w"], fw.Violated
	result := fw.Explore(t, e)
	mustContain(t, result.String(), "5m0s pass", "expected 1, was 2")
	fw.Replay(t, e, result.Token)
}

func TestWorkAfterAnAckIsWaitedFor(t *testing.T) {
	t.Parallel()
	fw.Explore(t, brisk(oneOrder(consuming(func(ctx context.Context, d amqp.Delivery, db *pgx.Conn) error {
		if err := cmp.Or(d.Ack(false), after(ctx, 200*time.Millisecond)); err != nil {
			return err
		}
		_, err := db.Exec(ctx, applyAlways, d.MessageId)
		return err
	}))))
}

// serving is an app whose requests run handle, and which runs background until it stops.
func serving(handle func(context.Context, *pgxpool.Pool), background fw.Actor) func(context.Context, fw.Env) (fw.App, error) {
	return func(ctx context.Context, env fw.Env) (fw.App, error) {
		pool, err := pgxpool.New(ctx, env.PostgresURL)
		if err != nil {
			return fw.App{}, err
		}
		if background != nil {
			go func() { _ = background(ctx, env) }() // it ends with the app
		}
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { handle(ctx, pool) }))
		return fw.App{URL: server.URL, Stop: func() { server.Close(); pool.Close() }}, nil
	}
}

func restockFrom(ctx context.Context, pool *pgxpool.Pool) {
	var n int
	if pool.QueryRow(ctx, "SELECT n FROM stock").Scan(&n) == nil {
		_, _ = pool.Exec(ctx, "UPDATE stock SET n = $1", n+1) // the check sees a failure
	}
}

func TestWorkAfterAResponseBelongsToItsRequest(t *testing.T) {
	t.Parallel()
	e := brisk(expecting(fw.Violated, pair(fw.Request("POST", "/", ""))))
	e.App = serving(func(ctx context.Context, pool *pgxpool.Pool) {
		time.AfterFunc(100*time.Millisecond, func() { restockFrom(ctx, pool) })
	}, nil)
	result := fw.Explore(t, e)
	mustContain(t, result.Reason, "expected 12, was 11")
	mustEqual(t, "steps of b", len(result.History.By("b")), 2)
}

const beats = "; CREATE TABLE beats (at timestamptz, n int); INSERT INTO beats VALUES (now(), 0)"

var beating = repeating("UPDATE beats SET at = now()")

func TestBackgroundWorkNeedsNoList(t *testing.T) {
	t.Parallel()
	t.Run("of a worker", func(t *testing.T) {
		t.Parallel()
		e := brisk(fw.Experiment{Setup: oneJob + beats, Check: ranOnce})
		safe := together(beating, repeating("UPDATE jobs SET runs = runs + 1 WHERE runs = 0"))
		e.Workers = fw.Actors{"a": safe, "b": safe}
		mustContain(t, fw.Explore(t, e).String(), "held in every schedule", "background work passed", "UPDATE beats")

		racy := together(beating, polling(func(ctx context.Context, conn *pgx.Conn, _ int) error {
			var runs int
			err := conn.QueryRow(ctx, "SELECT runs FROM jobs").Scan(&runs)
			if err == nil && runs == 0 {
				_, err = conn.Exec(ctx, "UPDATE jobs SET runs = runs + 1")
			}
			return err
		}))
		e.Workers, e.Expect = fw.Actors{"a": racy, "b": racy}, fw.Violated
		fw.Replay(t, e, fw.Explore(t, e).Token)
	})
	t.Run("of an app", func(t *testing.T) {
		t.Parallel()
		e := brisk(expecting(fw.Violated, unchecked(pair(fw.Request("POST", "/", "")))))
		e.Setup, e.App = stock+beats, serving(restockFrom, beating)
		result := fw.Explore(t, e)
		mustContain(t, result.String(), "expected (12, 1), was (11, 1)", "background work writes them: beats")
		mustEqual(t, "steps", len(result.History), 4)
		fw.Replay(t, e, result.Token)
	})
	t.Run("unless the check reads it", func(t *testing.T) {
		t.Parallel()
		e := brisk(fw.Experiment{Setup: stock + beats, Actors: fw.Actors{"a": adding}, Workers: fw.Actors{"w": beating}, Check: fw.Equal("SELECT count(at) FROM beats", 1)})
		if len(fw.Explore(t, e).History.Matching("UPDATE beats")) == 0 {
			t.Error("the heartbeat was no step")
		}
	})
}

func TestStatementsThatAnActorSendsAtOnceAreTriedInEachOrder(t *testing.T) {
	t.Parallel()
	e := alone(stock, together(statements("UPDATE stock SET n = n + 1"), statements("UPDATE stock SET n = n * 2")), fw.Equal("SELECT n FROM stock", 21))
	e.KeepGoing, e.Expect, e.Timeouts.Quiet = true, fw.Violated, 200*time.Millisecond
	result := fw.Explore(t, e)
	mustEqual(t, "schedules and violations", [2]int{result.Schedules, result.Violations}, [2]int{2, 1})
	fw.Replay(t, e, result.Token)
}

func TestConsumerThatTakesTwoMessagesAtOnceRacesWithItself(t *testing.T) {
	t.Parallel()
	e := oneOrder(func(ctx context.Context, env fw.Env) error {
		return consuming(func(ctx context.Context, d amqp.Delivery, _ *pgx.Conn) error {
			go func() { _ = cmp.Or(losing(ctx, env), d.Ack(false)) }() // the check sees a failure
			return nil
		})(ctx, env)
	})
	e.Queues["orders"], e.Check = []fw.Message{{ID: "m1"}, {ID: "m2"}}, fw.Equal("SELECT n FROM stock", 12)
	e.Timeouts.Quiet = 100 * time.Millisecond
	mustContain(t, fw.Explore(t, expecting(fw.Violated, e)).Reason, "expected 12, was 11")
}

// chatty sends a statement of its own in every run.
func chatty(then fw.Actor) fw.Actor {
	var runs atomic.Int64
	return func(ctx context.Context, env fw.Env) error {
		return cmp.Or(statements("SELECT now() AS "+strings.Repeat("x", int(runs.Add(1))))(ctx, env), then(ctx, env))
	}
}

func TestActorsThatDoNotRepeatAreSampled(t *testing.T) {
	t.Parallel()
	e := expecting(fw.Violated, pair(chatty(losing)))
	result := fw.Explore(t, e)
	mustContain(t, result.String(), "not repeatable", "the token is a script")
	mustEqual(t, "steps of the script", len(result.History), 6)
	fw.Replay(t, e, result.Token)
	mustContain(t, fw.Replay(t, expecting(fw.Broken, pair(chatty(adding))), result.Token).Reason, "no longer fits")

	r := &recorder{T: t}
	e = pair(chatty(adding))
	mustEqual(t, "verdict", fw.Explore(r, e).Verdict, fw.Incomplete)
	mustContain(t, r.failure, "not complete", "sampled instead")
	e.MaxSchedules = 10
	fw.Explore(t, e)
}

func TestViolationThatDoesNotReplayIsNoVerdict(t *testing.T) {
	t.Parallel()
	var once atomic.Bool
	e := pair(adding)
	e.MaxSchedules, e.Check = 5, func(context.Context, *fw.Observer) error {
		if !once.Swap(true) {
			return errors.New("a fluke")
		}
		return nil
	}
	result := fw.Explore(t, e)
	mustEqual(t, "verdict", result.Verdict, fw.Incomplete)
	mustContain(t, result.String(), "did not replay: a fluke")
}

func TestWorkThatOnlyOneOrderLeavesForLaterIsWaitedFor(t *testing.T) {
	t.Parallel()
	fw.Explore(t, brisk(fw.Experiment{
		Setup: "CREATE TABLE jobs (due timestamptz, runs int DEFAULT 0); CREATE TABLE paid ()",
		Actors: fw.Actors{
			"a": statements("INSERT INTO paid DEFAULT VALUES"),
			"b": statements("INSERT INTO jobs SELECT now() + '400 ms' WHERE NOT EXISTS (TABLE paid)"),
		},
		Workers: fw.Actors{"w": repeating("UPDATE jobs SET runs = 1 WHERE runs = 0 AND due < now()")},
		Check:   fw.Equal("SELECT count(*) FROM jobs WHERE runs > 0", 0), Expect: fw.Violated,
	}))
}

func TestTenantThatSetConfigChoosesIsPartOfTheQuestion(t *testing.T) {
	t.Parallel()
	tenants := polling(func(ctx context.Context, conn *pgx.Conn, n int) error {
		_, err := conn.Exec(ctx, "SELECT set_config('app.tenant', $1, false)", strconv.Itoa(11-n%12))
		return cmp.Or(err, execAll(ctx, conn, "SET work_mem = '5MB'", "UPDATE jobs SET runs = 1 WHERE runs = 0 AND tenant = current_setting('app.tenant')::int"))
	})
	result := fw.Explore(t, brisk(fw.Experiment{Setup: oneJob, Workers: fw.Actors{"w": tenants}, Check: ranOnce}))
	mustEqual(t, "the number of waits", len(result.History.Matching(" pass")), 0)
}
