package lane

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Observe runs a check. Its refusal comes back as an experiment.ViolationError.
func (l *Lane) Observe(ctx context.Context, s history.Schedule, check experiment.Check) error {
	_, err := l.observe(ctx, s, check, false)
	return err
}

// Survey runs a check only to learn what it looks at. A real schedule will show what is wrong with it.
func (l *Lane) Survey(ctx context.Context, s history.Schedule, check experiment.Check) gate.Footprint {
	read, _ := l.observe(ctx, s, check, true)
	return read
}

func (l *Lane) observe(ctx context.Context, s history.Schedule, check experiment.Check, survey bool) (gate.Footprint, error) {
	env, err := l.hookEnv()
	o := &experiment.Observer{Env: env, History: s.History, Actors: s.Actors, Views: map[string]backend.View{}, Limit: l.exp.Timeouts.Statement}
	bounded, cancel := context.WithTimeoutCause(ctx, l.exp.Timeouts.Run, experiment.Timeout("run", l.exp.Timeouts.Run, "the check did not return"))
	defer cancel()
	o.Fail(cmp.Or(err, l.each(func(b backend.Backend) error {
		view, err := b.Look(bounded, survey)
		if err == nil {
			o.Views[b.Name()] = view
		}
		return err
	})))
	if o.Failure() == nil {
		err = l.exp.Timeouts.Guard(ctx, "the check", func(ctx context.Context) error { return check(ctx, o) })
	}
	o.Fail(l.endHook(ctx))
	read := gate.Footprint{}
	for _, view := range o.Views {
		seen, err := view.Close(bounded)
		read.Add(seen)
		o.Fail(err)
	}
	switch {
	case o.Failure() != nil:
		return read, fmt.Errorf("the check could not run: %w", o.Failure())
	case experiment.IsBroken(err):
		return read, fmt.Errorf("the check could not run: %w", err)
	case err != nil:
		return read, experiment.ViolationError{Reason: err}
	}
	return read, nil
}

// Dump returns the state of every backend.
func (l *Lane) Dump(ctx context.Context) (all []backend.Table, err error) {
	err = l.Observe(ctx, history.Schedule{}, func(ctx context.Context, o *experiment.Observer) error {
		for _, view := range o.Views {
			tables, err := view.Dump(ctx)
			all = append(all, tables...)
			o.Fail(err)
		}
		return nil
	})
	return all, err
}
