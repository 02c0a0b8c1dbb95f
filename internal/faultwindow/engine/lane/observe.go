package lane

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/snapshot"
)

// A view answers a check over one connection, and notes the queues that it is asked about.
type view struct {
	lane   *Lane
	conn   *pgx.Conn
	queues gate.Footprint
}

func (v view) Rows(ctx context.Context, query string, args ...any) ([][]string, error) {
	limit := v.lane.exp.Timeouts.Statement
	ctx, cancel := context.WithTimeoutCause(ctx, limit, experiment.Timeout("statement", limit, "the observer got no answer"))
	defer cancel()
	// This mode caches nothing that an actor's DDL could make stale, and asks for text.
	rows, _ := v.conn.Query(ctx, v.lane.fence.Vet(ctx, query), append([]any{pgx.QueryExecModeExec}, args...)...) // CollectRows returns the error
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]string, error) { return snapshot.Texts(row.RawValues()), nil })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return all, err
}

func (v view) Messages(ctx context.Context, queue string) ([]history.Message, error) {
	if v.lane.Broker == nil {
		return nil, fmt.Errorf("there is no queue %s: the experiment does not use AMQP", queue)
	}
	v.queues["queue "+queue] = false
	return v.lane.Broker.Messages(ctx, queue)
}

// Observe runs a check. Its refusal comes back as an experiment.Violation.
func (l *Lane) Observe(ctx context.Context, s history.Schedule, check experiment.Check) error {
	return l.observe(ctx, s, check, view{l, l.observer, gate.Footprint{}})
}

func (l *Lane) observe(ctx context.Context, s history.Schedule, check experiment.Check, through view) error {
	env, err := l.hookEnv()
	if err != nil {
		return err
	}
	o := &experiment.Observer{Env: env, History: s.History, Actors: s.Actors, Servers: through}
	l.Postgres.Observe(true)
	defer l.Postgres.Observe(false)
	err = l.exp.Timeouts.Guard(ctx, "the check", func(ctx context.Context) error {
		if l.Broker != nil {
			// What the actors left unacknowledged is back in its queue before anyone looks.
			if err := l.Broker.Settle(ctx); err != nil {
				return experiment.Break(err)
			}
			defer l.Broker.Recount()
		}
		restore := snapshot.LiftPolicies(ctx, l.observer)
		defer func() { o.Fail(restore(ctx)) }()
		return check(ctx, o)
	})
	o.Fail(l.endHook(ctx))
	if o.Failure() == nil && !through.conn.IsClosed() && through.conn.PgConn().TxStatus() != 'I' {
		o.Fail(errors.New("it left a transaction open"))
	}
	switch {
	case o.Failure() != nil:
		return fmt.Errorf("the check could not run: %w", o.Failure())
	case experiment.IsBroken(err):
		return fmt.Errorf("the check could not run: %w", err)
	case err != nil:
		return experiment.Violation{Reason: err}
	}
	return nil
}

// Survey runs a check only to learn what it looks at.
func (l *Lane) Survey(ctx context.Context, s history.Schedule, check experiment.Check) (gate.Footprint, error) {
	env, err := l.hookEnv()
	if err != nil {
		return nil, err
	}
	through := view{lane: l, queues: gate.Footprint{}}
	touched := l.Postgres.Survey(func() {
		if through.conn, err = pgx.Connect(ctx, env.PostgresURL); err == nil {
			_ = l.observe(ctx, s, check, through) // a real schedule will show what is wrong with it
			err = through.conn.Close(ctx)
		}
	})
	touched.Add(through.queues)
	return touched, err
}

// Dump returns every table, and each queue as a table named "queue NAME".
func (l *Lane) Dump(ctx context.Context) (tables []snapshot.Table, err error) {
	err = l.Observe(ctx, history.Schedule{}, func(ctx context.Context, o *experiment.Observer) error {
		all, err := snapshot.Dump(ctx, l.observer)
		o.Fail(err)
		if tables = all; l.Broker == nil {
			return nil
		}
		for _, queue := range l.Broker.Queues() {
			messages, err := o.Messages(ctx, queue)
			o.Fail(err)
			t := snapshot.Table{Name: "queue " + queue, Columns: []string{"id", "body"}}
			for _, m := range messages {
				t.Rows = append(t.Rows, []string{m.ID, m.Body})
			}
			tables = append(tables, t)
		}
		return nil
	})
	return tables, err
}

// Glance returns the tables while actors are at work. It fails if one of them is locked.
func (l *Lane) Glance(ctx context.Context) (tables []snapshot.Table, err error) {
	err = pgx.BeginFunc(ctx, l.observer, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL lock_timeout = '20ms'"); err != nil {
			return err
		}
		tables, err = snapshot.Dump(ctx, tx.Conn())
		return err
	})
	return tables, err
}
