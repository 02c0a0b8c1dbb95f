package broker

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/agent/hub"
)

// directReply is RabbitMQ's way back to the one connection that asked. It is no queue,
// so an agent needs no right to make or read one, and cannot read another's answers.
const directReply = "amq.rabbitmq.reply-to"

// serveAssignments answers agents until ctx ends.
func serveAssignments(ctx context.Context, url string, assigner hub.Assigner, log *slog.Logger) {
	// Declaring the events here lets a consumer bind before there is a first event.
	// If that fails, the relay says why, and agents must still be served.
	declared := false
	refusals := rate.Sometimes{Interval: time.Minute}
	// Only the queue of results can find a broker too old.
	_ = stayConnected(ctx, log, url, "assignments", declareAgents, func(ctx context.Context, l *link) error {
		if !declared {
			declared = true
			if err := declareEvents(l); err != nil {
				return err
			}
		}
		return l.consume(AgentsQueue, func(d amqp.Delivery) error {
			if err := d.Ack(false); err != nil { // The agent will ask again anyway.
				return err
			}
			err := l.reply(ctx, assigner, d)
			if errors.Is(err, hub.ErrBadHello) || errors.Is(err, hub.ErrForeignLocation) || errors.Is(err, hub.ErrTooLarge) {
				refusals.Do(func() { log.Error("refused to give out an assignment", "user", d.UserId, "error", err) })
				return nil
			}
			return err
		})
	})
}

func (l *link) reply(ctx context.Context, assigner hub.Assigner, d amqp.Delivery) error {
	// Any other address would let an agent have the server write to a queue for it.
	if !strings.HasPrefix(d.ReplyTo, directReply+".") {
		return hub.ErrBadHello
	}
	body, err := assigner.Answer(ctx, l.senderOf(d), d.Body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, l.cut)()
	return l.PublishWithContext(ctx, "", d.ReplyTo, false, false, amqp.Publishing{ContentType: "application/json", Body: body})
}
