package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/serial"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// App names the column of an app's own consumers, whose work no request set going.
const App = idle.App

// An actor is an Actor in one run.
type actor struct {
	experiment.Actor
	index  int
	source string

	cancel   context.CancelFunc
	process  atomic.Pointer[experiment.Process]
	returned chan history.ActorResult
	running  bool
	retired  bool                // it has returned, and its result has been judged
	last     history.ActorResult // of the latest attempt
	result   history.ActorResult
	struck   history.Fault // the latest fault of this attempt
	killed   bool
	acted    bool
	starved  bool // a step of this attempt was held for so long that its own timeout may have run out
	receives bool // it has had a step at the broker other than a publish
	direct   bool // it has used its own URLs, and not only the app

	held       []*gate.Op
	flights    []*flight
	deliveries map[string]bool // those that a rehearsal has watched
	waiting

	round   idle.Round
	beats   map[string]bool // the labels of its writes
	routine bool            // its latest write was one more heartbeat
	parked  bool            // as the schedule ended
	news    bool            // since then a poll has got another answer
}

// exit is the event of an actor that has returned.
type exit struct {
	actor  *actor
	result history.ActorResult
}

var errKilled = errors.New("killed")

// start sets an actor going, and waits for its first step.
func (r *run) start(a *actor) error {
	env, err := r.lane.EnvFor(a.source)
	if err != nil {
		return err
	}
	env.Attempt, env.Started = a.result.Restarts, func(p experiment.Process) { a.process.Store(&p) }
	ctx, cancel := context.WithCancel(r.ctx)
	returned := make(chan history.ActorResult, 1)
	a.cancel, a.returned, a.running, a.retired = cancel, returned, true, false
	a.struck, a.killed, a.starved, a.waiting, a.round = "", false, false, waiting{}, idle.Round{}
	r.current = a
	var result history.ActorResult
	go experiment.Shield(func() error {
		result = a.Run(ctx, env)
		return result.Err
	}, func(err error) {
		result.Err = err
		returned <- result
		r.inbox.Post(exit{a, result})
	})
	return r.await(a)
}

// usesApp reports whether an actor's work may be done on the app's connections.
func (r *run) usesApp(a *actor) bool { return r.exp.App != nil && !a.direct }

// processOf is where an actor's work is done, or nil if that is this process.
func (r *run) processOf(a *actor) experiment.Process {
	if p := r.lane.AppProcess(); p != nil && r.usesApp(a) {
		return p
	}
	if p := a.process.Load(); p != nil {
		return *p
	}
	return nil
}

// unhold takes a step away from those that an actor has at the gate.
func (r *run) unhold(a *actor, op *gate.Op) {
	if i := slices.Index(a.held, op); i >= 0 {
		a.held = slices.Delete(a.held, i, i+1)
		a.starved = a.starved || time.Since(a.heardAt) > 2*r.exp.Timeouts.Patience
	}
}

// cutOff cuts the connections on which an actor has a step or a transaction, the app's included.
func (r *run) cutOff(a *actor) {
	for c, conn := range r.conns {
		if conn.inTx && conn.user == a {
			c.Cut()
		}
	}
	for _, op := range a.held {
		op.Conn.Cut()
	}
	for _, f := range a.flights {
		f.op.Conn.Cut()
	}
}

// kill ends an actor so that nothing more of it reaches a server. A Go function and an app cannot be
// stopped, so whatever they still send for it is refused.
func (r *run) kill(a *actor) error {
	process := a.process.Load()
	if process != nil {
		(*process).Kill()
	}
	a.struck, a.killed, a.result.Faulted, r.current = history.Kill, true, true, a
	r.lane.Shut(a.source)
	r.cutOff(a)
	a.held, a.flights, a.idle, a.after = nil, nil, false, "killed"
	r.change()
	gone := func() bool { return !a.running }
	if r.usesApp(a) && process == nil {
		if _, err := r.waitUntil(r.exp.Timeouts.Patience, gone); err != nil {
			return err
		}
	}
	a.cancel()
	if ok, err := r.waitUntil(r.exp.Timeouts.Actor, gone); err != nil || !ok {
		return cmp.Or(err, experiment.Timeout("actor", r.exp.Timeouts.Actor, "%s did not return after it was killed", a.Name))
	}
	return r.await(a)
}

// isMistaken reports whether an HTTP status blames the request or the app, unlike the 409 or 429
// of an app that turns a second request away from memory.
func isMistaken(status int) bool {
	return status >= http.StatusBadRequest && status <= http.StatusMethodNotAllowed || status == http.StatusUnsupportedMediaType ||
		status == http.StatusUnprocessableEntity || status >= http.StatusInternalServerError
}

// retire judges an actor that has returned, and restarts it if a fault ended it.
func (r *run) retire(a *actor) error {
	if a.retired {
		return nil
	}
	a.retired = true
	a.cancel()
	restarts, faulted := a.result.Restarts, a.result.Faulted
	a.result = a.last
	a.result.Restarts, a.result.Faulted = restarts, faulted
	steps := r.history.By(a.Name)
	stepped := len(steps) > 0 || r.Mode == Loose && !a.heardAt.IsZero()
	if status := a.result.HTTPStatus; a.killed {
		a.result.Err, a.result.HTTPStatus = errKilled, 0
	} else if !stepped && !a.MayFail && isMistaken(status) {
		a.result.Err = experiment.Break(fmt.Errorf("answered %d before any step, so it tests nothing\ncheck its path and headers, or declare that it may fail", status))
	}
	failure := a.result.Err
	if failure != nil {
		a.result.Error = failure.Error()
	}
	if err := r.lane.Disconnect(r.ctx, a.source); err != nil {
		return err
	}
	// The default check judges what the server refused because of another actor.
	lostRace := r.exp.Check == nil && !r.serial && serial.LostRace(steps)
	switch {
	case experiment.IsBroken(failure):
		a.result.Error, _, _ = strings.Cut(a.result.Error, "\n")
		return fmt.Errorf("%s: %w", a.Name, failure)
	// An ack has no answer, so its sender cannot know that it was lost.
	case a.Restart && a.struck != "" && (failure != nil || a.result.HTTPStatus >= http.StatusInternalServerError || a.Worker || a.struck == history.BeforeAck):
		a.result = history.ActorResult{Restarts: restarts + 1, Faulted: true}
		return r.start(a)
	case failure != nil && a.starved && a.Worker && a.struck == "" && r.IsGuessed():
		return StrayError{fmt.Errorf("%s failed after a step of it had been held for long, as a timeout of its own would make it: %w", a.Name, failure)}
	// An interpreter that lacks its script or a library ends with a status like any other.
	case a.result.ExitStatus != 0 && r.exp.App == nil && !stepped && a.struck == "":
		return fmt.Errorf("%s failed before its first step, which no race can cause: %w", a.Name, failure)
	case failure != nil && a.struck == "" && !a.MayFail && !lostRace && !r.learning:
		return fmt.Errorf("%s failed, and is not declared as an actor that may fail: %w", a.Name, failure)
	}
	return nil
}

// describeHalt says why an actor has no step to take.
func (a *actor) describeHalt() string {
	switch {
	case len(a.flights) > 0:
		return a.flights[0].describeWait()
	case a.idle:
		return a.Name + " waits for a message"
	case len(a.held) > 0:
		return a.Name + " polls and finds nothing to do"
	}
	return a.Name + " has returned"
}
