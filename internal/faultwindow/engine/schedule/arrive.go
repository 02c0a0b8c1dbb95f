package schedule

import (
	"cmp"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A passage is a statement or a command that was let through without being a step.
type passage struct {
	actor  *actor
	futile bool // it is a parked worker's poll, and becomes a step if it finds something after all
}

// arrive gives a step to its actor, unless it may pass.
func (r *run) arrive(op *gate.Op) {
	conn := r.conn(op.Conn)
	a := cmp.Or(r.current, r.actors[0])
	if i := r.exp.ActorIndex(op.Conn.Source); i >= 0 {
		a = r.actors[i]
	} else if conn.inTx {
		a = conn.user
	}
	r.hear(a, op.Conn.Source, op.Label)
	if op.Ends && !conn.inTx || r.passes(a, op) {
		r.pass(op, passage{actor: a})
		return
	}
	if a.killed {
		op.Conn.Cut()
		return
	}
	if (r.Mode == Loose || r.probing) && r.isFutile(a, op) {
		r.pass(op, passage{a, true})
		return
	}
	r.checkOnTime(a, op)
	a.idle, conn.user, r.labels[op.Label] = false, a, true
	// An actor that is waiting for an answer sent its publishes and acks before.
	at := len(a.held)
	if i := slices.IndexFunc(a.held, isAwaited); i >= 0 && !isAwaited(op) {
		at = i
	}
	a.held = slices.Insert(a.held, at, op)
}

// isAwaited reports whether a step's sender waits for the answer on a connection that takes nothing else meanwhile.
func isAwaited(op *gate.Op) bool { return !op.Queued && !op.Async }

func declares(step history.Step) bool {
	return step.Kind == history.Declare || step.Kind == history.Bind
}

func isAsync(op *gate.Op) bool { return op.Async }

func (r *run) pass(op *gate.Op, p passage) {
	r.passing[op] = p
	r.passed++
	op.Pass()
}

// passes reports whether the place of a statement or a command cannot matter to this run.
func (r *run) passes(a *actor, op *gate.Op) bool {
	switch {
	case op.Ends:
		return false
	case r.Mode == Loose && op.Step.Kind == history.Prepare, r.learning && op.Conn.Source == gate.Shared:
		return true
	case r.token != nil:
		return r.token.passes(op, a.Worker || op.Conn.Source == gate.Shared)
	case op.Lookup && !r.guesses.Knows(idle.ChangesSchema):
		return true
	}
	return r.isBackground(a, op.Conn.Source, op.Step, op.Label)
}

func (r *run) isBackground(a *actor, source string, step history.Step, label string) bool {
	// Whatever an app does on its own timers belongs to no request.
	ofApp := source == gate.Shared && r.Mode == Loose && r.guesses.IsHabit(label)
	if !ofApp && (!a.Worker && source != gate.Shared || !r.guesses.Passes(label)) || r.named != nil && r.named(step) {
		return false
	}
	r.unscheduled, a.acted = true, a.acted || source != gate.Shared
	a.stirring = a.stirring || !r.guesses.Recurs(label)
	return true
}

// passDeliveries hands over the messages that belong to background work.
func (r *run) passDeliveries() {
	if r.lane.Broker == nil {
		return
	}
	for _, a := range r.actors {
		for again := true; again; {
			again = false
			for _, d := range r.lane.Broker.Deliveries(a.source) {
				if r.token != nil && r.token.passes(&gate.Op{Step: d.Step, Label: d.Label}, a.Worker) || r.token == nil && r.isBackground(a, a.source, d.Step, d.Label) {
					d.Deliver()
					again = true
				}
			}
		}
	}
}

// finished takes note that a server is done with something, or that its client left before its turn.
func (r *run) finished(op *gate.Op) {
	p, passed := r.passing[op]
	if !passed {
		for _, a := range r.actors {
			r.unhold(a, op)
			for _, f := range a.flights {
				f.finished = f.finished || f.op == op
			}
		}
		return
	}
	delete(r.passing, op)
	conn := r.conn(op.Conn)
	conn.inTx = conn.inTx && op.Result.Open
	r.sight(p.actor, op)
	if !p.futile {
		return
	}
	if op.Result.Wrote && !r.guesses.IsRoutine(op.Label) {
		r.foundWork()
		conn.inTx, conn.user = op.Result.Open, p.actor
		r.record(p.actor, r.newSlot(), op.Result.Step, markOf(p.actor, op))
	}
	r.notePoll(p.actor, op)
}

// sight tells the guesses what a statement or a command has touched.
func (r *run) sight(a *actor, op *gate.Op) {
	conn, step := r.conn(op.Conn), op.Result.Step
	a.listening = a.listening || op.Result.Listens
	if op.Result.Defines {
		r.guesses.Learn(idle.ChangesSchema)
	}
	s := idle.Sighting{Label: op.Label, Touched: op.Result.Touched, Wrote: op.Result.Wrote, Declares: declares(step), Under: conn.lockers}
	if !op.Result.Open {
		conn.lockers = nil
	} else if len(s.Touched.Changed()) > 0 {
		conn.lockers = append(slices.Clip(conn.lockers), op.Label)
	}
	if op.Ends || step.Kind == history.Prepare || op.Lookup {
		return
	}
	if r.learning && op.Polls {
		s.Question = idle.Question(op)
	}
	r.see(a, op.Conn.Source, step, s)
}

func (r *run) see(a *actor, source string, step history.Step, s idle.Sighting) {
	const maxSightings = 20_000
	if source == gate.Shared {
		s.Who = App
	} else if a.Worker {
		s.Who = a.Name
	}
	if !r.learning {
		r.guesses.See(s)
		return
	}
	if s.Text = s.Label; step.SQL != "" {
		s.Text = step.Text()
	}
	if len(r.sightings) < maxSightings {
		r.sightings = append(r.sightings, s)
		r.calm.ask(s.Who+s.Question, r.idle)
	}
}

// notePoll adds a finished step to its worker's round, or begins every round anew after a change.
func (r *run) notePoll(a *actor, op *gate.Op) {
	step := op.Result.Step
	changed := op.Result.Changed && (!a.Worker || step.Kind != history.Disconnect)
	if op.Result.Wrote && !op.Ends {
		// A heartbeat is news only the first time.
		a.routine = !firstTime(&a.beats, op.Label) && a.Worker && r.guesses.IsRoutine(op.Label)
	}
	switch {
	case changed && (!a.routine || step.Fault != ""):
		r.change()
	case step.Error != "":
		a.round = idle.Round{}
	case a.Worker:
		a.news = a.round.Add(r.guesses, op) || a.news
	}
	a.routine = a.routine && op.Result.Open
}

// change makes every poll worth repeating.
func (r *run) change() {
	r.clock.change()
	for _, a := range r.actors {
		a.round = idle.Round{}
	}
}

// isParked reports whether a worker's step would only begin a round that found nothing to do.
func (r *run) isParked(a *actor, op *gate.Op) bool {
	return a.Worker && !r.conn(op.Conn).inTx && a.round.IsOver(r.guesses, a.Name, op)
}

func (r *run) isFutile(a *actor, op *gate.Op) bool {
	return r.isParked(a, op) || r.probing && a.parked && (op.Step.Kind == history.Disconnect || op.Step.Kind == history.Prepare || a.round.Repeats(r.guesses, op))
}
