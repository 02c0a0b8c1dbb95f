package broker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	bufferBytes = 64 << 20
	// flushEvery gathers results into fewer messages, and so fewer inbox keys.
	flushEvery = time.Second
	leaveGrace = 5 * time.Second
)

// Assignment is what an agent must check.
type Assignment struct {
	// Epoch goes into the Order of each result. It is zero, and there are no
	// services, while another agent holds the location.
	Epoch    int64
	Services []*monitor.Service
	Allow    []netip.Prefix
}

// Uplink is an agent's end of the broker: it fetches assignments, and keeps
// results until the broker has confirmed them.
type Uplink struct {
	url      string
	log      *slog.Logger
	waiting  buffer
	dropping rate.Sometimes

	// The rest belongs to Run.

	// unconfirmed is sent again as it is, so that the inbox knows it for a repeat.
	unconfirmed *amqp.Publishing
	hello       hello
	last        answer
	// Answers have come with no gap from steadySince to answeredAt.
	steadySince, answeredAt time.Time
	silence                 rate.Sometimes
}

// NewUplink does no I/O.
func NewUplink(url, location string, log *slog.Logger) *Uplink {
	return &Uplink{
		url: url, log: log, waiting: buffer{limit: bufferBytes},
		hello:    hello{Location: location, Agent: strings.ToLower(rand.Text())},
		dropping: rate.Sometimes{Interval: time.Minute}, silence: rate.Sometimes{Interval: time.Minute},
	}
}

// Add queues a result and never blocks.
func (u *Uplink) Add(r monitor.Result) {
	encoded, err := encodeResult(r)
	if err != nil {
		u.log.Error("dropped a result", "service", r.Service, "error", err)
	} else if dropped := u.waiting.add(encoded); dropped > 0 {
		u.dropping.Do(func() { u.log.Error("the buffer is full, so the oldest results are dropped", "dropped", dropped) })
	}
}

// Run calls assign with each new assignment until ctx ends. It then takes a few
// seconds to send what is left, and returns an error if it could not.
func (u *Uplink) Run(ctx context.Context, assign func(Assignment)) error {
	leaving, cancel := backoff.WithGrace(ctx, leaveGrace)
	defer cancel()
	declare := func(ch *amqp.Channel) error { return errors.Join(declareResults(ch), declareAgents(ch)) }
	stayConnected(leaving, u.log, u.url, "agent "+u.hello.Location, declare, func(leaving context.Context, l *link) error {
		if err := u.converse(leaving, ctx.Done(), l, assign); err != nil {
			return err
		}
		if err := u.flush(leaving, l); err != nil {
			return err
		}
		u.hello.Leaving = true
		return u.greet(leaving, l, "")
	})
	if left := u.waiting.len(); left > 0 || u.unconfirmed != nil {
		return errors.New("stopped with results that the broker has not confirmed")
	}
	return nil
}

// converse returns nil once stop is closed.
func (u *Uplink) converse(ctx context.Context, stop <-chan struct{}, l *link, assign func(Assignment)) error {
	queue, err := l.QueueDeclare("", false, true, true, false, amqp.Table{"x-queue-type": "classic"})
	if err != nil {
		return err
	}
	answers, err := l.Consume(queue.Name, "", true, true, false, false, nil)
	if err != nil {
		return err
	}
	connected, flushes, hellos := time.Now(), time.Tick(flushEvery), time.Tick(helloEvery)
	for err = u.greet(ctx, l, queue.Name); err == nil; {
		select {
		case <-stop:
			return nil
		case <-flushes:
			err = u.flush(ctx, l)
		case <-hellos:
			if min(time.Since(connected), time.Since(u.answeredAt)) > agentTerm {
				u.silence.Do(func() { u.log.Warn("no server answers: is one running with this broker.url?") })
			}
			err = u.greet(ctx, l, queue.Name)
		case d, ok := <-answers:
			if !ok {
				return l.lost()
			}
			err = u.accept(d.Body, assign)
		}
	}
	return err
}

// yields is true for a term after an outage, when every agent looks silent. The
// holder then keeps its epoch, and the results that it buffered still count.
func (u *Uplink) yields() bool {
	steady := time.Since(u.answeredAt) < agentTerm/2 && time.Since(u.steadySince) > agentTerm
	return !u.answeredAt.IsZero() && !steady
}

func (u *Uplink) greet(ctx context.Context, l *link, replyTo string) error {
	u.hello.Yield = u.yields()
	u.hello.N++
	body, err := json.Marshal(u.hello)
	if err != nil {
		return err
	}
	return l.publish(ctx, outgoing{key: AgentsQueue, Publishing: amqp.Publishing{ContentType: "application/json", ReplyTo: replyTo, Body: body}})[0]
}

func (u *Uplink) accept(body []byte, assign func(Assignment)) error {
	var a answer
	if err := json.Unmarshal(body, &a); err != nil {
		return fmt.Errorf("reading an assignment: %w", err)
	}
	if a.N <= u.last.N { // one server was slower than another
		return nil
	}
	if time.Since(u.answeredAt) > agentTerm/2 {
		u.steadySince = time.Now()
	}
	u.answeredAt = time.Now()
	if a.Unchanged {
		if a.Version != u.last.Version { // it answers a hello from before the last change
			return nil
		}
		a.Services = u.last.Services
	}
	changed := u.last.N == 0 || a.Epoch != u.last.Epoch || a.Version != u.last.Version
	u.last, u.hello.Version = a, a.Version
	if changed {
		services := make([]*monitor.Service, len(a.Services))
		for i, s := range a.Services {
			s.Meta = monitor.Meta{Restricted: s.Restricted, Version: s.Version}
			services[i] = &s.Service
		}
		assign(Assignment{a.Epoch, services, a.Allow})
	}
	return nil
}

// flush sends one message at a time, which keeps results in order across a reconnect.
func (u *Uplink) flush(ctx context.Context, l *link) error {
	for u.unconfirmed != nil || u.waiting.len() > 0 {
		if u.unconfirmed == nil {
			message, err := packResults(u.waiting.take(batchBytes))
			if err != nil {
				return err
			}
			u.unconfirmed = &message
		}
		if err := l.publish(ctx, outgoing{key: ResultsQueue, Publishing: *u.unconfirmed})[0]; err != nil {
			return err
		}
		u.unconfirmed = nil
	}
	return nil
}
