package schedule

import (
	"fmt"
	"strings"
	"time"
)

// maxStreak is the most repeats in one round. A worker that does something new only after more
// than that was waiting for the clock.
const maxStreak = 16

// ending is what a run needs to check its guess that the schedule is over.
type ending struct {
	places  []string // where actors were taken to be waiting
	probing bool     // the long wait is on
}

// end confirms that nobody has anything left to do. Where no earlier run has ended in this way, it
// waits long, and lets the parked workers go on. Anything that comes of that voids the run.
func (r *run) end() error {
	r.noteStops()
	endings := r.endings()
	need, long := r.exp.Timeouts.Quiet, len(endings) > 0 && !r.lenient && (r.Patient || !r.guesses.Checked(endings))
	if long {
		need = r.exp.Timeouts.Patience
		r.probing = true
		for _, a := range r.actors {
			if a.parked, a.news = len(a.held) > 0, false; a.parked && r.waits < r.maxTimeMoves() {
				for _, op := range a.held {
					r.pass(op, passage{a, true})
				}
				a.held = nil
			}
		}
	}
	began, never := time.Now(), func() bool { return false }
	for _, a := range r.actors {
		if a.idle {
			// The time that went on one actor has passed for the next too.
			if err := r.waitQuiet(a, max(need-time.Since(began), r.exp.Timeouts.Quiet), never); err != nil {
				return err
			}
		}
	}
	if !long {
		return nil
	}
	if _, err := r.waitUntil(need-time.Since(began), never); err != nil {
		return err
	}
	for _, place := range r.places {
		r.guesses.NothingCame(place)
	}
	r.guesses.Confirm(endings)
	return nil
}

func (r *run) noteStops() {
	for _, a := range r.actors {
		switch {
		case len(a.flights) > 0:
			a.result.StoppedAt = "while it waited for a lock in " + quote(a.flights[0].op.Step)
		case len(a.held) > 0:
			a.result.StoppedAt = "before it asked again: " + quote(a.held[0].Step)
		case a.idle:
			a.result.StoppedAt = "while it waited for work"
		}
	}
}

// endings names each guess that the end of this run rests on.
func (r *run) endings() (all []string) {
	for _, a := range r.actors {
		if len(a.held) > 0 || a.idle {
			all = append(all, a.Name+"\x00"+strings.Join(a.round.Labels(), "\x00"))
		}
	}
	if len(all) == 0 && (!r.Patient || r.exp.App == nil) {
		return nil
	}
	for i, step := range r.history {
		if step.Fault != "" {
			all = append(all, fmt.Sprint(step.Fault, step.Unsent, r.marks[i].label))
		}
		// A write may leave work that is due only later.
		if r.marks[i].wrote && r.exp.HasWorkers() {
			all = append(all, fmt.Sprint("wrote", r.marks[i].label, min(step.Affected, 2)))
		}
	}
	return append(append(all, r.places...), "the end")
}

// wentOn voids the run, since a parked worker has asked something new.
func (r *run) wentOn(a *actor) {
	if a.news || a.round.Streak() > maxStreak {
		r.foundWork()
		return
	}
	if r.failure == nil {
		r.guesses.RoundRepeats(a.Name, a.round.Streak())
		r.fail(fmt.Errorf("%w: %s had not finished its round", ErrWrongGuess, a.Name))
	}
}

// foundWork voids the run if the long wait is on, since time alone has given a parked worker something to do.
func (r *run) foundWork() {
	if r.probing && r.failure == nil {
		r.guesses.TimeBroughtWork(time.Since(r.changedAt))
		r.fail(fmt.Errorf("%w: a parked worker found work", ErrWrongGuess))
	}
}
