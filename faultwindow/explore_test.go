package faultwindow_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	fw "github.com/tocsin/tocsin/faultwindow"
)

func TestLostUpdateFailsTheTestWithTimelineAndReplayCommand(t *testing.T) {
	t.Parallel()
	r := &recorder{T: t}
	result := fw.Explore(r, pair(losing))
	mustContain(t, r.failure, "expected 12, was 11", "│ SELECT n FROM stock", "→ 10",
		"FAULTWINDOW_REPLAY="+result.Token+" go test -run '^"+t.Name()+"$'")
	mustEqual(t, "token", result.Token, "v2-ab3a2-f0553ec0") // one switch, and the same on every run
	a, b := result.History.By("a"), result.History.By("b")
	if a[0].Backend == b[0].Backend || a[0].Rows[0][0] != "10" || b[0].Rows[0][0] != "10" {
		t.Errorf("want two backends that both read 10, got %+v and %+v", a[0], b[0])
	}
	if a[1].Args[0] != "11" || a[1].Affected != 1 || a[1].Isolation != "read committed" || a[1].Committed || !a[2].Committed {
		t.Errorf("a's update and commit are recorded as %+v and %+v", a[1], a[2])
	}
}

func TestExplorationRunsEachScheduleOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		experiment            fw.Experiment
		schedules, violations int
	}{
		"lost update": {expecting(fw.Violated, pair(losing)), 14, 12},
		"atomic":      {pair(adding), 4, 0},
		"optimistic":  {pair(optimistic), 14, 0},
		"for update":  {pair(locking), 6, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.experiment.KeepGoing, c.experiment.NoReduce = true, true
			result := fw.Explore(t, c.experiment)
			mustEqual(t, "schedules", result.Schedules, c.schedules)
			mustEqual(t, "violations", result.Violations, c.violations)
			mustEqual(t, "complete", result.Complete, true)
		})
	}
}

func TestSideBySideGivesTheSameVerdict(t *testing.T) {
	t.Parallel()
	e := expecting(fw.Violated, pair(losing))
	e.KeepGoing = true
	alone := fw.Explore(t, e)
	e.Parallel = 3
	together := fw.Explore(t, e)
	mustEqual(t, "token", together.Token, alone.Token)
	mustEqual(t, "violations", together.Violations, alone.Violations)
	mustEqual(t, "schedules", together.Schedules, alone.Schedules)
}

func TestExplorationThatStopsAtItsBudgetIsNotComplete(t *testing.T) {
	t.Parallel()
	e := pair(optimistic)
	e.MaxSchedules = 5
	result := fw.Explore(t, e)
	mustEqual(t, "schedules", result.Schedules, 5)
	mustEqual(t, "complete", result.Complete, false)
	mustContain(t, result.String(), "others remain", "budget of 5 schedules")
}

func TestDeadlockVictimIsWhoeverClosesTheCycle(t *testing.T) {
	t.Parallel()
	both := func(first, second string) fw.Actor {
		return statements("BEGIN", "UPDATE t SET n = n + 1 WHERE id = "+first, "UPDATE t SET n = n + 1 WHERE id = "+second, "COMMIT")
	}
	deadlocks := 0
	fw.Explore(t, fw.Experiment{
		Setup:  "CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 0), (2, 0)",
		Actors: fw.Actors{"a": both("1", "2"), "b": both("2", "1")}, MayFail: []string{"a", "b"},
		Check: func(_ context.Context, o *fw.Observer) error {
			for _, step := range o.History {
				if step.SQLState == "40P01" {
					deadlocks++
					mustEqual(t, "the victim's step", step.Number, 4)
					mustEqual(t, "whom the other waited for", o.History[2].WaitedFor[0], step.Actor)
				}
			}
			return nil
		},
	})
	mustEqual(t, "deadlocks", deadlocks, 4)
}

func TestWaitersThatWakeTogetherAreCounted(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, fw.Experiment{
		Setup:  stock,
		Actors: fw.Actors{"a": statements("BEGIN", "LOCK stock", "COMMIT"), "b": statements("TABLE stock"), "c": statements("TABLE stock")},
		Check:  fw.All(),
	})
	mustEqual(t, "schedules ordered by the server", result.ServerOrdered, 2)
	mustContain(t, result.String(), "in 2 schedules several waiters woke at once")
}

func TestReplayRepeatsAViolationAndNoticesChangedCode(t *testing.T) {
	e := expecting(fw.Violated, pair(losing))
	token := fw.Explore(t, e).Token
	t.Setenv("FAULTWINDOW_REPLAY", token+"@3")
	mustEqual(t, "schedules of the test's second search", fw.Explore(t, pair(adding)).Schedules, 4)
	replayed := fw.Explore(t, e)
	mustEqual(t, "schedules", replayed.Schedules, 1)
	mustEqual(t, "token", replayed.Token, token)

	for _, c := range []struct {
		actor       fw.Actor
		token, want string
	}{
		{locking, token, "no longer fits the code: step 3 is for b, but b waits"},
		{readThenWrite("SELECT max(n) FROM stock"), token, "as many steps as they did, but other ones"},
		{losing, "v1-a-00000000", "ends after step 1"},
		{losing, "v1-z-00000000", "names 26 actors"},
		{losing, "v3-abc", "another version"},
		{losing, "hello", "not a replay token"},
	} {
		mustContain(t, fw.Replay(t, expecting(fw.Broken, pair(c.actor)), c.token).Reason, c.want)
	}
}

