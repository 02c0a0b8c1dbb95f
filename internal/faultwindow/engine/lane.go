package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/amqpproxy"
	"github.com/tocsin/tocsin/internal/faultwindow/fence"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/pgproxy"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/faultwindow/snapshot"
)

// A lane is a database, a virtual host and their proxies, on which schedules run one after another.
type lane struct {
	exp    *Experiment
	stress bool
	quiet  time.Duration
	serial serialOrders

	gate     gate.Gate
	direct   Env // leads straight to the servers, so no user code gets it
	fence    *fence.Fence
	pg       *pgproxy.Proxy
	broker   *amqpproxy.Proxy // nil without AMQP
	doors    []*gate.Doors
	observer *pgx.Conn
	snapshot *snapshot.Snapshot // nil until the lane is built
	// rolesChanged is set once roles are not as the snapshot found them.
	rolesChanged bool
	undo         []func(context.Context) error
}

// prepare brings the lane to the state that every schedule starts from.
func (l *lane) prepare(ctx context.Context, thorough bool) error {
	err := snapshot.ErrInexact
	if l.snapshot != nil && !l.rolesChanged {
		err = l.restore(ctx, thorough)
	}
	if errors.Is(err, snapshot.ErrInexact) || errors.Is(err, amqpproxy.ErrInexact) {
		err = l.close(ctx)
		if err == nil {
			err = l.build(ctx)
		}
	}
	if err != nil || l.exp.BeforeEach == nil {
		return err
	}
	return l.hook(ctx, "BeforeEach", l.exp.BeforeEach)
}

func (l *lane) restore(ctx context.Context, thorough bool) error {
	limit := l.exp.Timeouts.Statement
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeout("statement", limit, "the reset did not finish; is a transaction left open?"))
	defer cancel()
	err := l.snapshot.Restore(ctx, thorough)
	if err == nil && l.broker != nil {
		err = l.broker.Restore(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// build makes everything anew. What it made before an error is left for close.
func (l *lane) build(ctx context.Context) error {
	limit := l.exp.Timeouts.Run
	bounded, cancel := context.WithTimeoutCause(ctx, limit, timeout("run", limit, "the set-up did not finish"))
	defer cancel()
	explain := func(what string, err error) error {
		if bounded.Err() != nil {
			return context.Cause(bounded)
		}
		return fmt.Errorf("%s: %w", what, err)
	}
	if err := l.buildDatabase(bounded); err != nil {
		return explain("PostgreSQL is unreachable or refuses", err)
	}
	if l.exp.AMQP {
		if err := l.buildVirtualHost(bounded); err != nil {
			return explain("RabbitMQ is unreachable or refuses", err)
		}
	}
	if err := l.setUp(bounded); err != nil {
		return err
	}
	if err := l.connectObserver(bounded); err != nil {
		return explain("PostgreSQL is unreachable or refuses", err)
	}
	err := l.startApp(ctx)
	if err := cmp.Or(l.askFence(ctx), err); err != nil {
		return fmt.Errorf("starting the app: %w", err)
	}
	if err := l.mark(bounded); err != nil {
		return explain("remembering the state after the set-up", err)
	}
	return nil
}

func (l *lane) buildDatabase(ctx context.Context) error {
	server, err := servers.SharedPostgres(ctx)
	if err != nil {
		return err
	}
	db, err := server.CreateDatabase(ctx)
	if err != nil {
		return err
	}
	l.direct.PostgresURL, l.fence = db.URL, fence.New(db.Name, db.Roles())
	l.undo = append(l.undo, db.Drop, func(ctx context.Context) error {
		_, err := l.fence.Roles().Release(ctx)
		return err
	})
	pg, err := pgproxy.Start(ctx, db.URL, &l.gate, pgproxy.Options{
		Fence: l.fence, Unscheduled: l.exp.Unscheduled, HoldEverything: l.exp.HoldEverything, OwnCommitTiming: l.stress,
	})
	if err != nil {
		return err
	}
	l.pg, l.doors = pg, append(l.doors, pg.Doors)
	l.undo = append(l.undo, func(context.Context) error { return pg.Close() })
	return nil
}

func (l *lane) buildVirtualHost(ctx context.Context) error {
	server, err := servers.SharedRabbitMQ(ctx)
	if err != nil {
		return err
	}
	vhost, err := server.CreateVirtualHost(ctx)
	if err != nil {
		return err
	}
	l.direct.AMQPURL, l.undo = vhost.URL, append(l.undo, vhost.Drop)
	broker, err := amqpproxy.Start(ctx, vhost.URL, &l.gate)
	if err != nil {
		return err
	}
	l.broker, l.doors = broker, append(l.doors, broker.Doors)
	l.undo = append(l.undo, func(context.Context) error { return broker.Close() })
	return broker.Seed(ctx, l.exp.Queues)
}

func (l *lane) connectObserver(ctx context.Context) (err error) {
	l.observer, err = l.ownConnection(ctx)
	return err
}

// ownConnection sees every row of a table, or gets an error that says why not.
func (l *lane) ownConnection(ctx context.Context) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(l.direct.PostgresURL)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["row_security"] = "off"
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		l.undo = append(l.undo, func(ctx context.Context) error {
			_ = conn.Close(ctx) // fails only if the server has gone already
			return nil
		})
	}
	return conn, err
}

