package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// Timeouts bound each layer of waiting. Zero means the default, moved as far as it takes to keep
// Barrier < Lock < Statement < Actor < Run.
type Timeouts struct {
	Barrier   time.Duration // a script waits for an actor's own lock_timeout
	Lock      time.Duration // a step waits for a lock that no actor can release
	Statement time.Duration // the server works on one step
	Actor     time.Duration // an actor neither takes a step nor returns
	Run       time.Duration // one schedule, the set-up, or the check
	Quiet     time.Duration // of silence, before a consumer or listener counts as waiting
	Patience  time.Duration // the long wait that checks such a guess
}

const (
	defaultQuiet    = 20 * time.Millisecond
	defaultPatience = 2 * time.Second
	cleanupLimit    = 20 * time.Second // for each part of a clean-up
)

// ReturnLimit is how long user code has to return once its context has ended.
const ReturnLimit = 10 * time.Second

// Layered fills in the defaults.
func (t Timeouts) Layered() (Timeouts, error) {
	layers := []*time.Duration{&t.Barrier, &t.Lock, &t.Statement, &t.Actor, &t.Run}
	defaults := []time.Duration{5 * time.Second, 10 * time.Second, 20 * time.Second, 30 * time.Second, 2 * time.Minute}
	var below time.Duration
	for i, layer := range layers {
		if *layer == 0 {
			*layer = max(defaults[i], below*3/2)
			for j, above := range layers[i+1:] {
				if *above > 0 && *layer >= *above {
					*layer = below + (*above-below)/time.Duration(j+2)
					break
				}
			}
		}
		if *layer <= below || min(t.Quiet, t.Patience) < 0 {
			return t, errors.New("timeouts must be positive, and grow in the order barrier, lock, statement, actor, run")
		}
		below = *layer
	}
	t.Quiet = cmp.Or(t.Quiet, defaultQuiet)
	t.Patience = cmp.Or(t.Patience, max(min(defaultPatience, t.Actor/4), t.Quiet))
	return t, nil
}

// Timeout is the error of a layer whose time has run out.
func Timeout(layer string, limit time.Duration, format string, args ...any) error {
	return fmt.Errorf("%s timeout (%s): %s", layer, limit.Round(time.Millisecond), fmt.Sprintf(format, args...))
}

// Shield calls user code and then done, also after a panic or runtime.Goexit.
func Shield(f func() error, done func(error)) {
	err := Break(errors.New("its goroutine was ended, as t.Fatal does; return an error instead"))
	defer func() {
		if v := recover(); v != nil {
			err = Break(fmt.Errorf("panic: %v\n\n%s", v, debug.Stack()))
		}
		done(err)
	}()
	err = f()
}

// Guard runs user code under the run timeout, and ends its context afterwards.
func (t Timeouts) Guard(ctx context.Context, what string, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, t.Run, Timeout("run", t.Run, "%s did not return", what))
	defer cancel()
	done := make(chan error, 1)
	go Shield(func() error { return f(ctx) }, func(err error) { done <- err })
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(min(t.Actor, ReturnLimit)):
		}
	}
	return Break(context.Cause(ctx))
}

// CleanupContext outlives ctx, for a bounded time.
func CleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(context.WithoutCancel(ctx), cleanupLimit, fmt.Errorf("the clean-up took over %s", cleanupLimit))
}
