package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// A Goal says how far a Move runs its actor.
type Goal int

// The goals.
const (
	To      Goal = iota + 1 // until Step is its next step
	Past                    // until it has the answer to Step
	End                     // until it returns or, as a worker, has nothing to do
	Blocked                 // until it waits for a lock
	Cut                     // through its next step that has Fault's window, with that fault
	Observe                 // runs Check instead of an actor
)

// A Move is one instruction of a script.
type Move struct {
	Goal  Goal
	Actor string
	Step  string // a pattern for history.Step.Matches
	Fault history.Fault
	Check Check
}

func (m Move) String() string {
	switch m.Goal {
	case To:
		return fmt.Sprintf("run %s to %q", m.Actor, m.Step)
	case Past:
		return fmt.Sprintf("run %s past %q", m.Actor, m.Step)
	case End:
		return fmt.Sprintf("run %s to its end", m.Actor)
	case Blocked:
		return fmt.Sprintf("run %s until it is blocked", m.Actor)
	case Cut:
		return fmt.Sprintf("cut %s at %s", m.Actor, m.Fault)
	}
	return "observe"
}

// Script runs the one schedule that moves describe. After the last, the actors run to their ends
// one after another.
func Script(ctx context.Context, e Experiment, moves []Move) history.Result {
	s := conduct(ctx, e, func(s *search) error {
		for i, m := range moves {
			if err := m.validate(s.exp); err != nil {
				return fmt.Errorf("move %d (%s): %w", i+1, m, err)
			}
		}
		s.push(0, &job{drive: func(r *run) error { return r.perform(moves) }})
		return nil
	})
	s.requireFaults()
	return s.result
}

func (m Move) validate(e *Experiment) error {
	switch {
	case m.Goal < To || m.Goal > Observe || m.Goal == Observe && m.Check == nil:
		return errors.New("it is empty")
	case m.Goal != Observe && e.actorIndex(m.Actor) < 0:
		return fmt.Errorf("there is no actor %q", m.Actor)
	case m.Goal == Cut:
		return checkFault(m.Fault)
	}
	return nil
}

func (r *run) perform(moves []Move) error {
	// A step that was left waiting gets its answer during another actor's move.
	leftWaiting := map[*actor]int{}
	for i, m := range moves {
		var err error
		if m.Goal == Observe {
			err = r.pause(m.Check)
		} else {
			a := r.actors[r.exp.actorIndex(m.Actor)]
			from, ok := leftWaiting[a]
			if delete(leftWaiting, a); !ok {
				from = len(r.history)
			}
			err = r.move(a, m, from)
			if a.flight != nil {
				leftWaiting[a] = a.flight.slot
			}
		}
		if refusal, ok := errors.AsType[violation](err); ok {
			return violation{fmt.Errorf("move %d (%s): %w", i+1, m, refusal.error)}
		} else if err != nil {
			return fmt.Errorf("move %d (%s): %w", i+1, m, err)
		}
	}
	return r.finish(r.defaultChoice)
}

// pause runs a check in the middle of a schedule. It may have written, so every poll is worth repeating.
func (r *run) pause(check Check) error {
	if err := r.observe(r.ctx, r.schedule(), check); err != nil {
		return err
	}
	for _, a := range r.actors {
		a.polls = nil
	}
	return r.settle()
}

// move runs one actor to a goal. The steps from index from on count as part of the move.
func (r *run) move(a *actor, m Move, from int) error {
	for waited := false; ; {
		if err := r.checkSingleFile(); err != nil {
			return err
		}
		next, windows, ok := r.next(a)
		answered := r.history[from:].By(a.Name)
		if a.flight != nil && len(answered) > 0 {
			answered = answered[:len(answered)-1]
		}
		if next.Kind == history.Prepare {
			next.Kind = history.Statement
		}
		switch {
		case m.Goal == To && ok && next.Matches(m.Step),
			m.Goal == Past && slices.ContainsFunc(answered, func(s history.Step) bool { return s.Matches(m.Step) && (s.Kind != history.Prepare || s.Error != "") }),
			m.Goal == Cut && slices.ContainsFunc(answered, func(s history.Step) bool { return s.Fault == m.Fault }),
			m.Goal == Blocked && a.flight != nil,
			m.Goal == End && !ok && a.flight == nil && (!a.idle || waited && a.Worker):
			return nil
		}
		var err error
		switch c := (choice{actor: a.index}); {
		case ok:
			if m.Goal == Cut && slices.Contains(windows, m.Fault) {
				c.fault = m.Fault
			}
			waited, err = false, r.take(c, nil)
		case a.flight != nil && a.flight.op.Timed:
			err = r.outwait(a, "barrier", r.exp.Timeouts.Barrier)
			if err == nil {
				err = r.take(c, nil)
			}
		case a.idle && !waited:
			waited, err = true, r.waitQuiet(a)
			if err == nil {
				err = r.settle()
			}
		case m.Goal == Cut:
			err = fmt.Errorf("the fault never fired: %s", a.describeHalt())
		default:
			err = fmt.Errorf("the barrier is unreachable: %s", a.describeHalt())
		}
		if err != nil {
			return err
		}
	}
}
