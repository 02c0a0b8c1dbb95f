package faultwindow

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/service"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// A Check judges the end of a schedule. An error is a violation.
type Check func(ctx context.Context, o *Observer) error

// An Observer looks at the servers over connections of its own, so it sees only what was
// committed. When one of its methods fails, it returns the zero value and the experiment is
// broken, whatever the check returns: a typo in a query is never taken for a violation.
type Observer struct {
	Env     Env                    // for connecting with the code under test
	History History                // the steps so far
	Results map[string]ActorResult // by name of actor

	ctx   context.Context
	inner *experiment.Observer
}

// Rows runs a query and returns its rows as PostgreSQL prints them; a null is "NULL".
func (o *Observer) Rows(query string, args ...any) [][]string {
	rows, err := postgres.Rows(o.ctx, o.inner, query, args...)
	o.inner.Fail(err)
	return rows
}

// Int runs a query that returns one integer.
func (o *Observer) Int(query string, args ...any) int {
	rows := o.Rows(query, args...)
	if len(rows) == 1 && len(rows[0]) == 1 {
		if n, err := strconv.Atoi(rows[0][0]); err == nil {
			return n
		}
	}
	o.inner.Fail(fmt.Errorf("%s: returned %v, not one integer", query, rows))
	return 0
}

// Messages returns what is waiting in a queue, oldest first. After a schedule, that includes
// what was delivered and never acknowledged.
func (o *Observer) Messages(queue string) []Message {
	messages, err := rabbitmq.Messages(o.ctx, o.inner, queue)
	o.inner.Fail(err)
	return messages
}

// Calls returns the calls that reached one of the Services, oldest first. Request is a pattern such
// as "POST /charges/{id}", or empty for all.
func (o *Observer) Calls(name, request string) []Call {
	calls, err := service.Calls(o.ctx, o.inner, name, request)
	o.inner.Fail(err)
	return calls
}

// Equal checks that a query returns want: one value, a slice for one row or one column, or a slice
// of slices for a table. Values are compared as text, numbers by value, and nil is NULL.
func Equal(query string, want any) Check {
	return func(ctx context.Context, o *Observer) error { return postgres.Equal(query, want)(ctx, o.inner) }
}

// QueueLength checks that a queue holds n messages.
func QueueLength(queue string, n int) Check {
	return func(ctx context.Context, o *Observer) error { return rabbitmq.Length(queue, n)(ctx, o.inner) }
}

// CallCount checks that n calls which match request reached one of the Services.
func CallCount(name, request string, n int) Check {
	return func(ctx context.Context, o *Observer) error { return service.Count(name, request, "", n)(ctx, o.inner) }
}

// All checks each of checks, and reports every one that fails.
func All(checks ...Check) Check {
	return func(ctx context.Context, o *Observer) error {
		var errs []error
		for _, check := range checks {
			errs = append(errs, check(ctx, o))
		}
		return errors.Join(errs...)
	}
}

func (c Check) forEngine() experiment.Check {
	if c == nil {
		return nil
	}
	return func(ctx context.Context, inner *experiment.Observer) error {
		o := &Observer{Env: envFrom(inner.Env), History: inner.History, Results: map[string]ActorResult{}, ctx: ctx, inner: inner}
		for _, result := range inner.Actors {
			o.Results[result.Actor] = result
		}
		return c(ctx, o)
	}
}
