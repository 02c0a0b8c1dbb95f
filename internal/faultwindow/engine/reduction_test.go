package engine

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

var (
	programs = flag.Int("programs", 2*len(themes), "how many random programs to search with and without reduction")
	first    = flag.Int("first-program", 0, "the seed of the first")
)

// endings explores, and returns each distinct ending: every table, and all that the actors were told.
func endings(t *testing.T, e experiment.Experiment) ([]string, history.Result) {
	t.Helper()
	var latest string
	seen, count := map[string]bool{}, 0
	e.Check = func(ctx context.Context, o *experiment.Observer) error {
		rows, err := postgres.Rows(ctx, o, ending)
		latest = fmt.Sprint(rows)
		for _, a := range o.Actors {
			latest += fmt.Sprint(" | ", a.Output, a.Faulted)
		}
		return err
	}
	e.Progress = func(p experiment.Progress) {
		if p.Schedules <= count { // it has begun again
			clear(seen)
		}
		seen[latest], count = true, p.Schedules
	}
	result := Explore(t.Context(), e)
	return slices.Sorted(maps.Keys(seen)), result
}

// compare fails unless the reduced search reaches every ending of the full one. An ending that a
// rule hides is hidden each time, unlike one that comes of a stall or of the server's choice of waiter.
func compare(t *testing.T, p program, bound *int) (full, reduced history.Result) {
	t.Helper()
	const tries = 3
	var fault string
	for range tries {
		if full, reduced, fault = difference(t, p, bound); fault == "" {
			return full, reduced
		}
		t.Logf("%q with %v: %s", p.scripts, p.faults, fault)
	}
	t.Errorf("the searches differed %d times of %[1]d", tries)
	return full, reduced
}

// difference runs both searches. Without a bound, the reduced one may also reach no other ending.
func difference(t *testing.T, p program, bound *int) (full, reduced history.Result, fault string) {
	t.Helper()
	e := p.experiment()
	e.MaxSwitches = bound
	want, full := endings(t, e)
	e.Reduce = true
	got, reduced := endings(t, e)
	if bound != nil {
		got = slices.DeleteFunc(got, func(ending string) bool { return !slices.Contains(want, ending) })
	}
	switch diff := cmp.Diff(want, got); {
	case strings.Contains(full.Reason, "never fired") && reduced.Reason == full.Reason: // it writes nothing
	case diff != "" || full.Outcome != history.Held || reduced.Outcome != history.Held:
		fault = fmt.Sprintf("(-full +reduced):\n%s\n%s\n%s", diff, full, reduced)
	case !reduced.Reduced && full.ServerOrdered == 0: // Where the server picks among waiters, one order can end in two ways.
		fault = fmt.Sprint("the reduction contradicted itself: ", reduced)
	}
	return full, reduced, fault
}

func TestReductionReachesEveryEndingOfRandomPrograms(t *testing.T) {
	t.Parallel()
	var many, few atomic.Int64
	for seed := *first; seed < *first+*programs; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var bound *int
			if seed%7 == 6 {
				bound = new(1)
			}
			full, reduced := compare(t, drawProgram(seed), bound)
			many.Add(int64(full.Schedules))
			few.Add(int64(reduced.Schedules))
		})
	}
	t.Cleanup(func() { t.Logf("%d schedules instead of %d", few.Load(), many.Load()) })
}

