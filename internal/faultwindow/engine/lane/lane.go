// Package lane keeps the servers for an experiment. A lane is a backend of each kind and the app, on
// which schedules run one after another.
package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A Lane is built by its first Prepare. Its methods are for one goroutine at a time.
type Lane struct {
	Gate     gate.Gate
	Backends []backend.Backend
	Database backend.Database // one of them
	Broker   backend.Broker   // one of them, or nil
	// Pinned makes Prepare fail where it would start again from the set-up.
	Pinned bool

	exp    *experiment.Experiment
	stress bool

	built  bool
	app    *app // nil unless one is running
	appURL string
	given  map[string]string
	notes  []string
}

// New returns a lane that has touched no server yet.
func New(exp *experiment.Experiment, stress bool) *Lane { return &Lane{exp: exp, stress: stress} }

// Notes says what the lane could not do, or only slowly.
func (l *Lane) Notes() []string { return slices.Clone(l.notes) }

func (l *Lane) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(l.notes, note) {
		l.notes = append(l.notes, note)
	}
}

// Prepare brings the lane to the state that every schedule starts from.
func (l *Lane) Prepare(ctx context.Context, thorough bool) error {
	var err error
	if l.built {
		err = l.restore(ctx, thorough)
	}
	inexact := errors.Is(err, backend.ErrInexact) && !l.Pinned
	if inexact {
		l.note("the set-up had to run again after a schedule, since %v", err)
	}
	if inexact || !l.built {
		if err = l.Close(ctx); err == nil {
			err = l.build(ctx)
		}
	}
	if err == nil && l.app == nil {
		err = l.startApp(ctx)
	}
	if err != nil || l.exp.BeforeEach == nil {
		return err
	}
	return l.hook(ctx, "BeforeEach", l.exp.BeforeEach)
}

func (l *Lane) restore(ctx context.Context, thorough bool) error {
	if l.exp.RestartApp {
		if err := l.stopApp(ctx); err != nil {
			return err
		}
	}
	limit := l.exp.Timeouts.Statement
	ctx, cancel := context.WithTimeoutCause(ctx, limit, experiment.Timeout("statement", limit, "the reset did not finish; is a transaction left open?"))
	defer cancel()
	err := l.each(func(b backend.Backend) error { return b.Restore(ctx, thorough) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// build makes everything anew. What it made before an error is left for close.
func (l *Lane) build(ctx context.Context) error {
	limit := l.exp.Timeouts.Run
	bounded, cancel := context.WithTimeoutCause(ctx, limit, experiment.Timeout("run", limit, "the set-up did not finish"))
	defer cancel()
	if err := l.open(bounded); err != nil {
		return cmp.Or(context.Cause(bounded), err)
	}
	if err := l.setUp(bounded); err != nil {
		return err
	}
	if err := l.startApp(ctx); err != nil {
		return err
	}
	if err := l.give(ctx); err != nil {
		return err
	}
	if err := l.each(func(b backend.Backend) error { return b.Mark(bounded) }); err != nil {
		return cmp.Or(context.Cause(bounded), fmt.Errorf("remembering the state after the set-up: %w", err))
	}
	l.built = true
	return nil
}

func (l *Lane) open(ctx context.Context) error {
	for _, config := range l.exp.Backends {
		b, err := config.Open(ctx, backend.Lane{Gate: &l.Gate, Stress: l.stress, SkipsTime: l.exp.Passes > 0, Note: l.note})
		if err != nil {
			return err
		}
		l.Backends = append(l.Backends, b)
		switch b := b.(type) {
		case backend.Database:
			l.Database = b
		case backend.Broker:
			l.Broker = b
		}
	}
	return nil
}

// each stops at the first error.
func (l *Lane) each(f func(backend.Backend) error) error {
	for _, b := range l.Backends {
		if err := f(b); err != nil {
			return err
		}
	}
	return nil
}

// EnvFor admits a source to the backends.
func (l *Lane) EnvFor(source string) (experiment.Env, error) {
	env := experiment.Env{Actor: source, AppURL: l.appURL, Given: l.given, URLs: map[string]string{}}
	return env, l.each(func(b backend.Backend) (err error) {
		env.URLs[b.Name()], err = b.URL(source)
		return err
	})
}

// Shut cuts the connections of a source, and refuses new ones.
func (l *Lane) Shut(source string) {
	for _, b := range l.Backends {
		b.Doors().Shut(source)
	}
}

// Disconnect cuts a source off, and waits until the servers have let go of what it held.
func (l *Lane) Disconnect(ctx context.Context, source string) error {
	l.Shut(source)
	return l.Drain(ctx)
}

// Drain waits until the servers have let go of every connection that has ended.
func (l *Lane) Drain(ctx context.Context) error {
	return l.each(func(b backend.Backend) error { return b.Doors().Drain(ctx, (*gate.Conn).IsGone) })
}

// Flush returns once all that a source has sent without waiting is done, or is at the gate.
func (l *Lane) Flush(ctx context.Context, source string) error {
	return l.each(func(b backend.Backend) error { return b.Flush(ctx, source) })
}

// HadTraffic reports whether a source has had traffic other than steps since the last call.
func (l *Lane) HadTraffic(source string) (had bool) {
	for _, b := range l.Backends {
		had = b.Doors().HadTraffic(source) || had
	}
	return had
}

// Unreachable returns an error if a server has stopped, which explains whatever else went wrong.
// A violation has only to be cleared of that suspicion, which takes no new connection.
func (l *Lane) Unreachable(ctx context.Context, violated bool) error {
	if !l.built || ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.exp.Timeouts.Statement)
	defer cancel()
	return l.each(func(b backend.Backend) error { return b.Ping(ctx, violated) })
}

// Close removes all that build made.
func (l *Lane) Close(ctx context.Context) error {
	undo := []func(context.Context) error{l.stopApp}
	for _, b := range slices.Backward(l.Backends) {
		undo = append(undo, b.Close)
	}
	var errs []error
	for _, f := range undo {
		ctx, cancel := experiment.CleanupContext(ctx)
		errs = append(errs, f(ctx))
		cancel()
	}
	l.Backends, l.Database, l.Broker, l.built, l.appURL = nil, nil, nil, false, ""
	return errors.Join(errs...)
}
