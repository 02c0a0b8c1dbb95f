package amqpproxy

import (
	"context"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Expiring returns the TTL of each queue in which a message waits to be dead-lettered.
func (p *Proxy) Expiring(ctx context.Context) (map[string]time.Duration, error) {
	ttls := map[string]time.Duration{}
	p.mu.Lock()
	for name, q := range p.queues {
		if q.deadLetters && q.ttl > 0 {
			ttls[name] = q.ttl
		}
	}
	p.mu.Unlock()
	if len(ttls) == 0 {
		return ttls, nil
	}
	counts, err := p.counts(ctx)
	for name := range ttls {
		if counts[name].Messages == 0 {
			delete(ttls, name)
		}
	}
	return ttls, err
}

// AwaitExpiry waits until a queue's messages have expired. If some stay, they have no TTL.
func (p *Proxy) AwaitExpiry(ctx context.Context, name string, ttl time.Duration) error {
	for deadline := time.Now().Add(ttl + settleLimit); time.Now().Before(deadline); {
		if ttls, err := p.Expiring(ctx); err != nil || ttls[name] == 0 {
			return err
		}
		if err := gate.Pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	q := p.queues[name]
	q.ttl = 0
	p.queues[name] = q
	return nil
}

// Expire dead-letters a queue's messages now. Their x-death header says "rejected".
func (p *Proxy) Expire(ctx context.Context, name string) error {
	return p.sift(ctx, name, func(d amqp.Delivery) error { return d.Reject(false) })
}

// sift takes each message that a queue holds now, and then has decide acknowledge or reject it.
func (p *Proxy) sift(ctx context.Context, name string, decide func(amqp.Delivery) error) error {
	return p.withChannel(ctx, func(ch *amqp.Channel) error {
		var all []amqp.Delivery
		for {
			d, ok, err := ch.Get(name, false)
			if err != nil {
				return err
			}
			if !ok {
				break
			}
			all = append(all, d)
		}
		for _, d := range all {
			if err := decide(d); err != nil {
				return err
			}
		}
		return nil
	})
}

// TimeHasPassed waits for what has expired to arrive, which from now on is a delivery like any other.
func (p *Proxy) TimeHasPassed(ctx context.Context) error {
	p.mu.Lock()
	p.unsettled = true
	p.mu.Unlock()
	err := p.Settle(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, ch := range p.channels(func(*channel) bool { return true }) {
		for _, d := range ch.held {
			d.expired = false
		}
	}
	return err
}
