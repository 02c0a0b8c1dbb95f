package amqpproxy

import (
	"regexp"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// generated matches what differs from run to run in a name: the broker's own, a UUID, a long
// hexadecimal id or a process id.
var generated = regexp.MustCompile(`amq\.gen-.*|amq\.rabbitmq\.reply-to\..*|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:xdigit:]]{12,}|\d{3,}`)

func stable(name string) string { return generated.ReplaceAllString(name, "*") }

// labelOf is what a step says, without its message.
func labelOf(step history.Step) string {
	m := step.Message
	step.Message = history.Message{Exchange: stable(m.Exchange), RoutingKey: stable(m.RoutingKey), Queue: stable(m.Queue)}
	return step.Text()
}

// footprint is the queues and the exchange that a step touches. It needs mu.
func (p *Proxy) footprint(step history.Step) gate.Footprint {
	m, touched := step.Message, gate.Footprint{}
	queues := []string{m.Queue}
	switch step.Kind {
	case history.Publish:
		queues = p.reach(m)
	case history.Deliver, history.Get, history.Ack, history.Nack:
		m.Exchange = "" // it is only where the message came from
	}
	if m.Exchange != "" {
		touched["exchange "+stable(m.Exchange)] = step.Kind != history.Publish && step.Kind != history.Inspect
	}
	for _, name := range queues {
		if name != "" {
			touched["queue "+stable(name)] = step.Kind != history.Inspect
		}
	}
	return touched
}
