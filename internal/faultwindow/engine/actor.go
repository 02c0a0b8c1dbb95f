package engine

import (
	"context"
	"fmt"
	"net/http"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// appConsumer is the column of an app's own consumers, whose work no request set going.
const appConsumer = "(app)"

// An actor is an Actor in one run.
type actor struct {
	Actor
	index  int
	source string

	cancel   context.CancelFunc
	returned chan history.ActorResult
	running  bool
	retired  bool                // it has returned, and its result has been judged
	last     history.ActorResult // of the latest attempt
	result   history.ActorResult
	struck   history.Fault // the latest fault of this attempt

	held      []*gate.Op
	flight    *flight
	idle      bool // it waits for a message or a notification
	listening bool
	polls     map[string]*poll // by statement, since the last change
}

// An actorSet has a bit for each actor.
type actorSet uint32

func (s actorSet) has(index int) bool { return s&(1<<index) != 0 }

// exit is the event of an actor that has returned.
type exit struct {
	actor  *actor
	result history.ActorResult
}

// start sets an actor going, and waits for its first step.
func (r *run) start(a *actor) error {
	env, err := r.envFor(a.source)
	if err != nil {
		return err
	}
	env.Attempt = a.result.Restarts
	ctx, cancel := context.WithCancel(r.ctx)
	returned := make(chan history.ActorResult, 1)
	a.cancel, a.returned, a.running, a.retired = cancel, returned, true, false
	a.struck, a.listening, a.polls = "", false, nil
	r.current = a
	var result history.ActorResult
	go shield(func() error {
		result = a.Run(ctx, env)
		return result.Err
	}, func(err error) {
		result.Err = err
		returned <- result
		r.inbox.Post(exit{a, result})
	})
	return r.awaitActor(a)
}

// awaitActor waits until an actor that was set going has stopped again.
func (r *run) awaitActor(a *actor) error {
	began := time.Now()
	var silence time.Duration
	for {
		if err := r.catchUp(a); err != nil {
			return err
		}
		over := !a.running && a.source != gate.Shared
		// need is the silence after which to stop waiting; 0 means that silence proves nothing.
		var need time.Duration
		switch {
		case len(a.held) > 0 && a.held[0].Async && a.held[0].Conn.Source == gate.Shared && !over && !slices.ContainsFunc(a.held, isSQL):
			need = r.quiet // the app goes on, and its next step must not be taken for another actor's
		case len(a.held) > 0 || a.flight != nil:
			return nil
		case over && r.inTransaction(a, gate.Shared):
			need = 50 * r.quiet // an app may answer first and commit afterwards
		case over:
			return r.retire(a)
		case !r.inTransaction(a, a.source):
			need = r.silenceOfWaiting(a)
		}
		switch limit := r.exp.Timeouts.Actor; {
		case need > 0 && silence >= min(need, r.exp.Timeouts.Lock) && over:
			return r.retire(a)
		case need > 0 && silence >= min(need, r.exp.Timeouts.Lock):
			a.idle = len(a.held) == 0
			return nil
		case time.Since(began) >= limit:
			return r.silent(a)
		case need > 0:
			silence = r.listen(a, silence)
		default:
			r.wait(limit - time.Since(began))
		}
	}
}

// catchUp collects events, with any publish or ack that an actor sent before its latest one.
func (r *run) catchUp(a *actor) error {
	if err := r.collect(); err != nil || r.broker == nil || len(a.held) == 0 && a.running {
		return err
	}
	for _, source := range []string{a.source, gate.Shared} {
		if err := r.broker.Flush(r.ctx, source); err != nil {
			return err
		}
	}
	return r.collect()
}

// silenceOfWaiting is how long an actor must be silent to be waiting for a message, or 0 if it has
// nothing to wait for.
func (r *run) silenceOfWaiting(a *actor) time.Duration {
	var subscribed, owing bool
	if r.broker != nil {
		subscribed, owing = r.broker.Consuming(a.source)
	}
	switch {
	case subscribed && owing:
		// Most likely it is at work. But it may be gathering a batch, or never acknowledge.
		if _, more := r.broker.NextDelivery(a.source); more {
			return 15 * r.quiet
		}
		return 100 * r.quiet
	case subscribed || a.listening || a.source == gate.Shared:
		return r.quiet
	}
	return 0
}

// listen waits a moment, and returns how long an actor has been silent. Time counts by ticks, and
// for less while other goroutines want to run, so a starved actor is not taken for a waiting one.
func (r *run) listen(a *actor, silence time.Duration) time.Duration {
	tick := max(r.quiet/20, time.Millisecond)
	timedOut := r.wait(tick)
	for _, doors := range r.doors {
		if doors.HadTraffic(a.source) {
			return 0
		}
	}
	if !timedOut {
		return silence
	}
	runnable := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(runnable)
	if runnable[0].Value.Uint64() > 0 {
		tick /= 4
	}
	return silence + tick
}

// waitQuiet waits until an actor that may still be running has been silent for a while, or has stopped.
func (r *run) waitQuiet(a *actor) error {
	for silence := time.Duration(0); silence < r.quiet && (a.running || a.source == gate.Shared) && !slices.ContainsFunc(a.held, isSQL); {
		silence = r.listen(a, silence)
		if err := r.collect(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) inTransaction(a *actor, source string) bool {
	for conn, open := range r.inTx {
		if open && r.users[conn] == a && conn.Source == source && !conn.IsGone() {
			return true
		}
	}
	return false
}

func (r *run) silent(a *actor) error {
	err := timeout("actor", r.exp.Timeouts.Actor, "%s neither took a step nor returned", a.Name)
	if others := r.whereabouts(a); others != "" {
		err = fmt.Errorf("%w; %s, so it may be waiting for a mutex or a pooled connection that another actor holds", err, others)
	}
	return err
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
	stepped := len(r.history.By(a.Name)) > 0
	if status := a.result.HTTPStatus; !stepped && !a.MayFail && isMistaken(status) {
		a.result.Err = Break(fmt.Errorf("answered %d before any step, so it tests nothing\ncheck its path and headers, or declare that it may fail", status))
	}
	failure := a.result.Err
	if failure != nil {
		a.result.Error = failure.Error()
	}
	if err := r.disconnect(r.ctx, a.source); err != nil {
		return err
	}
	switch {
	case isBroken(failure):
		a.result.Error = firstLine(a.result.Error)
		return fmt.Errorf("%s: %w", a.Name, failure)
	// An ack has no answer, so its sender cannot know that it was lost.
	case a.Restart && a.struck != "" && (failure != nil || a.Worker || a.struck == history.BeforeAck):
		a.result = history.ActorResult{Restarts: restarts + 1, Faulted: true}
		return r.start(a)
	// An interpreter that lacks its script or a library ends with a status like any other.
	case a.result.ExitStatus != 0 && r.exp.App == nil && !stepped:
		return fmt.Errorf("%s failed before its first step, which no race can cause: %w", a.Name, failure)
	case failure != nil && a.struck == "" && !a.MayFail:
		return fmt.Errorf("%s failed, and is not declared as an actor that may fail: %w", a.Name, failure)
	}
	return nil
}