func (l *lane) startApp(ctx context.Context) error {
	if l.exp.App == nil {
		return nil
	}
	env, err := l.envFor(gate.Shared)
	if err != nil {
		return err
	}
	// The app outlives the schedule that happened to start it.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	started := make(chan App, 1)
	l.undo = append(l.undo, func(ctx context.Context) error {
		defer end()
		select {
		case app := <-started:
			if app.Stop != nil {
				return l.exp.Timeouts.guard(ctx, "stopping the app", func(context.Context) error { app.Stop(); return nil })
			}
		default:
		}
		return nil
	})
	urls := make(chan string, 1)
	err = l.exp.Timeouts.guard(ctx, "starting the app", func(ctx context.Context) error {
		defer context.AfterFunc(ctx, end)()
		app, err := l.exp.App(life, env)
		started <- app
		urls <- app.URL
		return err
	})
	if err == nil {
		l.direct.AppURL = <-urls
	}
	return err
}

func (l *lane) mark(ctx context.Context) error {
	if l.broker != nil {
		if err := errors.Join(l.broker.Flush(ctx, gate.Shared), l.broker.Mark(ctx)); err != nil {
			return err
		}
	}
	conn, err := l.ownConnection(ctx)
	if err != nil {
		return err
	}
	l.rolesChanged = false
	l.snapshot, err = snapshot.Take(ctx, conn)
	return errors.Join(err, l.pg.InspectFunctions(ctx))
}

// envFor admits a source to the proxies.
func (l *lane) envFor(source string) (env Env, err error) {
	env.Actor, env.AppURL = source, l.direct.AppURL
	env.PostgresURL, err = l.pg.URL(source)
	if err == nil && l.broker != nil {
		env.AMQPURL, err = l.broker.URL(source)
	}
	return env, err
}

// disconnect cuts a source off, and waits until the servers have let go of what it held.
func (l *lane) disconnect(ctx context.Context, source string) error {
	for _, doors := range l.doors {
		doors.Shut(source)
	}
	return l.drain(ctx)
}

func (l *lane) drain(ctx context.Context) error {
	for _, doors := range l.doors {
		if err := doors.Drain(ctx, (*gate.Conn).IsGone); err != nil {
			return err
		}
	}
	return nil
}

// unreachable returns an error if a server has stopped, which explains whatever else went wrong.
// A violation has only to be cleared of that suspicion, which takes no new connection.
func (l *lane) unreachable(ctx context.Context, violated bool) error {
	if l.snapshot == nil || ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.exp.Timeouts.Statement)
	defer cancel()
	if !violated || l.observer.Ping(ctx) != nil {
		conn, err := pgx.Connect(ctx, l.direct.PostgresURL)
		if err != nil {
			return fmt.Errorf("PostgreSQL is unreachable: %w", err)
		}
		_ = conn.Close(ctx) // it has answered
	}
	if l.broker != nil {
		if err := l.broker.Ping(ctx); err != nil {
			return fmt.Errorf("RabbitMQ is unreachable: %w", err)
		}
	}
	return nil
}

// close removes all that build made.
func (l *lane) close(ctx context.Context) error {
	var errs []error
	for i := len(l.undo) - 1; i >= 0; i-- {
		ctx, cancel := cleanupContext(ctx)
		errs = append(errs, l.undo[i](ctx))
		cancel()
	}
	l.direct, l.pg, l.broker, l.doors, l.observer, l.snapshot, l.undo = Env{}, nil, nil, nil, nil, nil, nil
	return errors.Join(errs...)
}
