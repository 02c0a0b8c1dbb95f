package broker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/check/spool"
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
	spool    spool.File
	waiting  buffer
	dropping rate.Sometimes

	// The rest belongs to Run.

	// unconfirmed are sent again as they are, so that the inbox knows each for a repeat.
	unconfirmed []packet
	spooled     bool
	hello       hello
	last        answer
	// Answers have come with no gap from steadySince to answeredAt.
	steadySince, answeredAt time.Time
	silence                 rate.Sometimes
}

// NewUplink does no I/O.
func NewUplink(url, location string, file spool.File, log *slog.Logger) *Uplink {
	return &Uplink{
		url: url, log: log, spool: file, waiting: buffer{limit: bufferBytes},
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
// seconds to send what is left. What it cannot send goes to the spool file, and is sent
// first by the next run.
func (u *Uplink) Run(ctx context.Context, assign func(Assignment)) error {
	u.loadSpool()
	leaving, cancel := backoff.WithGrace(ctx, leaveGrace)
	defer cancel()
	declare := func(ch *link) error { return errors.Join(declareResults(ch), declareAgents(ch)) }
	err := stayConnected(leaving, u.log, u.url, "agent "+u.hello.Location, declare, func(leaving context.Context, l *link) error {
		if err := u.converse(leaving, ctx.Done(), l, assign); err != nil {
			return err
		}
		if err := u.flush(leaving, l); err != nil {
			return err
		}
		u.hello.Leaving = true
		return u.greet(leaving, l, "")
	})
	return errors.Join(err, u.saveSpool())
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
	for len(u.unconfirmed) > 0 || u.waiting.len() > 0 {
		if len(u.unconfirmed) == 0 {
			u.unconfirmed = []packet{newPacket(u.waiting.take(batchBytes))}
		}
		message, err := u.unconfirmed[0].message()
		if err != nil {
			return err
		}
		if err := l.publish(ctx, outgoing{key: ResultsQueue, Publishing: message})[0]; err != nil {
			return err
		}
		u.unconfirmed = slices.Delete(u.unconfirmed, 0, 1)
	}
	if u.spooled {
		u.spooled = false
		if err := u.spool.Remove(); err != nil {
			u.log.Warn("cannot remove the spool file", "error", err)
		}
	}
	return nil
}

func (u *Uplink) loadSpool() {
	if err := u.spool.Load(&u.unconfirmed); err != nil {
		u.unconfirmed = nil
		u.log.Error("cannot read the results that the last run had left", "error", err)
	}
	u.spooled = len(u.unconfirmed) > 0
}

func (u *Uplink) saveSpool() error {
	for u.waiting.len() > 0 {
		u.unconfirmed = append(u.unconfirmed, newPacket(u.waiting.take(batchBytes)))
	}
	if len(u.unconfirmed) == 0 {
		return nil
	}
	if err := u.spool.Save(u.unconfirmed); err != nil {
		return fmt.Errorf("stopped with results that the broker has not confirmed, nor could they be kept in a file: %w", err)
	}
	u.log.Warn("results that the broker has not confirmed are kept for the next start", "file", u.spool)
	return nil
}
