package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A hook is user code that is not scheduled: the set-up, BeforeEach or a check. It goes through
// the proxies as actors do, so that it reaches nothing but the experiment's own.

func (l *Lane) setUp(ctx context.Context) error {
	if l.Broker != nil {
		if err := l.hook(ctx, "declaring the queues", l.declareQueues); err != nil {
			return err
		}
	}
	if l.exp.SetupSQL != "" {
		if err := l.hook(ctx, "the set-up", l.runSetupSQL); err != nil {
			return err
		}
	}
	if l.exp.Setup == nil {
		return nil
	}
	return l.hook(ctx, "the set-up", l.exp.Setup)
}

func (l *Lane) runSetupSQL(ctx context.Context, env experiment.Env) error {
	conn, err := pgx.Connect(ctx, env.PostgresURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, l.exp.SetupSQL); err != nil {
		return err
	}
	if conn.PgConn().TxStatus() != 'I' {
		return errors.New("it leaves a transaction open")
	}
	return nil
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

// endHook leaves a hook's connections to PostgreSQL open, since Go code may keep a pool.
func (l *Lane) endHook(ctx context.Context) error {
	ctx, cancel := experiment.CleanupContext(ctx)
	defer cancel()
	if l.Broker != nil {
		err := l.Broker.Flush(ctx, gate.Hook)
		l.Broker.Shut(gate.Hook)
		if err != nil {
			return err
		}
	}
	for _, doors := range l.Doors {
		if err := doors.Drain(ctx, func(c *gate.Conn) bool { return c.Source == gate.Hook && c.IsGone() }); err != nil {
			return err
		}
	}
	return l.AskFence(ctx)
}

// AskFence returns what the fence has refused since the last call, and ends the lane's turn
// with the server's roles.
func (l *Lane) AskFence(ctx context.Context) error {
	changed, err := l.fence.Roles().Release(ctx)
	l.rolesChanged = l.rolesChanged || changed
	return cmp.Or(l.fence.Refusal(), err)
}
