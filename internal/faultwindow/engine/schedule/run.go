package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/lane"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A run is one schedule in progress. One goroutine drives it: between two decisions it waits until
// every actor is held at a step, waits for a lock, waits for a message, or has returned.
type run struct {
	Plan
	exp     *experiment.Experiment
	lane    *lane.Lane
	guesses *idle.Guesses
	ctx     context.Context //nolint:containedctx // a run lives for one call
	inbox   *gate.Inbox
	timer   *time.Timer

	actors  []*actor
	current *actor // the last to be set going
	awaited *actor // whose steps are expected now
	lenient bool   // everybody's are
	conns   map[*gate.Conn]*connection
	passing map[*gate.Op]passage
	passed  int

	history  history.History
	marks    []mark
	trail    []Decision
	turns    []Turn
	offered  []Choice        // for the next of them
	answered []int           // the slots that have finished in this one
	unnamed  gate.Accesses   // of the statements in it that are no steps
	digest   uint32          // of the steps so far
	labels   map[string]bool // of all that was held
	faults   int             // chosen so far
	ended    bool
	raced    bool
	woken    map[*actor]bool
	failure  error

	unscheduled bool // background work has passed
	wrote       bool
	sightings   []idle.Sighting
	clock
	ending
	calm calm
}

// A connection is what a run knows of one.
type connection struct {
	user    *actor   // whose step was the last on it
	inTx    bool     // its open transaction has had a step
	lockers []string // the labels of that transaction's writes and locks, steps or not
}

