package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A run is one schedule in progress. One goroutine drives it: between two decisions it waits until
// every actor is held at a step, waits for a lock, waits for a message, or has returned.
type run struct {
	*lane
	ctx   context.Context //nolint:containedctx // a run lives for one call
	inbox *gate.Inbox
	timer *time.Timer

	actors  []*actor
	current *actor                // the last to be set going
	users   map[*gate.Conn]*actor // who took the last step on each connection
	inTx    map[*gate.Conn]bool

	history history.History
	trail   []decision
	digest  uint32 // of the steps so far
	faults  int    // chosen so far
	raced   bool   // the server chose among several waiters
	woken   map[*actor]bool
	failure error
}

// errLate means that an actor which was taken to be waiting for a message was only slow.
var errLate = errors.New("a consumer or listener took a step long after it fell silent, as a timer would make it; raise the quiet timeout")

// execute runs one schedule under a driver, without the actors for which omit is set.
func (l *lane) execute(ctx context.Context, omit actorSet, drive func(*run) error) (r *run, err error) {
	limit := l.exp.Timeouts.Run
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeout("run", limit, "the schedule did not finish"))
	defer cancel()
	r = &run{
		lane: l, ctx: ctx, inbox: gate.NewInbox(), timer: time.NewTimer(limit),
		users: map[*gate.Conn]*actor{}, inTx: map[*gate.Conn]bool{}, woken: map[*actor]bool{},
	}
	defer r.timer.Stop()
	for i, spec := range l.exp.Actors {
		r.actors = append(r.actors, &actor{Actor: spec, index: i, source: spec.Name, retired: true})
	}
	if l.exp.App != nil && l.broker != nil {
		if subscribed, _ := l.broker.Consuming(gate.Shared); subscribed {
			r.actors = append(r.actors, &actor{Actor: Actor{Name: appConsumer, Worker: true}, index: len(r.actors), source: gate.Shared, idle: true})
		}
	}
	l.gate.Attach(r.inbox)
	for _, a := range r.actors[:len(l.exp.Actors)] {
		if err == nil && !omit.has(a.index) {
			err = r.start(a)
		}
	}
	if err == nil {
		err = r.settle()
	}
	if err == nil {
		err = drive(r)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if unclean := r.stop(); unclean != nil {
		err = errors.Join(err, unclean)
	}
	return r, err
}

// collect applies the events that have come, and returns what broke the run, if anything has.
func (r *run) collect() error {
	for _, event := range r.inbox.Take() {
		switch event := event.(type) {
		case gate.Held:
			r.hold(event.Op)
		case gate.Finished:
			for _, a := range r.actors {
				a.held = slices.DeleteFunc(a.held, func(op *gate.Op) bool { return op == event.Op })
				if a.flight != nil && a.flight.op == event.Op {
					a.flight.finished = true
				}
			}
		case exit:
			event.actor.running, event.actor.idle, event.actor.last = false, false, event.result
		case error:
			r.fail(event)
		}
	}
	if r.ctx.Err() != nil {
		r.fail(context.Cause(r.ctx))
	}
	return r.failure
}

func (r *run) fail(err error) {
	if r.failure == nil {
		r.failure = err
	}
}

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

// hold gives an arriving step to its actor.
func (r *run) hold(op *gate.Op) {
	a := r.current
	if i := r.exp.actorIndex(op.Conn.Source); i >= 0 {
		a = r.actors[i]
	} else if r.inTx[op.Conn] {
		a = r.users[op.Conn]
	} else if a == nil {
		a = r.actors[0]
	}
	if a.idle && !r.stress {
		r.fail(errLate)
	}
	a.idle = false
	// An actor that is waiting for PostgreSQL sent its publishes and acks before.
	at := len(a.held)
	if i := slices.IndexFunc(a.held, isSQL); i >= 0 && !isSQL(op) {
		at = i
	}
	a.held = slices.Insert(a.held, at, op)
}

func isSQL(op *gate.Op) bool {
	return op.Step.Kind == history.Statement || op.Step.Kind == history.Prepare
}

// stop ends whatever is still going on. The connections go first, so that nothing an actor does on
// its way out reaches a server.
func (r *run) stop() error {
	ctx, cancel := cleanupContext(r.ctx)
	defer cancel()
	for _, a := range r.actors[:len(r.exp.Actors)] {
		for _, doors := range r.doors {
			doors.Shut(a.source)
		}
		a.result.Stopped = a.running
		if a.cancel != nil {
			a.cancel()
		}
	}
	r.inbox.Close()
	r.gate.Attach(nil)
	_ = r.collect() // only to learn of the last steps
	for conn, open := range r.inTx {
		if open {
			conn.Cut()
		}
	}
	for _, a := range r.actors {
		for _, op := range a.held {
			op.Conn.Cut()
		}
		if a.flight != nil {
			a.flight.op.Conn.Cut()
		}
	}
	errs := []error{r.drain(ctx)}
	limit := min(r.exp.Timeouts.Actor, returnLimit)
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
	if !r.stress {
		s.Token = encodeToken(r.trail, r.digest)
	}
	return s
}

// whereabouts says what the actors other than a are doing.
func (r *run) whereabouts(except *actor) string {
	var parts []string
	for _, a := range r.actors {
		if a != except && len(a.held) > 0 {
			parts = append(parts, fmt.Sprintf("%s is held before %s", a.Name, quote(a.held[0].Step)))
		}
	}
	return strings.Join(parts, ", ")
}

func quote(s history.Step) string {
	text := []rune(s.Text())
	if len(text) > 80 {
		text = append(text[:79], '…')
	}
	return "“" + string(text) + "”"
}
