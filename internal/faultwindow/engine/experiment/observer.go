package experiment

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// Servers answers a check's questions.
type Servers interface {
	Rows(ctx context.Context, query string, args ...any) ([][]string, error)
	Messages(ctx context.Context, queue string) ([]history.Message, error)
}

// An Observer is what a check looks through. The errors of its methods break the experiment if the
// check returns them.
type Observer struct {
	Env     Env // unscheduled
	History history.History
	Actors  []history.ActorResult
	Servers Servers

	mu      sync.Mutex
	failure error
	queues  map[string][]history.Message
}

// Rows runs a query and returns its rows as PostgreSQL prints them; a null is "NULL".
func (o *Observer) Rows(ctx context.Context, query string, args ...any) ([][]string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rows, err := o.Servers.Rows(ctx, query, args...)
	if err != nil {
		return nil, Break(fmt.Errorf("%s: %w", query, err))
	}
	return rows, nil
}

// Messages returns what is waiting in a queue, oldest first.
func (o *Observer) Messages(ctx context.Context, queue string) ([]history.Message, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// Looking marks the messages as redelivered, so look only once.
	if _, seen := o.queues[queue]; !seen {
		messages, err := o.Servers.Messages(ctx, queue)
		if err != nil {
			return nil, Break(err)
		}
		if o.queues == nil {
			o.queues = map[string][]history.Message{}
		}
		o.queues[queue] = messages
	}
	return o.queues[queue], nil
}

// Fail breaks the experiment, whatever the check returns. It does nothing for nil.
func (o *Observer) Fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failure = cmp.Or(o.failure, err)
}

// Failure is the first error that Fail was given.
func (o *Observer) Failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failure
}