// Each of these loses an ending if one rule is taken out.
func TestReductionKeepsTheOrdersThatEachRuleIsFor(t *testing.T) {
	t.Parallel()
	const write, repeatable, serializable = "UPDATE t SET n = 1 WHERE id = 1", "BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN ISOLATION LEVEL SERIALIZABLE"
	for name, scripts := range map[string][][]string{
		"a commit shows its writes":   {{"BEGIN", write, "COMMIT"}, {"TABLE total"}},
		"a snapshot is taken early":   {{repeatable, "SELECT count(*) FROM own_a", "TABLE total", "COMMIT"}, {write, "INSERT INTO own_b VALUES (1)"}},
		"serializable aborts by turn": {{serializable, "SELECT sum(n) FROM u", write, "COMMIT"}, {serializable, "TABLE total", "UPDATE u SET n = 0", "COMMIT"}},
		"a view locks rows":           {{"BEGIN", "SELECT sum(n) FROM free", "COMMIT"}, {"SELECT sum(n) FROM free"}},
		"a default takes a lock":      {{"BEGIN", "INSERT INTO turns_a DEFAULT VALUES", "COMMIT"}, {"INSERT INTO turns_b DEFAULT VALUES"}},
		"a disconnect frees a lock":   {{"SELECT pg_try_advisory_lock(1)::int"}, {"SELECT count(*) FROM own_b", "SELECT take_turn()"}},
		"a savepoint frees a lock":    {{"BEGIN", "SAVEPOINT s", write, "ROLLBACK TO s", "COMMIT"}, {"SELECT sum(n) FROM free"}},
		"a sequence is outside":       {{"BEGIN", "SELECT nextval('numbers')", "ROLLBACK"}, {"SELECT nextval('numbers')"}},
		"a trigger is deferred":       {{"BEGIN", "INSERT INTO orders VALUES (1)", "COMMIT"}, {"SELECT n FROM u"}},
		"a read is by ctid":           {{"UPDATE u SET n = 0"}, {"SELECT count(*) FROM u WHERE ctid = '(0,1)'"}},
		"clocks are compared":         {{"SELECT count(*) FROM own_a", "BEGIN", "INSERT INTO stamps_a DEFAULT VALUES", "COMMIT"}, {"SELECT count(*) FROM own_b", "INSERT INTO stamps_b VALUES ('$now')"}},
		"a time is kept for later":    {{"TABLE own_a", readClock, "TABLE own_a", "INSERT INTO times_a VALUES ('$then'), ('$now')"}, {"TABLE own_b", "INSERT INTO times_b VALUES ('$now')"}},
		"an argument says now":        {{"INSERT INTO times_a VALUES ($1)"}, {"INSERT INTO times_b VALUES ($1)"}},
		"a worker process reads":      {{"SET debug_parallel_query = on", "SET max_parallel_workers_per_gather = 1", "TABLE total"}, {write}},
		"counting is turned off":      {{"SET track_counts = off", "TABLE total"}, {write}},
		"a function opens a cursor":   {{"BEGIN", "SELECT cursor_on_t('c')", "TABLE total", "FETCH c", "COMMIT"}, {write}},
		"a name is not ASCII":         {{"BEGIN", "SELECT Ändern()", "COMMIT"}, {"SELECT Ändern()"}},
		"a deadlock picks the last":   {{"BEGIN", write, "UPDATE u SET n = 1", "COMMIT"}, {"BEGIN", "UPDATE u SET n = 2", "UPDATE t SET n = 2", "COMMIT"}},
		"a call changes a service":    {{"POST"}, {"GET"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compare(t, program{scripts: scripts, mode: pgx.QueryExecModeExec}, nil)
		})
	}
}

func TestStepsThatCommuteAreTriedInOneOrder(t *testing.T) {
	t.Parallel()
	script := append(slices.Repeat([]string{"INSERT INTO own_$me VALUES (1)", "TABLE total"}, 10), "UPDATE u SET n = n + 1")
	for _, parallel := range []int{1, 3} {
		e := program{scripts: [][]string{script, script, script}, mode: pgx.QueryExecModeExec}.experiment()
		e.Reduce, e.Parallel, e.Check = true, parallel, postgres.Equal("SELECT n FROM u", 6)
		// A step that the server was too slow to account for adds some.
		if result := Explore(t.Context(), e); result.Verdict != history.Held || result.Schedules < 6 || result.Schedules > 200 {
			t.Errorf("there are 6 orders of the updates: %s", result)
		}
	}
}

func TestAbandonedTransactionLeavesNoFootprintOnTheNextClient(t *testing.T) {
	t.Parallel()
	scripts := [][]string{{"BEGIN", "SELECT count(*) FROM own_a", "COMMIT"}, {"BEGIN", "INSERT INTO own_b VALUES (1)"}}
	if _, reduced := compare(t, program{scripts: scripts, mode: pgx.QueryExecModeExec}, nil); reduced.Schedules != 1 {
		t.Errorf("the actors have nothing in common: %s", reduced)
	}
}

func TestUnscheduledStatementConflictsAsPartOfTheStepBeforeIt(t *testing.T) {
	t.Parallel()
	scripts := [][]string{{"TABLE own_a", "INSERT INTO child VALUES (1)"}, {"TABLE own_b", "SELECT count(*) FROM child"}}
	compare(t, program{scripts: scripts, mode: pgx.QueryExecModeExec, unscheduled: []string{"INTO child"}}, nil)
}
