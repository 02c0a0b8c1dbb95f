package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// Explore runs every order of steps, with every placing of the experiment's faults. Each switch
// away from an actor that could have gone on costs one, as does each fault, and cheaper schedules
// go first.
func Explore(ctx context.Context, e Experiment) history.Result {
	s := conduct(ctx, e, func(s *search) error {
		s.branch(0, nil, nil)
		return nil
	})
	if n := s.result.ServerOrdered; n > 0 {
		s.note("in %d schedules several waiters woke at once, and only the order that the server chose was tried", n)
	}
	if s.missed > 0 {
		s.note("%d schedules could not be run, because the server kept waking their waiters in another order", s.missed)
	}
	s.requireFaults()
	return s.result
}

// branch queues the schedule that repeats the decisions of stem, then makes the decision fork if
// there is one, and from there on switches only when it must. Every other way to go on from there
// becomes a branch in turn, so that each schedule runs exactly once.
func (s *search) branch(cost int, stem []decision, fork *decision) {
	drive := func(r *run) error {
		for _, d := range stem {
			if err := r.repeat(d); err != nil {
				return err
			}
		}
		if fork != nil {
			if err := r.repeat(*fork); err != nil {
				return err
			}
		}
		return r.finish(r.defaultChoice)
	}
	expand := func(t trial) {
		from := len(stem)
		if fork != nil {
			from++
		}
		for i := from; i < len(t.trail); i++ {
			d := t.trail[i]
			// The default choice stays with the previous actor whenever it can.
			stayed := i > 0 && t.trail[i-1].actor == d.actor
			for _, other := range d.options {
				extra := 0
				if other.fault != "" {
					extra++
				}
				if stayed && other.actor != d.actor {
					extra++
				}
				if other != d.choice {
					s.branch(cost+extra, t.trail[:i], &decision{other, d.options, d.digest})
				}
			}
		}
	}
	s.push(cost, &job{drive: drive, expand: expand})
}

// repeat makes a decision of an earlier run, provided that all is as it was then.
func (r *run) repeat(d decision) error {
	options, err := r.options()
	if err != nil {
		return err
	}
	if r.digest != d.digest || !slices.Equal(options, d.options) {
		return strayError{fmt.Errorf("the actors are not repeatable: given the same answers, they did something else than before, at or after step %d; "+
			"look for randomness, the order of a map, a clock, concurrency inside an actor, or state kept from one schedule to the next", len(r.history))}
	}
	return r.take(d.choice, options)
}

// Replay runs the schedule of each token.
func Replay(ctx context.Context, e Experiment, token string, more ...string) history.Result {
	return conduct(ctx, e, func(s *search) error {
		for _, token := range append([]string{token}, more...) {
			choices, digest, err := decodeToken(token)
			if err != nil {
				return err
			}
			s.push(0, &job{drive: func(r *run) error { return r.replay(choices, digest) }})
		}
		return nil
	}).result
}

func (r *run) replay(choices []choice, digest uint32) error {
	misfit := func(format string, args ...any) error {
		return strayError{fmt.Errorf("the token no longer fits the code: %s; explore again", fmt.Sprintf(format, args...))}
	}
	for _, c := range choices {
		if _, err := r.options(); err != nil {
			return err
		}
		if c.actor >= len(r.actors) {
			return misfit("it names %d actors, and there are %d", c.actor+1, len(r.actors))
		}
		a := r.actors[c.actor]
		_, windows, ok := r.next(a)
		switch {
		case !ok && (a.flight == nil || !a.flight.op.Timed):
			return misfit("step %d is for %s, but %s", len(r.history)+1, a.Name, a.describeHalt())
		case c.fault != "" && !slices.Contains(windows, c.fault):
			return misfit("step %d has no window %s", len(r.history)+1, c.fault)
		}
		if err := r.take(c, nil); err != nil {
			return err
		}
	}
	switch options, err := r.options(); {
	case err != nil:
		return err
	case len(options) > 0:
		return misfit("it ends after step %d, and %s goes on", len(r.history), r.actors[options[0].actor].Name)
	case r.digest != digest:
		return misfit("the actors take as many steps as they did, but other ones")
	}
	return nil
}

// describeHalt says why an actor has no step to take.
func (a *actor) describeHalt() string {
	switch {
	case a.flight != nil:
		return a.describeWait()
	case a.idle:
		return a.Name + " waits for a message"
	case a.parked():
		return a.Name + " polls and finds nothing to do"
	}
	return a.Name + " has returned"
}
