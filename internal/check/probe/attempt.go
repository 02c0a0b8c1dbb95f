package probe

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
)

// The stages of a check, worded to follow "timed out after 10s".
const (
	connecting  = "while connecting"
	handshaking = "in the TLS handshake"
	waiting     = "waiting for an answer"
	reading     = "while reading the answer"
)

// attempt is one check in progress.
type attempt struct {
	*Probe
	allowance
	began time.Time
	facts condition.Facts
	// overdue is the certificate that should have been renewed by now, if any.
	overdue condition.Expiry
	// certificateWarned is set if a warning is about a certificate's end.
	certificateWarned bool
	// bearer is the OAuth2 token in use, which no reason may repeat.
	bearer string
	// detour is the time spent buying that token, which is not the target's.
	detour time.Duration

	// Libraries dial on goroutines of their own, which may outlast the check.
	mu        sync.Mutex
	stage     string
	connected bool
	ip        netip.Addr
}

func (a *attempt) deadline() time.Time { return a.began.Add(a.service.Deadline()) }

func (a *attempt) enter(stage string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stage = stage
}

// reached notes that the target is there. After a redirect, the first address stands.
func (a *attempt) reached(remote net.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stage, a.connected = waiting, true
	if a.ip.IsValid() {
		return
	}
	switch remote := remote.(type) {
	case *net.TCPAddr:
		if a.dialer.proxy == nil {
			a.ip = remote.AddrPort().Addr()
		}
	case *net.UDPAddr:
		a.ip = remote.AddrPort().Addr()
	}
}

// stopClock fixes the response time, so that reading a body or saying goodbye
// does not count.
func (a *attempt) stopClock() {
	if a.facts.ResponseTime == 0 {
		a.facts.ResponseTime = time.Since(a.began) - a.detour
	}
}

func (a *attempt) finish(err error) {
	a.stopClock()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.facts.Connected, a.facts.IP, a.facts.Answered = a.connected, a.ip, err == nil
}

// connect opens a TCP connection that is closed when ctx ends, so that no read or
// write can outlast the check, whoever makes it.
func (a *attempt) connect(ctx context.Context, address string) (net.Conn, error) {
	a.enter(connecting)
	conn, err := a.dialer.stream(ctx, address)
	if err != nil {
		return nil, err
	}
	a.reached(conn.RemoteAddr())
	return closeWith(ctx, conn), nil
}

// boundConn is a connection whose life is tied to a context.
type boundConn struct {
	net.Conn
	untie func() bool
}

func closeWith(ctx context.Context, conn net.Conn) net.Conn {
	return &boundConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() })}
}

func (c *boundConn) Close() error {
	c.untie()
	return c.Conn.Close()
}

// courtesy is how long a check that has its answer spends on parting politely.
const courtesy = 250 * time.Millisecond

// part runs a protocol's goodbye, which keeps errors out of the server's log. It
// closes conn under a goodbye that takes too long.
func part(conn io.Closer, goodbye func()) {
	timer := time.AfterFunc(courtesy, func() { _ = conn.Close() })
	defer timer.Stop()
	goodbye()
}
