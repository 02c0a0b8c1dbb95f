package amqpproxy

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// fromClient passes on one command, as a step if it is one.
func (s *session) fromClient(ctx context.Context, c *command) {
	s.proxy.mu.Lock()
	ch := s.channels[c.channel]
	var op *gate.Op
	if ch != nil {
		op = ch.opFor(c)
	}
	s.proxy.mu.Unlock()
	if op != nil {
		s.step(ctx, ch, c, op)
		return
	}
	if c.method != 0 {
		defer s.conn.Work()()
	}
	s.toBroker(func() []byte {
		s.note(c)
		return c.raw
	})
}

// note keeps track of a command that is no step.
func (s *session) note(c *command) {
	ch := s.channels[c.channel]
	switch {
	case c.method == connectionClose:
		s.shut("")
	case c.method == channelOpen:
		s.channels[c.channel] = &channel{session: s, id: c.channel, consumers: map[string]*consumer{}, unacked: map[uint64]*delivery{}}
	case ch == nil:
	case c.method == channelClose:
		ch.shut("")
	case c.method == basicQos:
		args := c.args()
		args.take(4)
		ch.prefetch = int(args.short())
	case c.method == basicCancel:
		args := c.args()
		if tag := args.shortString(); args.octet()&1 != 0 { // no cancel-ok will come
			delete(ch.consumers, tag)
		}
	case c.method == basicRecover:
		ch.resolve(slices.Collect(maps.Keys(ch.unacked)), history.Step{Requeued: true})
		ch.held = nil
	case c.method == confirmSelect:
		ch.confirming = true
	case c.method == txSelect:
		ch.transactional = true
	default:
		s.proxy.declare(ch, c)
	}
}

// opFor returns the step that a command amounts to, or nil.
func (ch *channel) opFor(c *command) *gate.Op {
	op := &gate.Op{Conn: ch.session.conn, Queued: true}
	switch c.method {
	case basicPublish:
		args, message := c.args(), c.message()
		message.Exchange, message.RoutingKey = args.name(), args.shortString()
		op.Step, op.Async = history.Step{Kind: history.Publish, Message: message}, true
		op.Windows = []history.Fault{history.BeforePublish}
		if !ch.transactional {
			op.Windows = append(op.Windows, history.BeforeConfirm)
		}
	case basicConsume, basicGet:
		op.Step = history.Step{Kind: history.Consume, Message: history.Message{Queue: cmp.Or(c.args().name(), ch.lastQueue)}}
		if c.method == basicGet {
			op.Step.Kind = history.Get
		}
	case basicAck, basicNack, basicReject:
		op.Step, op.Async, op.Windows = history.Step{Kind: history.Nack}, true, []history.Fault{history.BeforeAck}
		args := c.args()
		if d := ch.unacked[args.longLong()]; d != nil {
			op.Step.Message = d.message
		}
		flags := args.octet()
		op.Step.Requeued = c.method == basicNack && flags&2 != 0 || c.method == basicReject && flags&1 != 0
		if c.method == basicAck {
			op.Step.Kind = history.Ack
		}
	case txCommit:
		op.Step, op.Windows = history.Step{Kind: history.TxCommit}, []history.Fault{history.BeforeConfirm}
	default:
		var noticeable bool
		if op.Step, op.Async, noticeable = ch.topologyStep(c); !noticeable {
			return nil
		}
	}
	op.Label, op.Polls = labelOf(op.Step), op.Step.Kind == history.Get || op.Step.Kind == history.Inspect
	return op
}

