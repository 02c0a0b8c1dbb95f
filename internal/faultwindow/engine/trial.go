package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/lane"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/serial"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// How often a schedule is begun again before giving up.
const (
	guessTries = 10 // each with a guess put right
	racedTries = 12
	otherTries = 3
)

// A trial is the end of one schedule.
type trial struct {
	schedule.Record
	epoch    int    // of the guesses that it ran under
	strayed  bool   // the actors did not do what the schedule needs
	missed   bool   // because the server kept waking its waiters in another order
	fluke    bool   // because it violated the check, and its replay did not
	hopeless bool   // it is broken for a reason that no guess has a part in
	doubt    string // it violated the check, and no replay did
	compared bool
	matched  map[string]bool
	notes    []string
	masked   []string
}

// A runner runs and judges schedules on one lane.
type runner struct {
	exp      *experiment.Experiment
	guesses  *idle.Guesses
	lane     *lane.Lane
	reported *atomic.Bool

	comparison *serial.Comparison
	comparedAs [2]int // the epoch and the mode of its serial runs
}

// try runs a job, and sees to it that a violation replays.
func (w *runner) try(ctx context.Context, j *job) trial {
	for tries := 1; ; tries++ {
		t := w.judge(ctx, j.plan, j.rooted)
		// Among plain actors no guess is made, so one violation that replays speaks for the others.
		plain := !w.exp.HasWorkers() && w.exp.App == nil && j.plan.Mode == schedule.Stepwise
		if t.Outcome != history.Violated || !j.confirm || plain && w.reported.Load() {
			return t
		}
		if j.plan.Mode == schedule.Loose {
			return w.confirmByScript(ctx, t)
		}
		again := w.confirm(ctx, t)
		if again.Outcome == history.Violated || j.branch || w.guesses.Epoch() == t.epoch || tries == guessTries {
			return again
		}
	}
}

// confirm runs a violating schedule once more, and ends it with the long wait.
func (w *runner) confirm(ctx context.Context, t trial) (again trial) {
	plan := schedule.Branch(t.Trail, nil)
	plan.Patient = true
	for tries := 1; tries == 1 || t.Raced && tries <= racedTries && again.Outcome == history.Held; tries++ {
		again = w.judge(ctx, plan, true)
	}
	if again.epoch = t.epoch; again.Outcome == history.Held {
		again.Outcome, again.Reason, again.strayed, again.missed = history.Broken, "a violation did not replay: "+t.Reason, true, t.Raced
		again.fluke = true
	}
	return again
}

// confirmByScript looks for a script of a few steps that violates the check as a loose run did.
func (w *runner) confirmByScript(ctx context.Context, t trial) trial {
	var checked gate.Footprint
	if w.exp.Check != nil {
		checked = w.lane.Survey(ctx, t.Schedule, w.exp.Check)
	}
	for _, token := range t.Scripts(checked, w.guesses) {
		plan, err := schedule.Replay(token)
		if err != nil {
			continue // it has too many steps
		}
		if again := w.judge(ctx, plan, false); again.Outcome == history.Violated || ctx.Err() != nil {
			again.notes = append(again.notes, "the token is a script of the steps that matter; whatever else the actors do passes freely")
			return again
		}
	}
	t.Outcome, t.Reason, t.doubt = history.Held, "", "a sampled schedule failed the check, and could not be made to fail again: "+t.Reason
	return t
}

