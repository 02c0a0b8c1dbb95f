package schedule

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Who makes a move that is no actor's.
const (
	world  = -1
	nobody = -2
)

// A Choice is whose step goes next, and with which fault. To choose an actor that waits for a lock
// is to let its lock_timeout run out.
type Choice struct {
	actor int
	step  uint32 // which of several; 0 for the only one
	fault history.Fault
	after bool // a kill comes after the step
}

// A Decision is a choice, and the circumstances in which it was made.
type Decision struct {
	Choice
	Options []Choice // without a fault first
	digest  uint32   // of the steps before it
}

// Instead is the decision to make another choice in the same circumstances.
func (d Decision) Instead(other Choice) Decision { return Decision{other, d.Options, d.digest} }

// Switches is 1 if another choice than the default one turns away from a step that could have come
// next, and otherwise 0.
func Switches(trail []Decision, i int, other Choice) int {
	d := trail[i]
	stayed := i > 0 && trail[i-1].actor == d.actor
	if other.actor >= 0 && (stayed && other.actor != d.actor || other.actor == d.actor && other.step != d.step) {
		return 1
	}
	return 0
}

// Mishaps is 1 for a fault or a move of the world, and otherwise 0.
func (c Choice) Mishaps() int {
	if c.fault != "" || c.actor == world {
		return 1
	}
	return 0
}

// SameStep reports whether two choices differ at most in their faults.
func (c Choice) SameStep(other Choice) bool { return c.actor == other.actor && c.step == other.step }

// An offer is a step that an actor has at hand.
type offer struct {
	Choice
	op       *gate.Op       // nil for a delivery
	delivery *gate.Delivery // nil for any other
	step     history.Step
	label    string
	tag      uint32 // names it by what it says
	ready    bool   // the search may choose it
}

func tagOf(label string, ordinal int) uint32 {
	return max(crc32.ChecksumIEEE(fmt.Append(nil, label, ordinal))&maxTag, 1)
}

// offersOf lists an actor's steps in an order that does not depend on when they came.
func (r *run) offersOf(a *actor) (offers []offer) {
	held := slices.Clone(a.held)
	if i := slices.IndexFunc(held, isAsync); i >= 0 && r.Mode != Loose {
		held = held[i : i+1] // its sender has gone on, so it came before the others
	} else if r.Mode != Loose && (r.token == nil || !r.token.first) {
		slices.SortStableFunc(held, func(x, y *gate.Op) int {
			return cmp.Or(strings.Compare(x.Label, y.Label), strings.Compare(idle.Question(x), idle.Question(y)))
		})
	}
	busy := len(a.flights) > 0
	for _, op := range held {
		parked := r.Mode != Loose && r.isParked(a, op)
		offers, busy = append(offers, offer{op: op, step: op.Step, label: op.Label, ready: !parked}), busy || !parked
	}
	if r.lane.Broker != nil && (a.running || a.source == gate.Shared) {
		takes := !busy || r.Mode == Loose || r.guesses.Knows(idle.Overlaps(a.Name)) && !slices.ContainsFunc(held, isAsync)
		for _, d := range r.lane.Broker.Deliveries(a.source) {
			offers = append(offers, offer{delivery: &d, step: d.Step, label: d.Label, ready: takes && (!d.Expired || r.Mode == Loose)})
		}
	}
	seen := map[string]int{}
	for i := range offers {
		o := &offers[i]
		o.actor, o.tag = a.index, tagOf(o.label, seen[o.label])
		if seen[o.label]++; i > 0 || len(held) > 1 || r.Mode == Loose {
			o.Choice.step = o.tag
		}
	}
	return offers
}

// offerFor finds the step that a choice names.
func (r *run) offerFor(c Choice) (offer, bool) {
	offers := r.offersOf(r.actors[c.actor])
	if i := slices.IndexFunc(offers, func(o offer) bool { return c.step == 0 || c.step == o.tag }); i >= 0 {
		return offers[i], true
	}
	return offer{}, false
}

// offers lists the steps that the search may choose now.
func (r *run) offers() (all []offer) {
	for _, a := range r.actors {
		all = append(all, slices.DeleteFunc(r.offersOf(a), func(o offer) bool { return !o.ready })...)
	}
	return all
}

func (r *run) mayFault(fault history.Fault) bool {
	return r.faults < r.exp.MaxFaults && slices.Contains(r.exp.Faults, fault)
}

// windows lists the ways in which a step can go wrong.
func (r *run) windows(o offer) (choices []Choice) {
	with := func(fault history.Fault, after bool) {
		choices = append(choices, Choice{o.actor, o.Choice.step, fault, after})
	}
	var windows []history.Fault
	if o.op != nil {
		windows = o.op.Windows
	}
	for _, fault := range windows {
		with(fault, false)
	}
	if r.actors[o.actor].source != gate.Shared && o.step.Kind != history.Disconnect {
		// After a step that leaves nothing behind, it would be the same as before the next.
		if with(history.Kill, false); len(windows) > 0 {
			with(history.Kill, true)
		}
	}
	return choices
}

