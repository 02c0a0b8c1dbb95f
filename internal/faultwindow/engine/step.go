package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// A flight is a step that has been released, and whose actor has not had the answer.
type flight struct {
	op       *gate.Op
	slot     int           // its place in the history
	fault    history.Fault // for a Prepare, to be passed on
	finished bool
	lockWait
}

// release lets an actor's next step go. It does not wait.
func (r *run) release(a *actor, fault history.Fault) error {
	if len(r.history) >= r.exp.MaxSteps {
		return fmt.Errorf("the schedule is longer than %d steps, and %s goes on; %s", r.exp.MaxSteps, a.Name, loopCause(r.history.By(a.Name)))
	}
	if fault != "" && a.held[0].Async {
		// Let it get as far as it can, or what it still sends would depend on timing.
		if err := r.waitQuiet(a); err != nil {
			return err
		}
		if len(a.held) == 0 {
			return fmt.Errorf("RabbitMQ closed the connection of %s", a.Name)
		}
	}
	r.history = append(r.history, history.Step{})
	slot := len(r.history) - 1
	if len(a.held) > 0 {
		r.launch(a, slot, fault)
		return nil
	}
	step, _ := r.broker.NextDelivery(a.source)
	r.record(a, slot, step)
	r.current, a.idle, a.polls = a, false, nil
	r.broker.Deliver(a.source)
	return r.awaitActor(a)
}

// loopCause guesses from an actor's steps why they have no end.
func loopCause(steps history.History) string {
	const loop = 3 // fewer requeues may be a retry
	requeues := slices.DeleteFunc(steps, func(s history.Step) bool { return !s.Requeued })
	if n := len(requeues); n >= loop {
		return fmt.Sprintf("it has requeued %d times, last with %s: a message that always fails needs a dead-letter queue", n, quote(requeues[n-1]))
	}
	return "an actor that polls must be a worker, and a worker must not write on every round"
}

func (r *run) launch(a *actor, slot int, fault history.Fault) {
	op := a.held[0]
	a.held = a.held[1:]
	a.flight = &flight{op: op, slot: slot, fault: fault, lockWait: lockWait{notices: op.Conn.Notices.Load()}}
	r.users[op.Conn] = a
	r.record(a, slot, op.Step)
	if op.Step.Kind == history.Prepare || !slices.Contains(op.Windows, fault) {
		fault = ""
	}
	op.Release(fault)
}

func (r *run) record(a *actor, slot int, step history.Step) {
	before := r.history[slot]
	step.Number, step.Actor, step.WaitedFor, step.ResumedAfter = slot+1, a.Name, before.WaitedFor, before.ResumedAfter
	step.Together = before.Together
	r.history[slot] = step
}

// settle waits until nothing moves any more. Answers go out one at a time, so that only one actor
// is ever running.
func (r *run) settle() error {
	clear(r.woken)
	for {
		if err := r.drain(r.ctx); err != nil {
			return err
		}
		if err := r.awaitServers(); err != nil {
			return err
		}
		var err error
		if a := r.nextToAnswer(); a != nil {
			err = r.answer(a)
		} else if i := slices.IndexFunc(r.actors, (*actor).adrift); i >= 0 {
			err = r.awaitActor(r.actors[i])
		} else {
			break
		}
		if err != nil {
			return err
		}
	}
	r.raced = r.raced || len(r.woken) > 1 && !r.stress
	if r.broker != nil {
		if err := r.broker.Settle(r.ctx); err != nil {
			return err
		}
	}
	return r.collect()
}

// adrift reports whether an actor is at none of the places where a decision may find it.
func (a *actor) adrift() bool { return len(a.held) == 0 && a.flight == nil && !a.idle && !a.retired }

// nextToAnswer prefers the step that was released last, which is what woke the others.
func (r *run) nextToAnswer() (next *actor) {
	for _, a := range r.actors {
		if f := a.flight; f != nil && f.finished && (next == nil || f.slot == len(r.history)-1) {
			next = a
		}
	}
	return next
}

// answer gives an actor the answer to its step, and waits for it to stop again.
func (r *run) answer(a *actor) error {
	f, result := a.flight, a.flight.op.Result
	if f.holders != nil {
		r.woken[a], r.history[f.slot].ResumedAfter = true, len(r.history)
	}
	r.record(a, f.slot, result.Step)
	r.inTx[f.op.Conn] = result.Open
	r.notePoll(a, f.op)
	if fault := result.Step.Fault; fault != "" {
		a.struck, a.result.Faulted = fault, true
	}
	if sql := result.Step.SQL; strings.Contains(strings.ToLower(sql), "listen") {
		a.listening = a.listening || slices.ContainsFunc(sqltext.Split(sql), func(s sqltext.Statement) bool { return s.Verb() == "listen" })
	}
	for _, other := range r.actors {
		// A commit may carry a notification, which wakes a listener without any step.
		other.idle = other.idle && (!other.listening || !result.Step.Committed)
	}
	r.current, a.flight = a, nil
	f.op.Reply()
	if result.Step.Fault != "" {
		f.op.Conn.Cut()
	}
	if err := r.awaitActor(a); err != nil {
		return err
	}
	// Parsing and executing are one step, so that a cold connection behaves like a warm one.
	if len(a.held) > 0 && len(f.op.Prepares) > 0 && result.Step.Error == "" && !r.stress {
		next := a.held[0]
		if next.Conn == f.op.Conn && next.Step.Kind == history.Statement && (next.InBatch || slices.Contains(f.op.Prepares, next.Step.SQL)) {
			next.Continues = f.op.Continues
			r.launch(a, f.slot, f.fault)
		}
	}
	return nil
}

// checkSingleFile refuses an actor that has two statements under way at once.
func (r *run) checkSingleFile() error {
	const grace = time.Second // for a connection that the actor has abandoned to show as such
	for began := time.Now(); !r.stress; {
		i := slices.IndexFunc(r.actors, func(a *actor) bool { return len(a.statements()) > 1 })
		if i < 0 {
			break
		}
		if ops := r.actors[i].statements(); time.Since(began) > grace {
			return fmt.Errorf("%s sent %s and %s at the same time; an actor is one thread of control, so make these two actors, or leave background work unscheduled",
				r.actors[i].Name, quote(ops[0].Step), quote(ops[1].Step))
		}
		r.wait(10 * time.Millisecond)
		if err := r.settle(); err != nil {
			return err
		}
	}
	return nil
}

func (a *actor) statements() (ops []*gate.Op) {
	if a.flight != nil {
		ops = append(ops, a.flight.op)
	}
	return slices.DeleteFunc(append(ops, a.held...), func(op *gate.Op) bool { return !isSQL(op) })
}
