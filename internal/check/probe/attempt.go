package probe

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/secret"
)

// attempt is one check in progress, or one step of it.
type attempt struct {
	*Probe
	allowance
	began time.Time
	// earlier is the time that a flow has used before this step.
	earlier time.Duration
	facts   condition.Facts
	// overdue is the certificate that should have been renewed by now, if any.
	overdue condition.Expiry
	// certificateWarned is set if a warning is about a certificate's end.
	certificateWarned bool
	// stale is set if a kept connection must be replaced.
	stale bool
	// inspected asks for the evidence of a good check too.
	inspected bool
	// bearer is the OAuth2 token in use, and detour the time spent buying it, which is not the target's.
	bearer string
	detour time.Duration
	// learned are the secrets that came up during the check, which nothing may repeat.
	learned secret.Hider
	cookies cookies
	flow    *flow

	// These are for the evidence: the last response, its body if no condition has read
	// it or else as much as came, and the last handshake's certificates.
	response    *http.Response
	unread      io.ReadCloser
	partialBody string
	chain       []*x509.Certificate

	cancel  context.CancelFunc
	buffers *buffers

	// Libraries dial on goroutines of their own, which may outlast the check.
	mu        sync.Mutex
	stage     string
	watch     stopwatch
	connected bool
	ip        netip.Addr
	remote    net.Addr
}

func (a *attempt) deadline() time.Time { return a.began.Add(a.service.Deadline() - a.earlier) }

func (a *attempt) enter(stage string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.enterLocked(stage)
}

func (a *attempt) enterLocked(stage string) {
	a.stage = stage
	a.watch.switchTo(stage, time.Since(a.began))
}

// resolved ends the look-up. It is called for each address that is tried.
func (a *attempt) resolved() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stage == resolving {
		a.enterLocked(connecting)
	}
}

// reached notes that the target is there. After a redirect, the first address stands as [IP].
func (a *attempt) reached(remote net.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.enterLocked(waiting)
	a.connected, a.remote = true, remote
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
	now := time.Since(a.began)
	if a.facts.ResponseTime == 0 {
		a.facts.ResponseTime = now - a.detour
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.watch.switchTo("", now)
}

func (a *attempt) finish(err error) {
	a.stopClock()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.facts.Connected, a.facts.IP, a.facts.Answered = a.connected, a.ip, err == nil
}

// hangUp comes after the verdict, since a failed check still wants the start of the body.
func (a *attempt) hangUp() {
	if a.unread != nil {
		if a.kept != nil {
			drain(a.unread)
		}
		_ = a.unread.Close()
	}
	if a.cancel != nil {
		a.cancel()
	}
	if a.stale && a.kept != nil {
		a.kept.drop()
	}
	a.buffers.giveBack()
}

// dialerFor returns a dialer that tells the check when the host has been looked up.
func (a *attempt) dialerFor(address string) *dialer {
	if host := hostOf(address); strings.Contains(host, ":") || strings.Trim(host, "0123456789.") == "" {
		a.enter(connecting)
		return &a.dialer
	}
	a.enter(resolving)
	watched := a.dialer
	watched.resolved = a.resolved
	return &watched
}

// dial opens a TCP connection to the target.
func (a *attempt) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := a.dialerFor(address).stream(ctx, address)
	if err == nil {
		a.reached(conn.RemoteAddr())
	}
	return conn, err
}

// connect opens a TCP connection that is closed when ctx ends, so that no read or
// write can outlast the check, whoever makes it.
func (a *attempt) connect(ctx context.Context, address string) (net.Conn, error) {
	conn, err := a.dial(ctx, address)
	if err != nil {
		return nil, err
	}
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
