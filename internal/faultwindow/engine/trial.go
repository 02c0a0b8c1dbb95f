package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// How often a schedule is begun again before giving up.
const (
	lateTries  = 6 // each with twice the quiet time
	racedTries = 12
	otherTries = 3
)

// A strayError means that the actors did not do what a schedule needs them to.
type strayError struct{ error }

// A violation is a check's refusal.
type violation struct{ error }

// A trial is the end of one schedule.
type trial struct {
	history.Schedule
	trail  []decision
	raced  bool
	missed bool // the server kept waking its waiters in another order, so the schedule did not run
	notes  []string
}

// BrokenBy is the record of a schedule that err kept from starting.
func BrokenBy(err error) history.Schedule {
	return history.Schedule{Outcome: history.Broken, Reason: err.Error()}
}

// attempt resets the lane and executes a schedule, again if the failure may be one of timing. The
// run is nil if the reset failed.
func (l *lane) attempt(ctx context.Context, omit actorSet, drive func(*run) error) (r *run, err error) {
	for late, strayed := 0, 0; ; {
		if err := l.prepare(ctx, strayed == 1); err != nil {
			return nil, err
		}
		r, err = l.execute(ctx, omit, drive)
		if refusal := l.askFence(ctx); refusal != nil {
			return r, refusal
		}
		switch stray := errors.As(err, new(strayError)); {
		case errors.Is(err, errLate) && late+1 < lateTries:
			late, l.quiet = late+1, 2*l.quiet
		case stray && (strayed+1 < otherTries || r.raced && strayed+1 < racedTries):
			strayed++
		default:
			return r, err
		}
	}
}

// try runs a schedule and judges it.
func (l *lane) try(ctx context.Context, drive func(*run) error) (t trial) {
	r, err := l.attempt(ctx, 0, drive)
	if r != nil {
		t = trial{Schedule: r.schedule(), trail: r.trail, raced: r.raced, missed: r.raced && errors.As(err, new(strayError))}
	}
	if err == nil && l.exp.Check != nil {
		err = l.observe(ctx, t.Schedule, l.exp.Check)
	} else if err == nil {
		err = l.compareWithSerial(ctx, t.Schedule)
		t.notes = l.serial.notes()
	}
	if err == nil {
		t.Outcome = history.Held
		return t
	}
	t.Outcome = history.Broken
	if _, violated := err.(violation); violated { //nolint:errorlint // joined with a failed clean-up, it is none
		t.Outcome = history.Violated
	}
	if down := l.unreachable(ctx, t.Outcome == history.Violated); down != nil {
		t.Outcome, t.missed, err = history.Broken, false, fmt.Errorf("%w\nwhich showed as: %w", down, err)
	}
	t.Reason = err.Error()
	if t.Outcome == history.Broken && (len(t.trail) == 0 || ctx.Err() != nil) {
		t.Token = "" // no order is to blame
	}
	return t
}
