package amqpproxy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// topology is what has been declared through the proxy.
type topology struct {
	queues    map[string]queue
	exchanges map[string]exchange
	bindings  map[binding]bool
	routes    []route // of the publishes before Mark
	baseline  *baseline
	damaged   bool // a part of the baseline is gone
}

type queue struct {
	exclusive, durable, deadLetters, singleActive bool
	replicated                                    bool          // it keeps even transient messages on disk
	ttl                                           time.Duration // the queue's own, or the longest of a message; 0 for none
}

type exchange struct{ durable bool }

type binding struct {
	toExchange                     bool
	target, source, key, arguments string
}

type route struct{ exchange, key string }

func newTopology() topology {
	return topology{queues: map[string]queue{}, exchanges: map[string]exchange{}, bindings: map[binding]bool{}}
}

// The flags of a declaration.
const passive, durable, exclusive, noWait = 1, 2, 4, 16

func isTopology(method uint32) bool { return method>>16 == 40 || method>>16 == 50 }

// topologyStep describes a command on a queue, an exchange or a binding. Nobody can notice one
// that declares what is there already, or a queue that is the connection's own. It needs mu, as
// does all below.
func (ch *channel) topologyStep(c *command) (step history.Step, async, noticeable bool) {
	p, args := ch.session.proxy, c.args()
	name := args.name()
	m := &step.Message
	switch c.method {
	case queueDeclare:
		flags := args.octet()
		_, known := p.queues[name]
		step.Kind, m.Queue = history.Declare, name
		if flags&passive != 0 {
			step.Kind = history.Inspect
		}
		return step, flags&noWait != 0, flags&passive != 0 || !known && name != "" && flags&exclusive == 0
	case exchangeDeclare:
		args.shortString()
		flags := args.octet()
		step.Kind, m.Exchange = history.Declare, name
		if flags&passive != 0 {
			step.Kind = history.Inspect
		}
		return step, flags&noWait != 0, !p.hasExchange(name)
	case queueBind, exchangeBind, queueUnbind, exchangeUnbind:
		b, async := ch.bindingOf(c)
		step.Kind, m.Queue, m.Exchange, m.RoutingKey = history.Bind, b.target, b.source, b.key
		if c.method == queueUnbind || c.method == exchangeUnbind {
			step.Kind = history.Unbind
		}
		return step, async, step.Kind == history.Unbind || !p.bindings[b]
	case queuePurge:
		step.Kind, m.Queue = history.Purge, cmp.Or(name, ch.lastQueue)
		return step, args.octet()&1 != 0, true
	case queueDelete:
		step.Kind, m.Queue = history.Delete, cmp.Or(name, ch.lastQueue)
		return step, args.octet()&4 != 0, true
	case exchangeDelete:
		step.Kind, m.Exchange = history.Delete, name
		return step, args.octet()&2 != 0, true
	}
	return step, false, false
}

func (p *Proxy) hasExchange(name string) bool {
	_, declared := p.exchanges[name]
	return declared || name == "" || strings.HasPrefix(name, "amq.")
}

func (ch *channel) bindingOf(c *command) (b binding, async bool) {
	args := c.args()
	b.toExchange = c.method == exchangeBind || c.method == exchangeUnbind
	b.target, b.source, b.key = cmp.Or(args.name(), ch.lastQueue), args.shortString(), args.shortString()
	async = c.method != queueUnbind && args.octet()&1 != 0
	b.arguments = args.table()
	return b, async
}

// declare keeps track of a command that may change the topology.
func (p *Proxy) declare(ch *channel, c *command) {
	args := c.args()
	name := args.name()
	switch c.method {
	case queueDeclare:
		flags, arguments := args.octet(), args.table()
		has := func(text string) bool { return strings.Contains(arguments, text) }
		q := queue{
			exclusive: flags&exclusive != 0, durable: flags&durable != 0, deadLetters: has("x-dead-letter-exchange"),
			singleActive: has("x-single-active-consumer"), replicated: has("\x06quorum") || has("\x06stream"),
		}
		if ms, ok := number(arguments, "x-message-ttl"); ok {
			q.ttl = time.Duration(max(ms, 1)) * time.Millisecond
		}
		if _, known := p.queues[name]; name == "" && flags&passive == 0 {
			ch.unnamed = &q
		} else if !known && flags&passive == 0 {
			p.queues[name] = q
		}
	case exchangeDeclare:
		args.shortString()
		flags := args.octet()
		if flags&passive == 0 && !p.hasExchange(name) {
			p.exchanges[name] = exchange{durable: flags&durable != 0}
		}
		if flags&noWait == 0 {
			ch.barriers = append(ch.barriers, nil)
		}
	case queueBind, exchangeBind:
		b, _ := ch.bindingOf(c)
		p.bindings[b] = true
	case queueUnbind, exchangeUnbind:
		b, _ := ch.bindingOf(c)
		p.forgetBindings(func(other binding) bool { return other == b })
	case queuePurge:
		p.expected, p.unsettled = 0, true
	case queueDelete:
		p.forgetQueue(cmp.Or(name, ch.lastQueue))
	case exchangeDelete:
		p.forgetExchange(name)
	}
}

func (p *Proxy) forgetQueue(name string) {
	delete(p.queues, name)
	p.forgetBindings(func(b binding) bool { return !b.toExchange && b.target == name })
	p.expected = 0
	if p.baseline != nil {
		_, needed := p.baseline.queues[name]
		p.damaged = p.damaged || needed
	}
}

func (p *Proxy) forgetExchange(name string) {
	delete(p.exchanges, name)
	p.forgetBindings(func(b binding) bool { return b.source == name || b.toExchange && b.target == name })
	if p.baseline != nil {
		_, needed := p.baseline.exchanges[name]
		p.damaged = p.damaged || needed
	}
}

func (p *Proxy) forgetBindings(gone func(binding) bool) {
	for b := range p.bindings {
		if gone(b) {
			delete(p.bindings, b)
			p.damaged = p.damaged || p.baseline != nil && p.baseline.bindings[b]
		}
	}
}

func (p *Proxy) notePublish(m history.Message, expiration string) {
	if p.baseline == nil {
		p.routes = append(p.routes, route{m.Exchange, m.RoutingKey})
	}
	ms, err := strconv.Atoi(expiration)
	if err != nil {
		return // it does not expire
	}
	for _, name := range p.reach(m) {
		if q, known := p.queues[name]; known {
			q.ttl = max(q.ttl, time.Duration(ms+1)*time.Millisecond)
			p.queues[name] = q
		}
	}
}

// reach lists the queues that a message could get to, whatever the keys of the bindings.
func (p *Proxy) reach(m history.Message) (queues []string) {
	if m.Exchange == "" {
		return []string{m.RoutingKey}
	}
	for exchanges, i := []string{m.Exchange}, 0; i < len(exchanges); i++ {
		for b := range p.bindings {
			switch {
			case b.source != exchanges[i]:
			case !b.toExchange:
				queues = append(queues, b.target)
			case !slices.Contains(exchanges, b.target):
				exchanges = append(exchanges, b.target)
			}
		}
	}
	return queues
}