// attempt resets the lane and executes a schedule, again if the failure may be one of timing. A
// rooted plan is given up once the guesses have changed.
func (w *runner) attempt(ctx context.Context, plan schedule.Plan, rooted bool) (t trial, err error) {
	for guessed, strayed := 0, 0; ; {
		if err := w.lane.Prepare(ctx, strayed == 1); err != nil {
			return trial{hopeless: true}, err
		}
		w.lane.Database.Trace(w.exp.Reduce || w.exp.HasWorkers() || plan.NeedsFootprints() || w.guesses.Summary().Habits > 0)
		t.epoch = w.guesses.Epoch()
		t.Record, err = schedule.Execute(ctx, w.exp, w.lane, w.guesses, plan)
		if refusal := cmp.Or(w.lane.Refusal(ctx), context.Cause(ctx)); refusal != nil {
			t.hopeless, t.strayed, t.missed = true, false, false
			return t, refusal
		}
		outdated := w.guesses.Epoch() != t.epoch && plan.IsGuessed()
		wrong, stray := errors.Is(err, schedule.ErrWrongGuess), errors.As(err, new(schedule.StrayError))
		t.strayed, t.missed = wrong || stray, stray && t.Raced
		switch {
		case outdated && rooted:
			return t, cmp.Or(err, schedule.ErrWrongGuess)
		case (wrong || outdated) && guessed+1 < guessTries:
			guessed++
		case stray && plan.Mode != schedule.Loose && (strayed+1 < otherTries || t.Raced && strayed+1 < racedTries):
			strayed++
		default:
			return t, err
		}
	}
}

// judge runs a schedule and its check.
func (w *runner) judge(ctx context.Context, plan schedule.Plan, rooted bool) trial {
	t, err := w.attempt(ctx, plan, rooted)
	if w.lane.Database != nil {
		t.matched = w.lane.Database.Unscheduled()
	}
	if err == nil && w.exp.Check != nil {
		err = w.lane.Observe(ctx, t.Schedule, w.exp.Check)
	} else if err == nil {
		err = w.compare(ctx, &t, plan)
	}
	if t.Outcome, t.notes = history.Held, w.lane.Notes(); err == nil {
		return t
	}
	t.Outcome = history.Broken
	if _, violated := err.(experiment.ViolationError); violated { //nolint:errorlint // joined with a failed clean-up, it is none
		t.Outcome = history.Violated
		t.Explain()
	}
	if down := w.lane.Unreachable(ctx, t.Outcome == history.Violated); down != nil {
		t.Outcome, t.strayed, t.missed, t.hopeless, err = history.Broken, false, false, true, fmt.Errorf("%w\nwhich showed as: %w", down, err)
	}
	t.Reason = err.Error()
	if t.Outcome == history.Broken && (len(t.Trail) == 0 || ctx.Err() != nil) {
		t.Token = "" // no order is to blame
	}
	return t
}

// compare is the default check.
func (w *runner) compare(ctx context.Context, t *trial, plan schedule.Plan) error {
	tables, err := w.lane.Dump(ctx)
	if err != nil {
		return err
	}
	mode := schedule.Stepwise
	if plan.Mode == schedule.Loose && (w.exp.HasWorkers() || w.exp.App != nil) {
		mode = schedule.Loose
	}
	if as := [2]int{w.guesses.Epoch(), int(mode)}; w.comparison == nil || as != w.comparedAs {
		w.comparison, w.comparedAs = w.newComparison(mode), as
	}
	err = w.comparison.Judge(ctx, serial.NewEnding(tables, w.exp, t.Actors), t.Schedule, t.Wrote)
	t.compared, t.masked, t.strayed = w.comparison.Tested, w.comparison.Notes(), errors.Is(err, schedule.ErrWrongGuess)
	return err
}

func (w *runner) newComparison(mode schedule.Mode) *serial.Comparison {
	return &serial.Comparison{
		Actors: w.exp.Actors, Ignore: w.exp.Ignore, RowsOnly: w.exp.RowsOnly, SkipsTime: w.exp.Passes > 0, Background: w.guesses.Summary().Touched.Changed(),
		Start: func(ctx context.Context) ([]backend.Table, error) {
			if err := w.lane.Prepare(ctx, false); err != nil {
				return nil, err
			}
			return w.lane.Dump(ctx)
		},
		Run: func(ctx context.Context, order []int) (serial.Ending, error) {
			t, err := w.attempt(ctx, schedule.Serial(order, mode), false)
			if err != nil {
				return serial.Ending{}, err
			}
			tables, err := w.lane.Dump(ctx)
			return serial.NewEnding(tables, w.exp, t.Actors), err
		},
	}
}
