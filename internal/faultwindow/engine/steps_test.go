package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// seeds is how many random programs each comparison tries.
func seeds() int {
	if n, err := strconv.Atoi(os.Getenv("FAULTWINDOW_TEST_SEEDS")); err == nil {
		return n
	}
	return 4
}

// randomProgram is a short transaction in which $last stands for the value read last.
func randomProgram(random *rand.Rand) []string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	statement := func() string {
		return strings.ReplaceAll(pick(
			"SELECT n FROM t WHERE id = $id", "SELECT n FROM t WHERE id = $id FOR UPDATE", "SELECT sum(n) FROM t",
			"SELECT pg_try_advisory_xact_lock($id)::int", "UPDATE t SET n = $last + 1 WHERE id = $id", "UPDATE t SET n = n * 2 WHERE id = $id",
		), "$id", pick("1", "2"))
	}
	program := []string{"BEGIN ISOLATION LEVEL " + pick("READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"), statement(), statement(), "COMMIT"}
	if random.IntN(2) == 0 {
		private := pick("SAVEPOINT s", "SET work_mem = '5MB'", "SHOW max_connections", "SELECT 1")
		program = slices.Insert(program, random.IntN(3)+1, private)
	}
	return program
}

func interpret(program []string, mode pgx.QueryExecMode) func(context.Context, experiment.Env) history.ActorResult {
	return func(ctx context.Context, env experiment.Env) (result history.ActorResult) {
		conn, err := pgx.Connect(ctx, env.URLs[postgres.Name])
		if err != nil {
			return history.ActorResult{Err: err}
		}
		last := "0"
		for _, sql := range program {
			rows, _ := conn.Query(ctx, strings.ReplaceAll(sql, "$last", last), mode) // CollectRows returns the error
			values, err := pgx.CollectRows(rows, pgx.RowTo[any])
			if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
				result.Output += pgErr.Code
				break
			} else if err != nil {
				return history.ActorResult{Err: err}
			}
			if len(values) > 0 {
				last = fmt.Sprint(values[0])
				result.Output += last + " "
			}
		}
		result.Err = conn.Close(ctx)
		return result
	}
}

// finalStates explores, and returns each distinct ending: the table, and all that the actors read.
func finalStates(t *testing.T, e experiment.Experiment, holdEverything bool) (states []string, schedules int) {
	t.Helper()
	seen := map[string]bool{}
	e.Backends = []backend.Config{postgres.Config{Setup: "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 200)", HoldEverything: holdEverything}}
	e.Check = func(ctx context.Context, o *experiment.Observer) error {
		rows, err := postgres.Rows(ctx, o, "TABLE t ORDER BY id")
		seen[fmt.Sprint(rows, o.Actors[0].Output, "|", o.Actors[1].Output)] = true
		return err
	}
	result := Explore(t.Context(), e)
	if result.Outcome != history.Held || !result.Complete {
		t.Fatal(result)
	}
	return slices.Sorted(maps.Keys(seen)), result.Schedules
}

// Private statements are not steps, and parsing is not a step apart from executing.
func TestSearchLosesNoEndingByWhatItLetsPass(t *testing.T) {
	t.Parallel()
	for seed := range seeds() {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			a, b := randomProgram(random), randomProgram(random)
			actors := func(mode pgx.QueryExecMode) []experiment.Actor {
				return []experiment.Actor{{Name: "a", Run: interpret(a, mode)}, {Name: "b", Run: interpret(b, mode)}}
			}
			full, many := finalStates(t, experiment.Experiment{Actors: actors(pgx.QueryExecModeSimpleProtocol)}, true)
			reduced, few := finalStates(t, experiment.Experiment{Actors: actors(pgx.QueryExecModeDescribeExec)}, false)
			if diff := cmp.Diff(full, reduced); diff != "" || few >= many {
				t.Errorf("%q against %q, in %d and %d schedules (-full +reduced):\n%s", a, b, many, few, diff)
			}
			t.Logf("%d states in %d schedules instead of %d", len(full), few, many)
		})
	}
}

func TestExplorationRunsEveryInterleavingOnceAndFewestSwitchesFirst(t *testing.T) {
	t.Parallel()
	twoSteps := interpret([]string{"SELECT now()", "SELECT now()"}, pgx.QueryExecModeExec)
	orders := map[string]bool{}
	var switches []int
	result := Explore(t.Context(), experiment.Experiment{
		Backends: []backend.Config{postgres.Config{}},
		Actors:   []experiment.Actor{{Name: "a", Run: twoSteps}, {Name: "b", Run: twoSteps}, {Name: "c", Run: twoSteps}},
		Check:    func(context.Context, *experiment.Observer) error { return nil }, Parallel: 2,
		Progress: func(p experiment.Progress) {
			order := ""
			for _, step := range p.Last.History {
				order += step.Actor
			}
			orders[order] = true
			switches = append(switches, 3-strings.Count(order, "aa")-strings.Count(order, "bb")-strings.Count(order, "cc"))
		},
	})
	const want = 6 * 5 * 4 * 3 * 2 / (2 * 2 * 2)
	if !result.Complete || result.Schedules != want || len(orders) != want || !slices.IsSorted(switches) {
		t.Errorf("%d orders with %v switches: %s", len(orders), switches, result)
	}
}

func TestCancelledContextEndsTheExplorationAsBroken(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	read := interpret([]string{"SELECT now()"}, pgx.QueryExecModeExec)
	result := Explore(ctx, experiment.Experiment{
		Backends: []backend.Config{postgres.Config{}},
		Actors:   []experiment.Actor{{Name: "a", Run: read}, {Name: "b", Run: read}},
		Check:    func(context.Context, *experiment.Observer) error { return nil },
		Progress: func(experiment.Progress) { cancel(errors.New("interrupted")) },
	})
	if result.Outcome != history.Broken || result.Reason != "interrupted" || len(result.Notes) > 0 {
		t.Error(result)
	}
}
