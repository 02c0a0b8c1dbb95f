package amqpproxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

var errInexact = fmt.Errorf("%w: a queue, an exchange or a binding of the set-up was removed or changed", backend.ErrInexact)

type baseline struct {
	queues    map[string]queue
	exchanges map[string]exchange
	bindings  map[binding]bool
	seeds     []amqp.Delivery // to publish again, in order
}

// Mark remembers the topology and the waiting messages, for Restore.
func (p *Proxy) Mark(ctx context.Context) error {
	p.Recount()
	if err := p.Settle(ctx); err != nil {
		return err
	}
	// One publish may have reached several queues, and is to be repeated once.
	var seeds, strays []amqp.Delivery
	copies := map[route]map[string][]amqp.Delivery{}
	for _, name := range p.Queues() {
		deliveries, err := p.read(ctx, name, true)
		if err != nil {
			return err
		}
		for _, d := range deliveries {
			r := route{d.Exchange, d.RoutingKey}
			if copies[r] == nil {
				copies[r] = map[string][]amqp.Delivery{}
			}
			copies[r][name] = append(copies[r][name], d)
		}
	}
	p.mu.Lock()
	for _, r := range p.routes {
		var found []amqp.Delivery
		for name, rest := range copies[r] {
			if len(rest) > 0 {
				found, copies[r][name] = rest[:1], rest[1:]
			}
		}
		seeds = append(seeds, found...)
	}
	for _, byQueue := range copies {
		for name, rest := range byQueue {
			for _, d := range rest { // dead letters, say
				d.Exchange, d.RoutingKey = "", name
				strays = append(strays, d)
			}
		}
	}
	p.baseline = &baseline{maps.Clone(p.queues), maps.Clone(p.exchanges), maps.Clone(p.bindings), append(seeds, strays...)}
	p.mu.Unlock()
	return p.Restore(ctx)
}

// Restore returns the virtual host to what Mark saw, or fails with backend.ErrInexact.
func (p *Proxy) Restore(ctx context.Context) error {
	if err := p.Settle(ctx); err != nil { // a purge would miss what is on its way back
		return err
	}
	p.mu.Lock()
	now, base := p.topology, p.baseline
	p.queues, p.exchanges, p.bindings = maps.Clone(base.queues), maps.Clone(base.exchanges), maps.Clone(base.bindings)
	p.mu.Unlock()
	if now.damaged {
		return errInexact
	}
	err := p.withChannel(ctx, func(ch *amqp.Channel) error {
		var errs []error
		for b := range now.bindings {
			_, keptQueue := base.queues[b.target]
			_, keptExchange := base.exchanges[b.target]
			switch {
			case base.bindings[b] || !keptQueue && !keptExchange:
			case b.arguments != "":
				return errInexact
			case b.toExchange:
				errs = append(errs, ch.ExchangeUnbind(b.target, b.key, b.source, false, nil))
			default:
				errs = append(errs, ch.QueueUnbind(b.target, b.key, b.source, nil))
			}
		}
		for name, q := range now.queues {
			var err error
			if _, kept := base.queues[name]; kept && !q.exclusive {
				_, err = ch.QueuePurge(name, false)
			} else if !q.exclusive {
				_, err = ch.QueueDelete(name, false, false, false)
			}
			errs = append(errs, err)
		}
		for name := range now.exchanges {
			if _, kept := base.exchanges[name]; !kept {
				errs = append(errs, ch.ExchangeDelete(name, false, false))
			}
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return err
	}
	p.Recount()
	if err := p.publish(ctx, base.seeds); err != nil {
		return err
	}
	return p.Settle(ctx)
}

func (p *Proxy) publish(ctx context.Context, seeds []amqp.Delivery) error {
	return p.withChannel(ctx, func(ch *amqp.Channel) error {
		var confirms []*amqp.DeferredConfirmation
		for _, d := range seeds {
			p.mu.Lock()
			p.notePublish(history.Message{Exchange: d.Exchange, RoutingKey: d.RoutingKey}, d.Expiration)
			p.mu.Unlock()
			confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, d.Exchange, d.RoutingKey, false, false, amqp.Publishing{
				Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
				Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
				MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
			})
			if err != nil {
				return err
			}
			confirms = append(confirms, confirm)
		}
		if slices.ContainsFunc(confirms, func(c *amqp.DeferredConfirmation) bool { return !c.Wait() }) {
			return errors.New("a seed message was not confirmed")
		}
		return nil
	})
}

// Messages returns what is waiting in a queue. It stays there, marked as redelivered.
func (p *Proxy) Messages(ctx context.Context, name string) ([]history.Message, error) {
	if err := p.Settle(ctx); err != nil {
		return nil, err
	}
	deliveries, err := p.read(ctx, name, false)
	if err != nil {
		return nil, err
	}
	var messages []history.Message
	for _, d := range deliveries {
		messages = append(messages, history.Message{
			ID: d.MessageId, Body: string(d.Body), Exchange: d.Exchange, RoutingKey: d.RoutingKey, Queue: name, Redelivered: d.Redelivered,
		})
	}
	return messages, p.Settle(ctx)
}

func (p *Proxy) read(ctx context.Context, name string, remove bool) (deliveries []amqp.Delivery, err error) {
	err = p.withChannel(ctx, func(ch *amqp.Channel) error {
		for {
			d, ok, err := ch.Get(name, remove)
			if err != nil || !ok && (remove || len(deliveries) == 0) {
				return err
			}
			if !ok {
				p.mu.Lock()
				p.unsettled = true
				p.mu.Unlock()
				return deliveries[len(deliveries)-1].Nack(true, true)
			}
			deliveries = append(deliveries, d)
		}
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.ResourceLocked {
		return p.consumeAll(ctx, name, remove)
	}
	return deliveries, err
}

// consumeAll is read for a quorum queue with a single active consumer, which cannot be polled.
func (p *Proxy) consumeAll(ctx context.Context, name string, remove bool) (deliveries []amqp.Delivery, err error) {
	err = p.withChannel(ctx, func(ch *amqp.Channel) error {
		q, err := ch.QueueDeclarePassive(name, true, false, false, false, nil)
		if err != nil || q.Messages == 0 {
			return err
		}
		const tag = "faultwindow"
		stream, err := ch.ConsumeWithContext(ctx, name, tag, false, false, false, false, nil)
		if err != nil {
			return err
		}
		for d := range stream {
			deliveries = append(deliveries, d)
			if len(deliveries) == q.Messages {
				break
			}
		}
		if len(deliveries) < q.Messages {
			return fmt.Errorf("the queue %s gave %d of its %d messages", name, len(deliveries), q.Messages)
		}
		p.mu.Lock()
		p.unsettled = true
		p.mu.Unlock()
		last := deliveries[len(deliveries)-1]
		if remove {
			return errors.Join(last.Ack(true), ch.Cancel(tag, false))
		}
		return errors.Join(ch.Cancel(tag, false), last.Nack(true, true))
	})
	return deliveries, err
}

// Purge empties every queue.
func (p *Proxy) Purge(ctx context.Context) error {
	if err := p.Settle(ctx); err != nil { // it would miss what is on its way back
		return err
	}
	defer p.Recount()
	return p.withChannel(ctx, func(ch *amqp.Channel) (err error) {
		for _, name := range p.Queues() {
			_, refusal := ch.QueuePurge(name, false)
			err = errors.Join(err, refusal)
		}
		return err
	})
}