func (r *run) faultsOf(o offer) []Choice {
	return slices.DeleteFunc(r.windows(o), func(c Choice) bool { return !r.mayFault(c.fault) })
}

// options lists the choices there are. With none, the schedule is over.
func (r *run) options() ([]Choice, error) {
	r.offered = nil
	for stalled := false; !r.ended; stalled = true {
		var plain, faulty []Choice
		for _, o := range r.offers() {
			plain, faulty = append(plain, o.Choice), append(faulty, r.faultsOf(o)...)
			if r.exp.Reduce && !stalled {
				unasked := func(c Choice) bool { return !slices.Contains(r.exp.Faults, c.fault) }
				r.offered = append(append(r.offered, o.Choice), slices.DeleteFunc(r.windows(o), unasked)...)
			}
		}
		if len(plain) > 0 {
			return slices.Concat(plain, faulty, r.mishaps()), nil
		}
		for _, f := range r.unfinished() {
			if f.op.Timed {
				return []Choice{{actor: f.actor.index}}, nil
			}
			if !f.actor.Worker {
				return nil, fmt.Errorf("%s, and no actor can go on", f.describeWait())
			}
		}
		if c, ok, err := r.timeMove(); err != nil || ok {
			return []Choice{c}, err
		}
		var err error
		if i := slices.IndexFunc(r.actors, func(a *actor) bool { return a.idle && !a.Worker }); i >= 0 {
			err = r.awaitStir(r.actors[i])
		} else if r.mayFault(history.BrokerRestart) {
			return []Choice{endOfSchedule, restartBroker}, nil
		} else if err = r.end(); r.probing || len(r.offers()) == 0 && !slices.ContainsFunc(r.actors, (*actor).adrift) {
			return nil, err
		}
		if err = cmp.Or(err, r.settle()); err != nil {
			return nil, err
		}
	}
	return nil, r.end()
}

// awaitStir waits for an actor that has to return, when no other can help it along.
func (r *run) awaitStir(a *actor) error {
	limit := r.exp.Timeouts.Actor
	ok, err := r.waitUntil(limit, func() bool { return !a.idle || len(r.offers()) > 0 })
	if !ok {
		return experiment.Timeout("actor", limit, "%s waits for a message that nobody will send; an actor that need not return must be a worker", a.Name)
	}
	return err
}

// take makes a choice, and waits for all that follows from it.
func (r *run) take(c Choice, options []Choice) (err error) {
	r.trail = append(r.trail, Decision{c, options, r.digest})
	if c.fault != "" {
		r.faults++
	}
	slot := len(r.history)
	if slot >= r.exp.MaxSteps && !r.learning && c != endOfSchedule {
		return r.endless()
	}
	defer r.beginTurn(c, options)()
	switch c.actor {
	case nobody:
		r.ended = true
	case world:
		err = r.happen(c)
	default:
		if o, ok := r.offerFor(c); ok {
			err = r.release(o, c)
		} else {
			err = r.outwait(r.actors[c.actor], "lock", r.exp.Timeouts.Lock)
		}
		if err == nil {
			err = r.settle()
		}
	}
	for i, step := range r.history[slot:] {
		shape := r.marks[slot+i].label
		if step.SQL == "" {
			shape = string(step.Kind)
		}
		r.digest = crc32.Update(r.digest, crc32.IEEETable, []byte(step.Actor+":"+shape+";"))
	}
	return err
}

// endless guesses from the steps why they have no end.
func (r *run) endless() error {
	const loop = 3 // fewer requeues may be a retry
	name := r.history[len(r.history)-1].Actor
	cause := "an actor that polls must be a worker, and a worker must not write something new on every round"
	requeues := slices.DeleteFunc(r.history.By(name), func(s history.Step) bool { return !s.Requeued })
	if n := len(requeues); n >= loop {
		cause = fmt.Sprintf("it has requeued %d times, last with %s: a message that always fails needs a dead-letter queue", n, quote(requeues[n-1]))
	}
	return fmt.Errorf("the schedule is longer than %d steps, and %s goes on; %s", r.exp.MaxSteps, name, cause)
}

// finish runs the schedule to its end, with pick making each choice.
func (r *run) finish(pick func(options []Choice) Choice) error {
	for {
		options, err := r.options()
		if err != nil || len(options) == 0 {
			return err
		}
		if err := r.take(pick(options), options); err != nil {
			return err
		}
	}
}

// defaultChoice is the choice without a switch or a fault, if there is one.
func (r *run) defaultChoice(options []Choice) Choice {
	if n := len(r.trail); n > 0 && r.trail[n-1].actor >= 0 {
		if i := slices.IndexFunc(options, func(c Choice) bool { return c.actor == r.trail[n-1].actor }); i >= 0 {
			return options[i]
		}
	}
	return options[0]
}
