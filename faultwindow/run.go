package faultwindow

import (
	"context"

	"github.com/tocsin/tocsin/internal/faultwindow/engine"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
)

// TB is the part of [testing.TB] that an experiment uses.
type TB interface {
	Helper()
	Name() string
	Context() context.Context
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Explore runs the experiment in every order of its conflicting steps, and with each of its faults at
// every window. Schedules with the fewest switches and faults go first, so the one reported is short.
// If the actors do not repeat themselves, it samples instead. Like Run, Replay, Sample and Stress,
// it fails the test unless the outcome is the expected one. It also fails it if the search is
// incomplete and MaxSchedules is not set.
//
// With FAULTWINDOW_REPLAY set to a token, the first Explore or Sample of a test runs only that
// schedule. With TOKEN@2 it is the second, and so on.
func Explore(t TB, e Experiment) Result {
	t.Helper()
	return search(t, e, engine.Explore)
}

// Run runs the one schedule that a script describes. After the last move, the actors run to
// their ends one after another. A move that cannot be made breaks the experiment.
func Run(t TB, e Experiment, script ...Move) Result {
	t.Helper()
	moves := make([]schedule.Move, len(script))
	for i, m := range script {
		moves[i] = m.move
	}
	return conduct(t, e, 0, func(ctx context.Context, e experiment.Experiment) Result { return engine.Script(ctx, e, moves) })
}

// Replay runs the schedule of a token. If the actors no longer take the same steps, the
// experiment is broken.
func Replay(t TB, e Experiment, token string) Result {
	t.Helper()
	return conduct(t, e, 0, func(ctx context.Context, e experiment.Experiment) Result { return engine.Replay(ctx, e, token) })
}

// Sample runs schedules drawn by random priorities, for an experiment that is too large to explore
// or whose actors do not repeat themselves. The same seed draws the same schedules; 0 picks a seed.
func Sample(t TB, e Experiment, runs int, seed uint64) Result {
	t.Helper()
	return search(t, e, func(ctx context.Context, e experiment.Experiment) Result { return engine.Sample(ctx, e, runs, seed) })
}

// Stress is like Sample, but also releases the steps of several actors at the same moment. It
// alone can show a race inside one statement, and what it finds has no token.
func Stress(t TB, e Experiment, runs int, seed uint64) Result {
	t.Helper()
	return conduct(t, e, 0, func(ctx context.Context, e experiment.Experiment) Result { return engine.Stress(ctx, e, runs, seed) })
}

// search runs an exploration or a sample, unless the environment asks for one of its schedules.
func search(t TB, e Experiment, run func(context.Context, experiment.Experiment) Result) Result {
	t.Helper()
	nth := countSearch(t)
	if token := requestedToken(nth); token != "" {
		return Replay(t, e, token)
	}
	return conduct(t, e, nth, run)
}

// conduct reports on the test's nth search, or with 0 on something that needs no replay command.
func conduct(t TB, e Experiment, nth int, run func(context.Context, experiment.Experiment) Result) Result {
	t.Helper()
	inner, err := e.forEngine()
	if err != nil {
		t.Fatalf("faultwindow: %v", err)
		return Result{Schedule: engine.BrokenBy(err), Verdict: Broken}
	}
	result := run(t.Context(), inner)
	result.Full = e.FullTimeline
	report := result.String()
	if nth > 0 && result.Outcome != Held && result.Token != "" {
		report += "\nreplay: " + replayCommand(t.Name(), result.Token, nth) + "\n"
	}
	switch {
	case result.Verdict == Incomplete && e.MaxSchedules == 0:
		t.Fatalf("faultwindow: the search is not complete; make the experiment smaller, set MaxSchedules, or use Sample: %s", report)
	case result.Outcome == e.Expect, result.Outcome == Held && e.Expect == "":
		t.Logf("faultwindow: %s", report)
	case e.Expect == "" || e.Expect == Held:
		t.Fatalf("faultwindow: %s", report)
	default:
		t.Fatalf("faultwindow: expected the outcome %s, but it was: %s", e.Expect, report)
	}
	return result
}
