// Package schedule runs one schedule on a lane: it starts the actors, lets their steps through in the
// order that a plan chooses, injects the faults, and records what happened.
package schedule

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
)

// A Mode says how closely a run controls its actors.
type Mode int

const (
	// Stepwise waits after each step until every actor has stopped, so a schedule can be repeated.
	Stepwise Mode = iota
	// Loose does not wait for workers. It chooses among the steps that have come, and ends when all is calm.
	Loose
	// Together is like Stepwise, but releases several steps at the same moment.
	Together
)

// An actorSet has a bit for each actor.
type actorSet uint32

func (s actorSet) has(index int) bool { return s&(1<<index) != 0 }

// A Plan is how to run a schedule.
type Plan struct {
	Mode    Mode
	Patient bool // it ends with the long wait, whatever earlier runs have checked

	drive    func(*run) error
	omit     actorSet
	serial   bool // no failure of an actor can be blamed on a race
	learning bool // it only shows what the workers and the app do
	idle     bool // and they have nothing to do
	token    *token
	named    func(history.Step) bool // a script's moves need this as a step; may be nil
}

// ErrWrongGuess voids a run. What it has shown is in the guesses, so the next one will do better.
var ErrWrongGuess = errors.New("an actor went on after it had been taken for done, as a timer would make it")

// A StrayError means that the actors did not do what a schedule needs them to.
type StrayError struct{ error }

// A Record is what became of a run.
type Record struct {
	history.Schedule
	Trail     []Decision
	Turns     []Turn          // one for each decision, if the experiment is reduced
	Raced     bool            // the server chose among several waiters
	Acted     map[string]bool // the actors that reached a server, background work included
	Wrote     bool
	Slow      bool            // the workers are processes, or take a while to start
	Sightings []idle.Sighting // of a rehearsal

	marks []mark // one for each step of the history
}

// IsGuessed reports whether the plan relies on what the search has guessed about idle actors.
func (p Plan) IsGuessed() bool { return p.token == nil && p.Mode == Stepwise }

// NeedsFootprints reports whether the plan has a use for what each step touched, if only to explain a violation.
func (p Plan) NeedsFootprints() bool { return p.Mode == Loose || p.Patient || p.token != nil }

// Branch repeats some decisions of an earlier run, makes the decision fork if there is one, and from
// there on switches only when it must.
func Branch(stem []Decision, fork *Decision) Plan {
	return Plan{drive: func(r *run) error {
		decisions := stem
		if fork != nil {
			decisions = append(slices.Clip(stem), *fork)
		}
		for _, d := range decisions {
			options, err := r.options()
			if err != nil {
				return err
			}
			if r.digest != d.digest || !slices.Equal(options, d.Options) {
				return StrayError{fmt.Errorf("given the same answers, they did something else than before, at or after step %d", len(r.history))}
			}
			if err := r.take(d.Choice, options); err != nil {
				return err
			}
		}
		return r.finish(r.defaultChoice)
	}}
}

// Follow makes choices that no run has made in this order, and from there on switches only when it must.
func Follow(choices []Choice) Plan {
	return Plan{drive: func(r *run) error {
		for _, c := range choices {
			options, err := r.options()
			if err != nil {
				return err
			}
			if !slices.Contains(options, c) {
				return StrayError{fmt.Errorf("after step %d they did something else than in an order that should be the same", len(r.history))}
			}
			if err := r.take(c, options); err != nil {
				return err
			}
		}
		return r.finish(r.defaultChoice)
	}}
}

// Serial runs each actor of order for as long as it can go, preferring the earlier ones.
func Serial(order []int, mode Mode) Plan {
	omit := ^actorSet(0)
	for _, index := range order {
		omit &^= 1 << index
	}
	stepwise := func(r *run) error {
		return r.finish(func(options []Choice) Choice {
			usual := r.defaultChoice(options)
			if n := len(r.trail); n > 0 && r.trail[n-1].actor == usual.actor {
				return usual
			}
			for _, index := range order {
				if i := slices.IndexFunc(options, func(c Choice) bool { return c.actor == index }); i >= 0 {
					return options[i]
				}
			}
			return usual
		})
	}
	loose := func(r *run) error {
		admitted := 1
		return r.roam(func(offers []offer) (bool, error) {
			if i := slices.IndexFunc(offers, func(o offer) bool { return !slices.Contains(order[min(admitted, len(order)):], o.actor) }); i >= 0 {
				return true, r.take(offers[i].Choice, nil)
			}
			if len(offers) > 0 && r.isStill() {
				admitted++
				r.calm.stir()
			}
			return false, nil
		})
	}
	if mode == Loose {
		return Plan{Mode: Loose, drive: loose, omit: omit, serial: true}
	}
	return Plan{drive: stepwise, omit: omit, serial: true}
}

// Rehearsal lets every step through as it comes, to see what there is to see. With withoutWork, only
// the workers are started.
func Rehearsal(exp *experiment.Experiment, withoutWork bool) Plan {
	p := Plan{Mode: Loose, learning: true, idle: withoutWork}
	for i, a := range exp.Actors {
		if withoutWork && !a.Worker {
			p.omit |= 1 << i
		}
	}
	p.drive = func(r *run) error {
		return r.roam(func(offers []offer) (bool, error) {
			if len(offers) == 0 {
				return false, nil
			}
			// A delivery goes first, which shows whether its consumer takes two at once.
			i := slices.IndexFunc(offers, func(o offer) bool { return o.delivery != nil })
			if i < 0 {
				i = len(r.history) % len(offers)
			}
			return true, r.take(offers[i].Choice, nil)
		})
	}
	return p
}
