// Package uplink is an agent's side of the servers: it fetches assignments, and keeps
// results until they are in safe hands.
package uplink

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/check/spool"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/program"
)

const (
	bufferBytes = 64 << 20
	// flushEvery gathers results into fewer packets, and so fewer inbox keys.
	flushEvery = time.Second
	// leaveGrace is how long an agent that is stopped tries to send what it has.
	leaveGrace = 5 * time.Second
)

// Transport carries an agent's messages. Greet and Send run side by side, so that a
// backlog of results cannot cost the agent its location.
type Transport interface {
	// Greet sends a hello, and passes on the answers that come, also late ones.
	Greet(ctx context.Context, hello protocol.Hello, accept func(protocol.Answer)) error
	// Send returns nil once the packet can no longer be lost.
	Send(ctx context.Context, packet protocol.Packet) error
	Close()
}

// Uplink serves one location.
type Uplink struct {
	transport Transport
	log       *slog.Logger
	dropping  rate.Sometimes
	lease     lease
	backlog   backlog
}

// New does no I/O. Run closes the transport.
func New(transport Transport, location string, file spool.File, log *slog.Logger) *Uplink {
	return &Uplink{
		transport: transport, log: log, dropping: rate.Sometimes{Interval: time.Minute},
		lease:   lease{hello: protocol.Hello{Location: location, Agent: strings.ToLower(rand.Text()), Release: program.Version()}},
		backlog: backlog{waiting: buffer{limit: bufferBytes}, spool: file, log: log},
	}
}

// Add queues a result and never blocks.
func (u *Uplink) Add(r monitor.Result) {
	if r.Response != nil && u.backlog.waiting.size() > u.backlog.waiting.limit/4 {
		r.Response = nil // It is as large as twenty results, which matter more.
	}
	encoded, err := protocol.EncodeResult(r)
	if err != nil {
		u.log.Error("dropped a result", "service", r.Service, "error", err)
	} else if dropped := u.backlog.waiting.add(encoded); dropped > 0 {
		u.dropping.Do(func() { u.log.Error("the buffer is full, so the oldest results are dropped", "dropped", dropped) })
	}
}

// Run calls assign with each new assignment until ctx ends. It then takes a few
// seconds to send what is left. What it cannot send goes to the spool file, and is sent
// first by the next run.
func (u *Uplink) Run(ctx context.Context, assign func(Assignment)) error {
	defer u.transport.Close()
	u.backlog.load()
	leaving, cancel := backoff.WithGrace(ctx, leaveGrace)
	defer cancel()
	asking, sending := outage{log: u.log, what: "fetch the assignment"}, outage{log: u.log, what: "send the results that it keeps"}

	var asker sync.WaitGroup
	asker.Go(func() {
		repeat(ctx, protocol.HelloEvery, func() {
			asking.note(ctx, u.transport.Greet(ctx, u.lease.next(), func(a protocol.Answer) { u.lease.accept(a, assign) }))
		})
	})
	flush := func() bool { return sending.note(leaving, u.backlog.flush(leaving, u.transport)) }
	repeat(ctx, flushEvery, func() { flush() })
	asker.Wait()

	for !flush() {
		if !backoff.Sleep(leaving, flushEvery) {
			return u.backlog.save()
		}
	}
	if u.lease.held() {
		// If this is lost, a standby has only to wait for the term to end.
		_ = u.transport.Greet(leaving, u.lease.goodbye(), func(protocol.Answer) {})
	}
	return nil
}

// repeat calls step now and then every so often, until ctx ends.
func repeat(ctx context.Context, every time.Duration, step func()) {
	ticks := time.Tick(every)
	for ctx.Err() == nil {
		step()
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}
