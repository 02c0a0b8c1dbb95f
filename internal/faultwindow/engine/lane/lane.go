// Package lane keeps the servers for an experiment. A lane is a database, a virtual host, their
// proxies and the app, on which schedules run one after another.
package lane

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/amqpproxy"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/fence"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/pgproxy"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/faultwindow/snapshot"
)

// A Lane is built by its first Prepare. Its methods are for one goroutine at a time.
type Lane struct {
	Gate     gate.Gate
	Postgres *pgproxy.Proxy
	Broker   *amqpproxy.Proxy // nil without AMQP
	Doors    []*gate.Doors

	exp    *experiment.Experiment
	stress bool

	direct   experiment.Env // leads straight to the servers, so no user code gets it
	fence    *fence.Fence
	observer *pgx.Conn
	snapshot *snapshot.Snapshot // nil until the lane is built
	app      *app               // nil unless one is running
	// rolesChanged is set once roles are not as the snapshot found them.
	rolesChanged bool
	undo         []func(context.Context) error
	notes        []string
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
	if l.snapshot != nil {
		err = l.restore(ctx, thorough)
	}
	inexact := errors.Is(err, snapshot.ErrInexact) || errors.Is(err, amqpproxy.ErrInexact)
	if inexact {
		l.note("the set-up had to run again after a schedule, since %v", err)
	}
	if inexact || l.snapshot == nil {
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
	if l.rolesChanged {
		return fmt.Errorf("%w: roles were changed", snapshot.ErrInexact)
	}
	if l.exp.RestartApp {
		if err := l.stopApp(ctx); err != nil {
			return err
		}
	}
	limit := l.exp.Timeouts.Statement
	ctx, cancel := context.WithTimeoutCause(ctx, limit, experiment.Timeout("statement", limit, "the reset did not finish; is a transaction left open?"))
	defer cancel()
	err := l.snapshot.Restore(ctx, thorough)
	if err == nil && l.Broker != nil {
		err = l.Broker.Restore(ctx)
	}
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
	l.undo = append(l.undo, l.stopApp)
	if err := l.startApp(ctx); err != nil {
		return err
	}
	if err := l.mark(bounded); err != nil {
		return explain("remembering the state after the set-up", err)
	}
	return nil
}

func (l *Lane) buildDatabase(ctx context.Context) error {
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
	pg, err := pgproxy.Start(ctx, db.URL, &l.Gate, pgproxy.Options{
		Fence: l.fence, Unscheduled: l.exp.Unscheduled, HoldEverything: l.exp.HoldEverything, OwnCommitTiming: l.stress,
	})
	if err != nil {
		return err
	}
	l.Postgres, l.Doors = pg, append(l.Doors, pg.Doors)
	l.undo = append(l.undo, func(context.Context) error { return pg.Close() })
	return nil
}

func (l *Lane) buildVirtualHost(ctx context.Context) error {
	server, err := servers.SharedRabbitMQ(ctx)
	if err != nil {
		return err
	}
	vhost, err := server.CreateVirtualHost(ctx)
	if err != nil {
		return err
	}
	l.direct.AMQPURL, l.undo = vhost.URL, append(l.undo, vhost.Drop)
	broker, err := amqpproxy.Start(ctx, vhost.URL, &l.Gate)
	if err != nil {
		return err
	}
	l.Broker, l.Doors = broker, append(l.Doors, broker.Doors)
	l.undo = append(l.undo, func(context.Context) error { return broker.Close() })
	return nil
}

func (l *Lane) connectObserver(ctx context.Context) (err error) {
	l.observer, err = l.ownConnection(ctx)
	return err
}

// ownConnection sees every row of a table, or gets an error that says why not.
func (l *Lane) ownConnection(ctx context.Context) (*pgx.Conn, error) {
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

func (l *Lane) mark(ctx context.Context) error {
	if l.Broker != nil {
		if err := errors.Join(l.Broker.Flush(ctx, gate.Shared), l.Broker.Mark(ctx)); err != nil {
			return err
		}
	}
	conn, err := l.ownConnection(ctx)
	if err != nil {
		return err
	}
	l.rolesChanged = false
	l.snapshot, err = snapshot.Take(ctx, conn)
	return errors.Join(err, l.Postgres.Inspect(ctx))
}

// EnvFor admits a source to the proxies.
func (l *Lane) EnvFor(source string) (env experiment.Env, err error) {
	env.Actor, env.AppURL = source, l.direct.AppURL
	env.PostgresURL, err = l.Postgres.URL(source)
	if err == nil && l.Broker != nil {
		env.AMQPURL, err = l.Broker.URL(source)
	}
	return env, err
}

// Disconnect cuts a source off, and waits until the servers have let go of what it held.
func (l *Lane) Disconnect(ctx context.Context, source string) error {
	for _, doors := range l.Doors {
		doors.Shut(source)
	}
	return l.Drain(ctx)
}

func (l *Lane) Drain(ctx context.Context) error {
	for _, doors := range l.Doors {
		if err := doors.Drain(ctx, (*gate.Conn).IsGone); err != nil {
			return err
		}
	}
	return nil
}

// Unreachable returns an error if a server has stopped, which explains whatever else went wrong.
// A violation has only to be cleared of that suspicion, which takes no new connection.
func (l *Lane) Unreachable(ctx context.Context, violated bool) error {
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
	if l.Broker != nil {
		if err := l.Broker.Ping(ctx); err != nil {
			return fmt.Errorf("RabbitMQ is unreachable: %w", err)
		}
	}
	return nil
}

// Close removes all that build made.
func (l *Lane) Close(ctx context.Context) error {
	var errs []error
	for i := len(l.undo) - 1; i >= 0; i-- {
		ctx, cancel := experiment.CleanupContext(ctx)
		errs = append(errs, l.undo[i](ctx))
		cancel()
	}
	l.direct, l.Postgres, l.Broker, l.Doors, l.observer, l.snapshot, l.undo = experiment.Env{}, nil, nil, nil, nil, nil, nil
	return errors.Join(errs...)
}
