package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/engine"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// Two ways for a spec to reset its table: the one that PostgreSQL's own specs use, and the fastest.
const (
	createAndDrop   = "setup { CREATE TABLE stock (n int); INSERT INTO stock VALUES (10); }\nteardown { DROP TABLE stock; }\n"
	insertAndDelete = "setup { SET client_min_messages = warning; CREATE TABLE IF NOT EXISTS stock (n int); INSERT INTO stock VALUES (10); }\n" +
		"teardown { DELETE FROM stock; }\n"
)

func restock(ctx context.Context, tx pgx.Tx) error {
	var n int
	if err := tx.QueryRow(ctx, "SELECT n FROM stock").Scan(&n); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "UPDATE stock SET n = $1", n+1)
	return err
}

func lostUpdate(shared bool) experiment.Experiment {
	var pools sync.Map // each lane has its own, under a made-up app URL
	run := func(ctx context.Context, env experiment.Env) history.ActorResult {
		work := func(tx pgx.Tx) error { return restock(ctx, tx) }
		if pool, ok := pools.Load(env.AppURL); ok {
			return history.ActorResult{Err: pgx.BeginFunc(ctx, pool.(*pgxpool.Pool), work)}
		}
		conn, err := pgx.Connect(ctx, env.URLs[postgres.Name])
		if err == nil {
			err = errors.Join(pgx.BeginFunc(ctx, conn, work), conn.Close(ctx))
		}
		return history.ActorResult{Err: err}
	}
	e := experiment.Experiment{
		Backends: []backend.Config{postgres.Config{Setup: "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)"}},
		Actors:   []experiment.Actor{{Name: "a", Run: run}, {Name: "b", Run: run}},
		Check:    postgres.Equal("SELECT n FROM stock", 12), KeepGoing: true,
	}
	if shared {
		e.App = func(ctx context.Context, env experiment.Env) (experiment.App, error) {
			pool, err := pgxpool.New(ctx, env.URLs[postgres.Name])
			if err != nil {
				return experiment.App{}, err
			}
			pools.Store(env.URLs[postgres.Name], pool)
			return experiment.App{URL: env.URLs[postgres.Name], Stop: pool.Close}, nil
		}
	}
	return e
}

// discover lets an exploration list the schedules.
func discover(ctx context.Context) (schedules []history.Schedule, err error) {
	e := lostUpdate(false)
	e.Progress = func(p experiment.Progress) { schedules = append(schedules, p.Last) }
	if result := engine.Explore(ctx, e); !result.Complete {
		return nil, errors.New(result.String())
	}
	return schedules, nil
}

// replayer's time includes making and dropping its databases, and a check after each schedule.
func replayer(schedules []history.Schedule, shared bool, parallel int) func(context.Context, int) (time.Duration, error) {
	return func(ctx context.Context, rounds int) (time.Duration, error) {
		var tokens []string
		violations := 0
		for _, s := range slices.Repeat(schedules, rounds) {
			tokens = append(tokens, s.Token)
			if s.Outcome == history.Violated {
				violations++
			}
		}
		e := lostUpdate(shared)
		e.Parallel, e.MaxSchedules = parallel, len(tokens)
		began := time.Now()
		if result := engine.Replay(ctx, e, tokens[0], tokens[1:]...); !result.Complete || result.Violations != violations {
			return 0, errors.New(result.String())
		}
		return time.Since(began), nil
	}
}

// isolationTester's time leaves out its database, which it cannot make itself.
func isolationTester(program string, schedules []history.Schedule, reset string) func(context.Context, int) (time.Duration, error) {
	var sessions, permutations strings.Builder
	for _, name := range []string{"a", "b"} {
		fmt.Fprintf(&sessions, "session %[1]s\nsetup { BEGIN; }\nstep %[1]s1 { SELECT n FROM stock; }\n"+
			"step %[1]s2 { UPDATE stock SET n = 11; }\nstep %[1]s3 { COMMIT; }\n", name)
	}
	for _, s := range schedules {
		permutations.WriteString("permutation")
		for i, step := range s.History {
			fmt.Fprintf(&permutations, " %s%d", step.Actor, len(s.History[:i+1].By(step.Actor)))
		}
		permutations.WriteString("\n")
	}
	return func(ctx context.Context, rounds int) (took time.Duration, err error) {
		server, err := servers.SharedPostgres(ctx)
		if err != nil {
			return 0, err
		}
		db, err := server.CreateDatabase(ctx)
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, db.Drop(ctx)) }()
		command := exec.CommandContext(ctx, program, db.URL)
		command.Stdin = strings.NewReader(reset + sessions.String() + strings.Repeat(permutations.String(), rounds))
		command.Env = append(os.Environ(), "PGOPTIONS=-c synchronous_commit=off")
		began := time.Now()
		out, err := command.CombinedOutput()
		if err != nil || strings.Count(string(out), "starting permutation") != rounds*len(schedules) {
			return 0, errors.Join(err, fmt.Errorf("it printed: %.1000s", out))
		}
		return time.Since(began), nil
	}
}
