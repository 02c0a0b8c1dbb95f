package rabbitmq

import (
	"context"
	"fmt"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A view keeps the queues that it has read, since looking marks their messages as redelivered.
type view struct {
	*broker
	queues map[string][]history.Message
}

// Look waits until what the actors left unacknowledged is back in its queue.
func (b *broker) Look(ctx context.Context, _ bool) (backend.View, error) {
	return &view{b, map[string][]history.Message{}}, b.Settle(ctx)
}

func (v *view) messages(ctx context.Context, queue string) (_ []history.Message, err error) {
	if _, seen := v.queues[queue]; !seen {
		if v.queues[queue], err = v.Messages(ctx, queue); err != nil {
			delete(v.queues, queue)
		}
	}
	return v.queues[queue], err
}

// Dump returns each queue as a table named "queue NAME".
func (v *view) Dump(ctx context.Context) (tables []backend.Table, err error) {
	for _, queue := range v.Queues() {
		messages, err := v.messages(ctx, queue)
		if err != nil {
			return nil, err
		}
		t := backend.Table{Name: "queue " + queue, Columns: []string{"id", "body"}}
		for _, m := range messages {
			t.Rows = append(t.Rows, []string{m.ID, m.Body})
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (v *view) Close(context.Context) (gate.Footprint, error) {
	v.Recount()
	read := gate.Footprint{}
	for queue := range v.queues {
		read["queue "+queue] = false
	}
	return read, nil
}

// Messages returns to a check what is waiting in a queue, oldest first.
func Messages(ctx context.Context, o *experiment.Observer, queue string) (messages []history.Message, err error) {
	err = experiment.Ask(ctx, o, Name, func(ctx context.Context, v *view) error {
		messages, err = v.messages(ctx, queue)
		return err
	})
	return messages, err
}

// Length checks that a queue holds so many messages.
func Length(queue string, want int) experiment.Check {
	return func(ctx context.Context, o *experiment.Observer) error {
		messages, err := Messages(ctx, o, queue)
		if err == nil && len(messages) != want {
			return fmt.Errorf("messages in queue %s: expected %d, was %d", queue, want, len(messages))
		}
		return err
	}
}
