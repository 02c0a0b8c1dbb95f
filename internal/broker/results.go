package broker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/backoff"
)

const resultsType = "tocsin.results.v1"

// takeResults consumes until ctx ends. After a passing failure it hangs up and backs
// off, which returns its messages to the queue and gives another server its turn.
func takeResults(ctx context.Context, url string, inbox *hub.Inbox, log *slog.Logger) {
	// A broker that is too old may be upgraded in place, and still serves for events.
	for ctx.Err() == nil {
		if err := stayConnected(ctx, log, url, "results", declareResults, feed(inbox)); err != nil {
			log.Error("no results are taken from agents", "error", err)
			backoff.Sleep(ctx, 5*time.Minute)
		}
	}
}

// ConsumeResults is one session of a server's: it connects once, and returns when that fails or ctx ends.
func ConsumeResults(ctx context.Context, url string, inbox *hub.Inbox) error {
	l, err := dial(ctx, url, "results", declareResults)
	if err != nil {
		return err
	}
	return l.run(ctx, feed(inbox))
}

// feed acknowledges only after the commit. An error leaves the message with the broker.
func feed(inbox *hub.Inbox) func(context.Context, *link) error {
	return func(ctx context.Context, l *link) error {
		return l.consume(ResultsQueue, func(d amqp.Delivery) error {
			switch err := inbox.Receive(ctx, l.senderOf(d), d.MessageId, d.Body); {
			case errors.Is(err, protocol.ErrUnusable):
				return d.Reject(false) // To DeadQueue.
			case err != nil:
				return err
			}
			return d.Ack(false)
		})
	}
}
