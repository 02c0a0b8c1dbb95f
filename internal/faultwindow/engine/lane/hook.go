package lane

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A hook is user code that is not scheduled: the set-up, BeforeEach or a check. It goes through
// the proxies as actors do, so that it reaches nothing but the experiment's own.

func (l *Lane) setUp(ctx context.Context) error {
	err := l.hook(ctx, "the set-up", func(ctx context.Context, env experiment.Env) error {
		return l.each(func(b backend.Backend) error { return b.SetUp(ctx, env.URLs[b.Name()]) })
	})
	if err != nil || l.exp.Setup == nil {
		return err
	}
	return l.hook(ctx, "the set-up", l.exp.Setup)
}

func (l *Lane) give(ctx context.Context) error {
	if l.exp.Given == nil {
		return nil
	}
	stored := make(chan map[string]string, 1)
	err := l.hook(ctx, "a given request", func(ctx context.Context, env experiment.Env) error {
		values, err := l.exp.Given(ctx, env)
		stored <- values
		return err
	})
	if err != nil {
		return err
	}
	l.given = <-stored
	return gate.Pause(ctx, 5*l.exp.Timeouts.Quiet) // The app may answer first, and commit afterwards.
}

func (l *Lane) hook(ctx context.Context, what string, f func(context.Context, experiment.Env) error) error {
	env, err := l.hookEnv()
	if err != nil {
		return err
	}
	err = l.exp.Timeouts.Guard(ctx, what, func(ctx context.Context) error { return f(ctx, env) })
	// A refusal explains whatever the hook then failed with.
	if err := cmp.Or(l.endHook(ctx), err); err != nil {
		return fmt.Errorf("%s failed: %w", what, err)
	}
	return nil
}

func (l *Lane) hookEnv() (experiment.Env, error) {
	env, err := l.EnvFor(gate.Hook)
	env.Actor = ""
	return env, err
}

func (l *Lane) endHook(ctx context.Context) error {
	ctx, cancel := experiment.CleanupContext(ctx)
	defer cancel()
	left := func(c *gate.Conn) bool { return c.Source == gate.Hook && c.IsGone() }
	if err := l.each(func(b backend.Backend) error { return cmp.Or(b.EndHook(ctx), b.Doors().Drain(ctx, left)) }); err != nil {
		return err
	}
	return l.Refusal(ctx)
}

// Refusal returns what a backend has refused to do since the last call.
func (l *Lane) Refusal(ctx context.Context) (err error) {
	for _, b := range l.Backends {
		err = cmp.Or(err, b.Refusal(ctx))
	}
	return err
}
