package amqpproxy

import (
	"fmt"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// fromBroker keeps track of a command from the broker, and returns what the client gets now. It
// needs Proxy.mu.
func (s *session) fromBroker(c *command) []byte {
	if c.method == 0 {
		return c.raw
	}
	args, ch := c.args(), s.channels[c.channel]
	if ch == nil || ch.call == nil && c.method != basicDeliver && c.method != exchangeDeclareOK {
		s.conn.Work()()
	}
	switch {
	case c.method == connectionOpenOK:
		s.open = true
	case c.method == connectionClose:
		s.shut(fmt.Sprint(args.short(), " ", args.shortString()))
	case ch == nil && c.method == exchangeDeclareOK, ch == nil && c.method == basicDeliver:
		return nil // the client is closing this channel
	case ch == nil:
	case c.method == channelClose:
		ch.shut(fmt.Sprint(args.short(), " ", args.shortString()))
	default:
		return ch.fromBroker(c, args)
	}
	return c.raw
}

func (ch *channel) fromBroker(c *command, args *fields) []byte {
	p, k := ch.session.proxy, ch.call
	switch c.method {
	case exchangeDeclareOK:
		if len(ch.barriers) > 0 {
			passed := ch.barriers[0]
			ch.barriers = ch.barriers[1:]
			if passed != nil {
				passed()
				return nil
			}
		}
	case queueDeclareOK:
		ch.lastQueue = args.shortString()
		if ch.unnamed != nil {
			p.queues[ch.lastQueue], ch.unnamed = *ch.unnamed, nil
		}
	case basicDeliver:
		from := ch.consumers[args.shortString()]
		if from == nil {
			from = &consumer{}
		}
		ch.held = append(ch.held, ch.received(c, args, from))
		if p.gate.Attached() {
			p.gate.Poke()
			return nil
		}
		return ch.handOver(len(ch.held))
	case basicCancel, basicCancelOK:
		// A real client would have had the prefetched messages by now.
		delete(ch.consumers, args.shortString())
		return append(ch.handOver(len(ch.held)), c.raw...)
	case basicReturn:
		if k != nil && k.step.Kind == history.Publish {
			k.step.Unrouted = true
			if k.mandatory {
				k.answer = c.raw
			}
			return nil
		}
	case basicAck, basicNack:
		return ch.confirmed(c)
	case basicConsumeOK, basicGetOK, basicGetEmpty, txCommitOK:
		if k == nil || k.consumer == nil && c.method != txCommitOK {
			break
		}
		switch c.method {
		case basicConsumeOK:
			ch.consumers[args.shortString()] = k.consumer
		case basicGetOK:
			d := ch.received(c, args, k.consumer)
			k.step.Message, d.frames = d.message, nil
		}
		k.step.Empty = c.method == basicGetEmpty
		ch.answer(c.raw)
		return nil
	}
	if k != nil && isTopology(c.method) {
		k.answer = append(k.answer, c.raw...)
		return nil
	}
	return c.raw
}

// received reads what deliver and get-ok have in common.
func (ch *channel) received(c *command, args *fields, from *consumer) *delivery {
	d := &delivery{message: c.message(), consumer: from, frames: c.raw, expired: c.expired}
	tag := args.longLong()
	d.message.Redelivered = args.octet()&1 != 0
	d.message.Exchange, d.message.RoutingKey, d.message.Queue = args.shortString(), args.shortString(), from.queue
	if from.noAck {
		ch.session.proxy.expected--
	} else {
		ch.unacked[tag] = d
		from.unacked++
	}
	return d
}

// confirmed handles the confirm of a publish. Only one is ever outstanding on a channel.
func (ch *channel) confirmed(c *command) []byte {
	k := ch.call
	if k == nil {
		return c.raw
	}
	if c.method == basicNack {
		k.step.Error = "the broker refused the message"
	}
	k.step.Confirmed = c.method == basicAck
	ch.published(k, c.raw)
	return nil
}

// published completes a publish that the broker has dealt with.
func (ch *channel) published(k *call, frames []byte) {
	if !k.step.Unrouted && k.step.Error == "" {
		ch.session.proxy.expected++
	}
	ch.answer(frames)
}