// step holds a command at the gate, and then sees it through to its effect on the queues.
func (s *session) step(ctx context.Context, ch *channel, c *command, op *gate.Op) {
	s.proxy.gate.Announce(op)
	s.holding.Store(op)
	fault, err := op.Await()
	k := &call{step: op.Step, done: make(chan struct{})}
	if err == nil && fault != history.BeforePublish && fault != history.BeforeAck {
		s.toBroker(func() []byte { return ch.begin(c, k) })
		select {
		case <-k.done:
		case <-ctx.Done():
		}
	}
	s.proxy.mu.Lock()
	step, answer, touched := k.step, k.answer, s.proxy.footprint(k.step)
	s.proxy.mu.Unlock()
	if ctx.Err() != nil && step.Error == "" {
		step.Error = "the connection ended"
	}
	step.Fault = fault
	if fault != "" {
		step.Confirmed = false
	}
	changed := fault != "" || step.Kind != history.Consume && step.Kind != history.Inspect && !step.Empty
	op.Finish(gate.Result{Step: step, Touched: touched, Accesses: gate.Accesses{gate.Broker: gate.Write}, Wrote: changed || step.Kind == history.Consume, Changed: changed})
	if fault != "" {
		s.conn.Cut()
	} else {
		s.toClient(answer)
	}
}

// begin does the bookkeeping of a released step, and returns the frames that carry it out.
func (ch *channel) begin(c *command, k *call) []byte {
	if ch.session.channels[ch.id] != ch {
		k.step.Error = "the channel is closed"
		close(k.done)
		return nil
	}
	ch.call, ch.session.proxy.unsettled = k, true
	args := c.args()
	switch c.method {
	case basicPublish:
		return ch.publish(c, k)
	case basicConsume:
		args.name()
		tag, flags := args.shortString(), args.octet()
		k.consumer = &consumer{queue: k.step.Message.Queue, noAck: flags&2 != 0, prefetch: ch.prefetch}
		if flags&8 != 0 { // no consume-ok will come
			ch.consumers[tag] = k.consumer
			ch.answer(nil)
		}
	case basicGet:
		args.name()
		k.consumer = &consumer{queue: k.step.Message.Queue, noAck: args.octet()&1 != 0}
	case basicAck, basicNack, basicReject:
		last := args.longLong()
		tags := []uint64{last}
		if c.method != basicReject && args.octet()&1 != 0 {
			tags = slices.DeleteFunc(slices.Collect(maps.Keys(ch.unacked)), func(tag uint64) bool { return last != 0 && tag > last })
		}
		ch.resolve(tags, k.step)
		return ch.withBarrier(c, k, func() { ch.answer(nil) }) // a wrong ack closes the channel first
	case txCommit:
	default:
		ch.session.proxy.declare(ch, c)
		return ch.withBarrier(c, k, func() { ch.answer(nil) })
	}
	return c.raw
}

// withBarrier is for a command that may get no answer. It calls done once the broker has dealt with it.
func (ch *channel) withBarrier(c *command, k *call, done func()) []byte {
	return slices.Concat(c.raw, ch.raiseBarrier(func() {
		if ch.call == k {
			done()
		}
	}))
}

// publish asks the broker to return the message if no queue takes it, whether or not the client does.
func (ch *channel) publish(c *command, k *call) []byte {
	if ch.transactional {
		ch.answer(nil)
		return c.raw
	}
	flags := &c.raw[c.argsEnd-1]
	k.mandatory = *flags&1 != 0
	*flags |= 1
	ch.session.proxy.notePublish(k.step.Message, c.expiration)
	if ch.confirming {
		return c.raw
	}
	return ch.withBarrier(c, k, func() { ch.published(k, nil) })
}

// resolve forgets deliveries that were acknowledged, requeued or rejected.
func (ch *channel) resolve(tags []uint64, by history.Step) {
	p := ch.session.proxy
	p.unsettled = true
	for _, tag := range tags {
		d := ch.unacked[tag]
		if d == nil {
			continue
		}
		delete(ch.unacked, tag)
		d.consumer.unacked--
		if movesOn := by.Requeued || by.Kind == history.Nack && p.queues[d.message.Queue].deadLetters; !movesOn {
			p.expected--
		}
	}
}
