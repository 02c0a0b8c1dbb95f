package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// app is the running copy of the experiment's App.
type app struct {
	started chan experiment.App
	end     context.CancelFunc
	process atomic.Pointer[experiment.Process]
}

// AppProcess is nil unless the app is a command.
func (l *Lane) AppProcess() experiment.Process {
	if l.app == nil || l.app.process.Load() == nil {
		return nil
	}
	return *l.app.process.Load()
}

func (l *Lane) startApp(ctx context.Context) error {
	if l.exp.App == nil {
		return nil
	}
	env, err := l.EnvFor(gate.Shared)
	if err != nil {
		return err
	}
	// The app outlives the schedule that happened to start it.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	a := &app{started: make(chan experiment.App, 1), end: end}
	l.app, env.Started = a, func(p experiment.Process) { a.process.Store(&p) }
	urls := make(chan string, 1)
	err = l.exp.Timeouts.Guard(ctx, "starting the app", func(ctx context.Context) error {
		defer context.AfterFunc(ctx, end)()
		running, err := l.exp.App(life, env)
		a.started <- running
		urls <- running.URL
		return err
	})
	if err := cmp.Or(l.Refusal(ctx), err); err != nil {
		return fmt.Errorf("starting the app: %w", err)
	}
	l.appURL = <-urls
	return nil
}

func (l *Lane) stopApp(ctx context.Context) (err error) {
	a := l.app
	if a == nil {
		return nil
	}
	l.app = nil
	select {
	case running := <-a.started:
		if running.Stop != nil {
			err = l.exp.Timeouts.Guard(ctx, "stopping the app", func(context.Context) error { running.Stop(); return nil })
		}
	default:
	}
	a.end()
	return errors.Join(err, l.Disconnect(ctx, gate.Shared))
}