// Execute runs one schedule on a lane that has been prepared.
func Execute(ctx context.Context, exp *experiment.Experiment, l *lane.Lane, g *idle.Guesses, plan Plan) (Record, error) {
	limit := exp.Timeouts.Run
	ctx, cancel := context.WithTimeoutCause(ctx, limit, experiment.Timeout("run", limit, "the schedule did not finish"))
	defer cancel()
	r := &run{
		Plan: plan, exp: exp, lane: l, guesses: g, ctx: ctx, inbox: gate.NewInbox(), timer: time.NewTimer(limit),
		conns: map[*gate.Conn]*connection{}, passing: map[*gate.Op]passage{}, labels: map[string]bool{}, woken: map[*actor]bool{},
		lenient: plan.Mode != Stepwise || plan.token != nil,
	}
	defer r.timer.Stop()
	if plan.token != nil {
		r.token = new(*plan.token) // a script keeps its place in it
	}
	began := time.Now()
	r.clock.change()
	r.calm.stir()
	for i, spec := range exp.Actors {
		r.actors = append(r.actors, &actor{Actor: spec, index: i, source: spec.Name, retired: true})
	}
	if exp.App != nil && l.Broker != nil {
		if subscribed, _ := l.Broker.Consuming(gate.Shared); subscribed {
			r.actors = append(r.actors, &actor{Actor: experiment.Actor{Name: App, Worker: true}, index: len(r.actors), source: gate.Shared, waiting: waiting{idle: true}})
		}
	}
	l.Gate.Attach(r.inbox)
	var err error
	for _, a := range r.actors[:len(exp.Actors)] {
		if err == nil && !plan.omit.has(a.index) {
			err = r.start(a)
		}
	}
	if err == nil {
		err = r.settle()
	}
	if err == nil {
		err = plan.drive(r)
	}
	if exp.App != nil && plan.Mode == Stepwise && (errors.Is(err, ErrWrongGuess) || errors.As(err, new(StrayError))) {
		r.unwind()
	}
	if l.Pinned && err != nil {
		r.letGo()
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if unclean := r.stop(); unclean != nil {
		err = errors.Join(err, unclean)
	}
	const slowStart = 250 * time.Millisecond
	acted, slow := map[string]bool{}, r.calm.stirredAt.Sub(began) > slowStart
	for _, a := range r.actors {
		acted[a.Name], slow = a.acted, slow || a.Worker && a.process.Load() != nil
	}
	return Record{r.schedule(), r.trail, r.finishTurns(), r.raced, acted, r.wrote, slow, r.sightings, r.marks}, err
}

func (r *run) conn(c *gate.Conn) *connection {
	if r.conns[c] == nil {
		r.conns[c] = &connection{}
	}
	return r.conns[c]
}

// collect applies the events that have come, and returns what broke the run, if anything has.
func (r *run) collect() error {
	for _, event := range r.inbox.Take() {
		switch event := event.(type) {
		case gate.Held:
			r.arrive(event.Op)
		case gate.Finished:
			r.finished(event.Op)
		case gate.Unscheduled:
			r.noteUnscheduled(event)
		case exit:
			event.actor.running, event.actor.idle, event.actor.last = false, false, event.result
		case error:
			r.fail(event)
		}
	}
	r.passDeliveries()
	if r.ctx.Err() != nil {
		r.fail(context.Cause(r.ctx))
	}
	return r.failure
}

func (r *run) fail(err error) { r.failure = cmp.Or(r.failure, err) }

// wait returns after an event, or after d.
func (r *run) wait(d time.Duration) (timedOut bool) {
	r.timer.Reset(d)
	select {
	case <-r.inbox.Ready:
	case <-r.ctx.Done():
	case <-r.timer.C:
		return true
	}
	return false
}

// waitUntil collects events until done is true, and reports whether that was within the limit.
func (r *run) waitUntil(limit time.Duration, done func() bool) (bool, error) {
	for began := time.Now(); ; r.wait(limit - time.Since(began)) {
		if err := r.collect(); err != nil || done() {
			return true, err
		}
		if time.Since(began) >= limit {
			return false, nil
		}
	}
}

// unwind lets a void run come to its end, since an app that lost its connections might not survive.
func (r *run) unwind() {
	steps, decisions := len(r.history), len(r.trail)
	r.failure, r.lenient, r.probing = nil, true, false
	if r.settle() == nil {
		_ = r.finish(r.defaultChoice) // the run has failed already
	}
	r.history, r.trail, r.turns = r.history[:steps], r.trail[:decisions], nil
}

// letGo lets the requests of a broken run end by themselves, for the sake of an app that is needed again.
func (r *run) letGo() {
	r.failure, r.lenient, r.probing = nil, true, false
	_, _ = r.waitUntil(r.exp.Timeouts.Lock, func() bool { // The run has failed already.
		for _, a := range r.actors {
			for _, op := range a.held {
				r.pass(op, passage{actor: a})
			}
			for _, f := range a.flights {
				if !f.op.Replied() {
					f.op.Reply()
				}
			}
			a.held, a.flights = nil, nil
		}
		return !slices.ContainsFunc(r.actors, func(a *actor) bool { return a.running })
	})
}

// stop ends whatever is still going on. The connections go first, so that nothing an actor does on
// its way out reaches a server.
func (r *run) stop() error {
	ctx, cancel := experiment.CleanupContext(r.ctx)
	defer cancel()
	for _, a := range r.actors[:len(r.exp.Actors)] {
		r.lane.Shut(a.source)
		a.result.Stopped = a.running
		if a.cancel != nil {
			a.cancel()
		}
	}
	r.inbox.Close()
	r.lane.Gate.Attach(nil)
	r.lenient, r.probing = true, false
	_ = r.collect() // only to learn of the last steps
	for _, a := range r.actors {
		r.cutOff(a)
	}
	errs := []error{r.lane.Drain(ctx)}
	limit := min(r.exp.Timeouts.Actor, experiment.ReturnLimit)
	patience, done := context.WithTimeout(ctx, limit)
	defer done()
	for _, a := range r.actors {
		if a.returned == nil || a.retired {
			continue
		}
		select {
		case last := <-a.returned:
			a.result.Output, a.result.Log = last.Output, last.Log
		case <-patience.Done():
			errs = append(errs, fmt.Errorf("%s is still running %s after its context ended and its connections were cut", a.Name, limit))
		}
	}
	return errors.Join(errs...)
}

// schedule is the record of the run so far.
func (r *run) schedule() history.Schedule {
	s := history.Schedule{History: slices.Clone(r.history)}
	for _, a := range r.actors {
		a.result.Actor = a.Name
		s.Actors = append(s.Actors, a.result)
	}
	if len(r.history.By(worldName)) > 0 {
		s.Actors = append(s.Actors, history.ActorResult{Actor: worldName})
	}
	switch {
	case r.token != nil:
		s.Token = r.token.String()
	case r.Mode == Stepwise:
		s.Token = r.exactToken().String()
	}
	return s
}

func quote(s history.Step) string {
	text := []rune(s.Text())
	if len(text) > 80 {
		text = append(text[:79], '…')
	}
	return "“" + string(text) + "”"
}
