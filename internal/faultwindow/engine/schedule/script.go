package schedule

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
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
	Check experiment.Check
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
func Script(e *experiment.Experiment, moves []Move) (Plan, error) {
	for i, m := range moves {
		if err := m.validate(e); err != nil {
			return Plan{}, fmt.Errorf("move %d (%s): %w", i+1, m, err)
		}
	}
	named := func(step history.Step) bool {
		if step.Kind == history.Prepare {
			step.Kind = history.Statement
		}
		return slices.ContainsFunc(moves, func(m Move) bool { return m.Step != "" && step.Matches(m.Step) })
	}
	return Plan{Patient: true, named: named, drive: func(r *run) error { return r.perform(moves) }}, nil
}

func (m Move) validate(e *experiment.Experiment) error {
	switch {
	case m.Goal < To || m.Goal > Observe || m.Goal == Observe && m.Check == nil:
		return errors.New("it is empty")
	case m.Goal != Observe && e.ActorIndex(m.Actor) < 0:
		return fmt.Errorf("there is no actor %q", m.Actor)
	case m.Goal == Cut:
		return experiment.CheckFault(m.Fault)
	}
	return nil
}

func (r *run) perform(moves []Move) error {
	// A step that was left waiting gets its answer during another actor's move.
	leftWaiting := map[*actor]int{}
	for i, m := range moves {
		var err error
		switch {
		case m.Goal == Observe:
			err = r.pause(m.Check)
		case m.Fault == history.BrokerRestart:
			err = r.take(restartBroker, nil)
		default:
			a := r.actors[r.exp.ActorIndex(m.Actor)]
			from, ok := leftWaiting[a]
			if delete(leftWaiting, a); !ok {
				from = len(r.history)
			}
			err = r.move(a, m, from)
			if len(a.flights) > 0 {
				leftWaiting[a] = a.flights[0].slot
			}
		}
		if refusal, ok := errors.AsType[experiment.ViolationError](err); ok {
			return experiment.ViolationError{Reason: fmt.Errorf("move %d (%s): %w", i+1, m, refusal.Reason)}
		} else if err != nil {
			return fmt.Errorf("move %d (%s): %w", i+1, m, err)
		}
	}
	return r.finish(r.defaultChoice)
}

// pause runs a check in the middle of a schedule. It may have written, so every poll is worth repeating.
func (r *run) pause(check experiment.Check) error {
	if err := r.lane.Observe(r.ctx, r.schedule(), check); err != nil {
		return err
	}
	r.change()
	return r.settle()
}

// move runs one actor to a goal. The steps from index from on count as part of the move.
func (r *run) move(a *actor, m Move, from int) error {
	matches := func(step history.Step) bool {
		if step.Kind == history.Prepare {
			step.Kind = history.Statement
		}
		return step.Matches(m.Step)
	}
	for waited := false; ; {
		offers := slices.DeleteFunc(r.offersOf(a), func(o offer) bool { return !o.ready })
		blocked := len(a.flights) > 0 && len(offers) == 0
		answered := slices.DeleteFunc(r.history[from:].By(a.Name), func(s history.Step) bool {
			return slices.ContainsFunc(a.flights, func(f *flight) bool { return f.slot+1 == s.Number })
		})
		named := slices.IndexFunc(offers, func(o offer) bool { return matches(o.step) })
		switch {
		case m.Goal == To && named >= 0,
			m.Goal == Past && slices.ContainsFunc(answered, func(s history.Step) bool { return s.Matches(m.Step) && (s.Kind != history.Prepare || s.Error != "") }),
			m.Goal == Cut && slices.ContainsFunc(answered, func(s history.Step) bool { return s.Fault == m.Fault }),
			m.Goal == Blocked && len(a.flights) > 0,
			m.Goal == End && len(offers) == 0 && !blocked && (!a.idle || waited && a.Worker):
			return nil
		}
		var err error
		switch {
		case len(offers) > 0:
			o := offers[max(named, 0)]
			if m.Goal == Cut && r.hasWindow(o, Choice{fault: m.Fault}) {
				o.fault = m.Fault
			}
			waited, err = false, r.take(o.Choice, nil)
		case blocked && a.flights[0].op.Timed:
			if err = r.outwait(a, "barrier", r.exp.Timeouts.Barrier); err == nil {
				err = r.take(Choice{actor: a.index}, nil)
			}
		case a.idle && !waited:
			// Only the end of a schedule checks a silence for long, and a barrier cannot wait for that.
			need := r.exp.Timeouts.Patience
			if m.Goal == End {
				need = r.exp.Timeouts.Quiet
			}
			if waited, err = true, r.waitQuiet(a, need, func() bool { return len(r.offersOf(a)) > 0 }); err == nil {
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
