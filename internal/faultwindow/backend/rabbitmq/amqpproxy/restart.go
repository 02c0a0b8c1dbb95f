package amqpproxy

import (
	"context"
	"maps"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Restart does to the virtual host what a restart of the broker would, and leaves the broker's other
// users alone. It returns the sources whose connections it cut. A client that connects again meanwhile
// is kept waiting.
func (p *Proxy) Restart(ctx context.Context) (sources []string, err error) {
	p.restarting.Lock()
	defer p.restarting.Unlock()
	p.mu.Lock()
	old := map[*gate.Conn]bool{}
	for _, s := range p.sessions {
		if s.conn.Source != gate.Hook {
			old[s.conn], sources = true, append(sources, s.conn.Source)
			s.conn.Cut()
		}
	}
	p.mu.Unlock()
	if err := p.Drain(ctx, func(conn *gate.Conn) bool { return old[conn] }); err != nil {
		return nil, err
	}
	if err := p.Settle(ctx); err != nil {
		return nil, err
	}
	for _, name := range p.Queues() {
		if err := p.restartQueue(ctx, name); err != nil {
			return nil, err
		}
	}
	p.mu.Lock()
	transient := maps.Clone(p.exchanges)
	maps.DeleteFunc(transient, func(_ string, e exchange) bool { return e.durable })
	for name := range transient {
		p.forgetExchange(name)
	}
	p.mu.Unlock()
	for name := range transient {
		if err := p.withChannel(ctx, func(ch *amqp.Channel) error { return ch.ExchangeDelete(name, false, false) }); err != nil {
			return nil, err
		}
	}
	p.Recount()
	return sources, p.Settle(ctx)
}

func (p *Proxy) restartQueue(ctx context.Context, name string) error {
	p.mu.Lock()
	q := p.queues[name]
	if !q.durable {
		p.forgetQueue(name)
	}
	p.mu.Unlock()
	switch {
	case !q.durable:
		return p.withChannel(ctx, func(ch *amqp.Channel) error {
			_, err := ch.QueueDelete(name, false, false, false)
			return err
		})
	case q.replicated:
		return nil
	}
	return p.sift(ctx, name, func(d amqp.Delivery) error {
		if d.DeliveryMode == amqp.Persistent {
			return d.Reject(true)
		}
		return d.Ack(false)
	})
}