// Users keep tokens in their tests, so these must never have to be edited.
func TestTokensOfTheFirstReleaseStillReplay(t *testing.T) {
	t.Parallel()
	mustContain(t, fw.Replay(t, expecting(fw.Violated, pair(losing)), "v1-ab3a2-f0553ec0").Reason, "expected 12, was 11")
	lostAck := expecting(fw.Violated, oneOrder(applyThenAck(applyAlways)))
	mustContain(t, fw.Replay(t, lostAck, "v1-a4Ea4-7616c740").Reason, "expected 11, was 12")
}

func TestSampleIsRepeatableFromItsSeedAndItsToken(t *testing.T) {
	t.Parallel()
	e := expecting(fw.Violated, pair(losing))
	first, second := fw.Sample(t, e, 50, 7), fw.Sample(t, e, 50, 7)
	mustEqual(t, "token", second.Token, first.Token)
	mustEqual(t, "schedules", second.Schedules, first.Schedules)
	fw.Replay(t, e, first.Token)
}

func TestOnlyStressShowsARaceInsideOneStatement(t *testing.T) {
	t.Parallel()
	// The pause widens the window, so that the test does not depend on a free core.
	insert := statements("INSERT INTO t SELECT 1 FROM pg_sleep(0.01) WHERE NOT EXISTS (SELECT FROM t)")
	e := fw.Experiment{Setup: "CREATE TABLE t (n int)", Actors: fw.Actors{"a": insert, "b": insert}}
	mustEqual(t, "complete", fw.Explore(t, e).Complete, true)
	result := fw.Stress(t, expecting(fw.Violated, e), 500, 1)
	mustEqual(t, "token", result.Token, "")
	mustContain(t, result.Timeline(), "at the same time as step 1")
}

func TestFaultsAreTriedAtEveryCommit(t *testing.T) {
	t.Parallel()
	e := fw.Experiment{
		Setup:   stock,
		Actors:  fw.Actors{"a": statements("SELECT count(*) FROM stock", "UPDATE stock SET version = 2", "BEGIN", "UPDATE stock SET n = n + 1", "COMMIT")},
		Restart: []string{"a"}, Faults: []fw.Fault{fw.BeforeCommit, fw.AfterCommit},
		Check: fw.Equal("SELECT n FROM stock", 11), KeepGoing: true, Expect: fw.Violated,
	}
	result := fw.Explore(t, e)
	mustEqual(t, "schedules", result.Schedules, 5) // none for the read
	mustEqual(t, "violations", result.Violations, 1)
	if commit := result.History[3]; commit.Fault != fw.AfterCommit || !commit.Committed {
		t.Errorf("the unanswered commit is recorded as %+v", commit)
	}
	fw.Replay(t, e, result.Token)
}

func TestPollingWorkerFinishesItsRoundBeforeItIsParked(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]pgx.QueryExecMode{
		"cached": pgx.QueryExecModeCacheStatement, "prepared each time": pgx.QueryExecModeDescribeExec, "simple": pgx.QueryExecModeSimpleProtocol,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := fw.Explore(t, fw.Experiment{
				Setup:  "CREATE TABLE jobs (tenant int, due timestamptz DEFAULT '2000-01-01')",
				Actors: fw.Actors{"app": statements("INSERT INTO jobs VALUES (2)")},
				Workers: fw.Actors{"worker": connected(func(ctx context.Context, conn *pgx.Conn) error {
					for i := 0; ; i++ {
						if _, err := conn.Exec(ctx, "DELETE FROM jobs WHERE tenant = $1 AND due < $2", mode, i%3, time.Now()); err != nil {
							return err
						}
					}
				})},
				Check: fw.Equal("SELECT count(*) FROM jobs", 0),
			})
			mustEqual(t, "complete", result.Complete, true)
			mustEqual(t, "stopped", result.Actor("worker").Stopped, true)
		})
	}
}

func TestListeningWorkerIsWokenByANotification(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, fw.Experiment{
		Setup:  stock,
		Actors: fw.Actors{"app": statements("NOTIFY restock")},
		Workers: fw.Actors{"worker": connected(func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, "LISTEN restock")
			for err == nil {
				_, err = conn.WaitForNotification(ctx)
				if err == nil {
					_, err = conn.Exec(ctx, "UPDATE stock SET n = n + 1")
				}
			}
			return err
		})},
		Check: fw.Equal("SELECT n FROM stock", 11), KeepGoing: true, Expect: fw.Violated,
	})
	mustEqual(t, "schedules", result.Schedules, 2)
	mustEqual(t, "violations", result.Violations, 1) // the notification came before the LISTEN
}
