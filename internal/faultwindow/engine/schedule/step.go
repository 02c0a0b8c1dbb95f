package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A flight is a step that has been released, and whose actor has not had the answer.
type flight struct {
	actor    *actor
	op       *gate.Op
	slot     int    // its place in the history
	choice   Choice // for a Prepare, to be passed on
	finished bool
	lockWait
}

// A mark is what a run knows of a step besides its history.
type mark struct {
	Choice
	label   string
	conn    *gate.Conn
	touched gate.Footprint
	wrote   bool // it wrote, or committed a write
	ends    bool
	open    bool

	accesses             gate.Accesses // nil if they are not known
	releases, readsStart bool
}

func markOf(a *actor, op *gate.Op) mark {
	result := op.Result
	return mark{Choice{actor: a.index}, op.Label, op.Conn, result.Touched, result.Wrote || result.Changed, op.Ends, result.Open, result.Accesses, result.Releases, result.ReadsStart}
}

func (r *run) newSlot() int {
	r.history, r.marks = append(r.history, history.Step{}), append(r.marks, mark{})
	return len(r.history) - 1
}

func (r *run) record(a *actor, slot int, step history.Step, m mark) {
	before := r.history[slot]
	step.Number, step.Actor, step.WaitedFor, step.ResumedAfter = slot+1, a.Name, before.WaitedFor, before.ResumedAfter
	step.Together = before.Together
	r.history[slot], r.marks[slot] = step, m
	a.acted, a.after, r.wrote = true, m.label, r.wrote || m.wrote
}

// release lets a step go. It does not wait for the server.
func (r *run) release(o offer, c Choice) error {
	a := r.actors[o.actor]
	if c.fault != "" && o.op != nil && o.op.Async {
		// Let it get as far as it can, or what it still sends would depend on timing.
		if err := r.waitQuiet(a, r.exp.Timeouts.Quiet, func() bool { return slices.ContainsFunc(a.held, isAwaited) }); err != nil {
			return err
		}
		if !slices.Contains(a.held, o.op) {
			return fmt.Errorf("the broker closed the connection of %s", a.Name)
		}
	}
	r.labels[o.label] = true
	switch slot := r.newSlot(); {
	case c.fault == history.Kill && !c.after:
		o.step.Fault, o.step.Unsent = history.Kill, true
		r.record(a, slot, o.step, mark{Choice: c, label: o.label, accesses: gate.Accesses{}})
		return r.kill(a)
	case o.op != nil:
		r.launch(a, o.op, slot, c)
		return nil
	default:
		r.record(a, slot, o.step, mark{Choice: c, label: o.label, touched: o.delivery.Touched, wrote: true, accesses: gate.Accesses{gate.Broker: gate.Write}})
		return r.deliver(a, *o.delivery)
	}
}

func (r *run) deliver(a *actor, d gate.Delivery) error {
	r.see(a, a.source, d.Step, idle.Sighting{Label: d.Label, Touched: d.Touched, Wrote: true})
	r.hear(a, a.source, d.Label)
	r.current, a.idle, a.round = a, false, idle.Round{}
	statements := func() int { return len(slices.DeleteFunc(slices.Clone(a.held), isAsync)) }
	before := statements()
	d.Deliver()
	// A rehearsal holds the work on the first message, to see whether a second one starts more.
	if _, owing := r.consuming(a); r.learning && owing && firstTime(&a.deliveries, fmt.Sprint(d.Label, before > 0)) {
		more := func() bool { return statements() > before }
		if err := r.waitQuiet(a, r.exp.Timeouts.Patience/4, more); err != nil {
			return err
		}
		if before > 0 && more() {
			r.guesses.Learn(idle.Overlaps(a.Name))
		}
	}
	return r.await(a)
}

func (r *run) launch(a *actor, op *gate.Op, slot int, c Choice) {
	r.unhold(a, op)
	a.flights = append(a.flights, &flight{actor: a, op: op, slot: slot, choice: c, lockWait: lockWait{notices: op.Conn.Notices.Load()}})
	r.record(a, slot, op.Step, mark{Choice: c, label: op.Label, conn: op.Conn})
	if op.Step.Kind == history.Prepare || !slices.Contains(op.Windows, c.fault) {
		c.fault = ""
	}
	op.Release(c.fault)
}

// settle waits until nothing moves any more. Answers go out one at a time, so that only one actor
// is ever running.
func (r *run) settle() error {
	clear(r.woken)
	for {
		if err := cmp.Or(r.lane.Drain(r.ctx), r.awaitServers()); err != nil {
			return err
		}
		var err error
		if f := r.nextToAnswer(); f != nil {
			err = r.answer(f)
		} else if i := slices.IndexFunc(r.actors, (*actor).adrift); i >= 0 {
			err = r.await(r.actors[i])
		} else {
			break
		}
		if err != nil {
			return err
		}
	}
	r.raced = r.raced || len(r.woken) > 1 && r.Mode == Stepwise
	if r.lane.Broker != nil && r.Mode != Loose {
		if err := r.lane.Broker.Settle(r.ctx); err != nil {
			return err
		}
	}
	return r.collect()
}

// adrift reports whether an actor is at none of the places where a decision may find it.
func (a *actor) adrift() bool {
	return len(a.held) == 0 && len(a.flights) == 0 && !a.idle && !a.retired
}

// nextToAnswer prefers the step that was released last, which is what woke the others.
func (r *run) nextToAnswer() (next *flight) {
	for _, a := range r.actors {
		for _, f := range a.flights {
			if f.finished && (next == nil || f.slot == len(r.history)-1) {
				next = f
			}
		}
	}
	return next
}

// answer gives an actor the answer to its step, and waits for it to stop again.
func (r *run) answer(f *flight) error {
	a, op, step := f.actor, f.op, f.op.Result.Step
	if f.holders != nil {
		r.woken[a], r.history[f.slot].ResumedAfter = true, len(r.history)
	}
	killed := f.choice.after && step.Kind != history.Prepare
	if killed {
		step.Fault, step.Confirmed = history.Kill, false
	}
	m := markOf(a, op)
	m.Choice, r.answered = f.choice, append(r.answered, f.slot)
	r.record(a, f.slot, step, m)
	r.conn(op.Conn).inTx = op.Result.Open
	r.sight(a, op)
	r.notePoll(a, op)
	for _, other := range r.actors {
		// A commit may carry a notification, which wakes a listener without any step.
		other.idle = other.idle && (!other.listening || !step.Committed || r.Mode == Loose)
	}
	if killed {
		return r.kill(a)
	}
	r.current, a.flights = a, slices.DeleteFunc(a.flights, func(other *flight) bool { return other == f })
	op.Reply()
	if step.Fault != "" {
		a.struck, a.result.Faulted, a.after = step.Fault, true, a.after+string(step.Fault)
		op.Conn.Cut()
	}
	// Parsing and executing are one step, so that a cold connection behaves like a warm one.
	executes := func(next *gate.Op) bool {
		return next.Conn == op.Conn && next.Step.Kind == history.Statement && (next.InBatch || slices.Contains(op.Prepares, next.Step.SQL))
	}
	if err := r.await(a); err != nil {
		return err
	}
	if i := slices.IndexFunc(a.held, executes); i >= 0 && len(op.Prepares) > 0 && step.Error == "" && r.Mode != Together {
		r.launch(a, a.held[i], f.slot, f.choice)
	} else if f.choice.after && a.running {
		r.history[f.slot].Fault = history.Kill
		return r.kill(a)
	}
	return nil
}
