package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/snapshot"
)

// An Observer is what a check looks through. The errors of its methods break the experiment if the
// check returns them.
type Observer struct {
	Env     Env // unscheduled
	History history.History
	Actors  []history.ActorResult

	lane    *lane
	mu      sync.Mutex
	failure error
	queues  map[string][]history.Message
}

// Rows runs a query and returns its rows as PostgreSQL prints them; a null is "NULL".
func (o *Observer) Rows(ctx context.Context, query string, args ...any) ([][]string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	limit := o.lane.exp.Timeouts.Statement
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeout("statement", limit, "the observer got no answer"))
	defer cancel()
	// This mode caches nothing that an actor's DDL could make stale, and asks for text.
	rows, _ := o.lane.observer.Query(ctx, o.lane.fence.Vet(ctx, query), append([]any{pgx.QueryExecModeExec}, args...)...) // CollectRows returns the error
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]string, error) { return snapshot.Texts(row.RawValues()), nil })
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, Break(fmt.Errorf("%s: %w", query, err))
	}
	return all, nil
}

// Messages returns what is waiting in a queue, oldest first.
func (o *Observer) Messages(ctx context.Context, queue string) ([]history.Message, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lane.broker == nil {
		return nil, Break(fmt.Errorf("there is no queue %s: the experiment does not use AMQP", queue))
	}
	// Looking marks the messages as redelivered, so look only once.
	if _, seen := o.queues[queue]; !seen {
		messages, err := o.lane.broker.Messages(ctx, queue)
		if err != nil {
			return nil, Break(err)
		}
		o.queues[queue] = messages
	}
	return o.queues[queue], nil
}

// Fail breaks the experiment, whatever the check returns. It does nothing for nil.
func (o *Observer) Fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failure == nil {
		o.failure = err
	}
}

// observe runs a check. Its refusal comes back as a violation.
func (l *lane) observe(ctx context.Context, s history.Schedule, check Check) error {
	env, err := l.hookEnv()
	if err != nil {
		return err
	}
	o := &Observer{Env: env, History: s.History, Actors: s.Actors, lane: l, queues: map[string][]history.Message{}}
	l.pg.Observe(true)
	defer l.pg.Observe(false)
	err = l.exp.Timeouts.guard(ctx, "the check", func(ctx context.Context) error {
		if l.broker != nil {
			// What the actors left unacknowledged is back in its queue before anyone looks.
			if err := l.broker.Settle(ctx); err != nil {
				return Break(err)
			}
			defer l.broker.Recount()
		}
		return check(ctx, o)
	})
	o.Fail(l.endHook(ctx))
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failure == nil && !l.observer.IsClosed() && l.observer.PgConn().TxStatus() != 'I' {
		o.failure = errors.New("it left a transaction open")
	}
	switch {
	case o.failure != nil:
		return fmt.Errorf("the check could not run: %w", o.failure)
	case isBroken(err):
		return fmt.Errorf("the check could not run: %w", err)
	case err != nil:
		return violation{err}
	}
	return nil
}
