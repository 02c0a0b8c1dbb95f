package broker

import (
	"context"
	"errors"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Publisher sends events to EventsExchange. It connects when it needs to.
type Publisher struct {
	url    string
	mu     sync.Mutex
	link   redialer
	closed bool
}

// NewPublisher does no I/O.
func NewPublisher(url string) *Publisher { return &Publisher{url: url} }

// Publish has, for each event, nil only if the broker confirmed it.
func (p *Publisher) Publish(ctx context.Context, events []monitor.Event, encode func(monitor.Event) ([]byte, error)) []error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for batch := range slices.Chunk(events, maxBatch) {
		outcomes, err := p.publish(ctx, batch, encode)
		if err != nil {
			outcomes = slices.Repeat([]error{err}, len(batch))
		}
		errs = append(errs, outcomes...)
		if errors.Join(outcomes...) != nil {
			p.link.disconnect()
		}
	}
	return errs
}

func (p *Publisher) publish(ctx context.Context, events []monitor.Event, encode func(monitor.Event) ([]byte, error)) ([]error, error) {
	if p.closed {
		return nil, errors.New("the connection to the broker was closed")
	}
	messages := make([]outgoing, len(events))
	for i, e := range events {
		body, err := encode(e)
		if err != nil {
			return nil, err
		}
		messages[i] = outgoing{EventsExchange, string(e.Type) + "." + e.Service, amqp.Publishing{
			MessageId: e.ID, Type: string(e.Type), Timestamp: e.At, AppId: "tocsin",
			ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: body,
		}}
	}
	if err := p.link.connect(ctx, p.url, "events", declareEvents); err != nil {
		return nil, err
	}
	return p.link.publish(ctx, messages...), nil
}

// Close waits for a Publish in progress, and makes any later one fail.
func (p *Publisher) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.link.disconnect()
}
