package amqpproxy

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// settleLimit is how long a message may be unaccounted for before it counts as dropped by the
// broker, as one is at a TTL, a length limit or a delivery limit.
const settleLimit = 2 * time.Second

// Settle returns once the broker has finished moving messages: each is either waiting in a queue
// whose consumers have no room for it, or has reached the proxy.
func (p *Proxy) Settle(ctx context.Context) error {
	p.mu.Lock()
	unsettled := p.unsettled
	p.unsettled = false
	p.mu.Unlock()
	if !unsettled {
		return nil
	}
	deadline := time.Now().Add(settleLimit)
	for delay := 200 * time.Microsecond; ; delay = min(2*delay, 50*time.Millisecond) {
		settled, err := p.census(ctx, time.Now().After(deadline))
		if err != nil || settled {
			return err
		}
		if err := gate.Pause(ctx, delay); err != nil {
			return err
		}
	}
}

// Recount forgets how many messages to expect, after someone used the broker behind the proxy's back.
func (p *Proxy) Recount() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected, p.unsettled = 0, true
}

// census compares the broker's counts with the proxy's own.
func (p *Proxy) census(ctx context.Context, lastTry bool) (settled bool, err error) {
	counts, err := p.counts(ctx)
	if err != nil {
		return false, err
	}
	// A queue answers after it has sent its deliveries to the channels, so they precede the barriers.
	p.mu.Lock()
	consuming := p.channels(func(ch *channel) bool { return len(ch.consumers) > 0 })
	p.mu.Unlock()
	for _, ch := range consuming {
		if err := ch.barrier(ctx); err != nil {
			return false, err
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	total, consumers := 0, map[string]int{}
	settled = true
	for _, ch := range p.channels(func(*channel) bool { return true }) {
		total += len(ch.unacked)
		for _, c := range ch.consumers {
			consumers[c.queue]++
			hasRoom := c.noAck || c.prefetch == 0 || c.unacked < c.prefetch
			settled = settled && (!hasRoom || counts[c.queue].Messages == 0 || p.queues[c.queue].singleActive)
		}
	}
	for name, count := range counts {
		total += count.Messages
		settled = settled && count.Consumers <= consumers[name]
	}
	// A message that moved while it was being counted may be in the total twice.
	settled = settled && total == p.expected || settled && total == p.lastTotal && total > p.expected || lastTry
	if settled {
		p.expected, total = total, -1
	}
	p.lastTotal = total
	return settled, nil
}

// counts asks about every queue that the proxy's own connection may ask about.
func (p *Proxy) counts(ctx context.Context) (map[string]amqp.Queue, error) {
	counts := map[string]amqp.Queue{}
	for _, name := range p.Queues() {
		err := p.withChannel(ctx, func(ch *amqp.Channel) (err error) {
			counts[name], err = ch.QueueDeclarePassive(name, false, false, false, false, nil)
			return err
		})
		if isNotFound(err) {
			delete(counts, name)
			p.mu.Lock()
			p.forgetQueue(name)
			p.mu.Unlock()
		} else if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// Queues lists the queues that were declared through the proxy, exclusive ones aside.
func (p *Proxy) Queues() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.queues)), func(name string) bool { return p.queues[name].exclusive })
}

func isNotFound(err error) bool {
	amqpErr, ok := errors.AsType[*amqp.Error](err)
	return ok && amqpErr.Code == amqp.NotFound
}

// Flush returns once each connection of a source has been read to its end, or up to a held step.
// Publishes and acks are not waited for by their sender, so only this tells whether one came
// before the sender's next statement or its exit.
func (p *Proxy) Flush(ctx context.Context, source string) error {
	for {
		p.mu.Lock()
		behind := slices.ContainsFunc(p.sessions, func(s *session) bool {
			op := s.holding.Load()
			return s.conn.Source == source && (op == nil || op.Replied()) && !s.client.Drained()
		})
		p.mu.Unlock()
		if !behind {
			return nil
		}
		if err := gate.Pause(ctx, 100*time.Microsecond); err != nil {
			return err
		}
	}
}
