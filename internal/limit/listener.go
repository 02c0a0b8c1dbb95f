package limit

import (
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// How long a connection is safe from being closed to make room.
const (
	// headerGrace covers the time from a handshake, or from a reply, to the next request.
	headerGrace  = 250 * time.Millisecond
	requestGrace = 5 * time.Second
)

// Listener keeps an HTTP server to a number of connections, so that they leave
// descriptors for the checks. When all are taken it closes one of the peer that has
// the most. Only to stop accepting would let idle connections lock everybody out.
type Listener struct {
	net.Listener
	most int

	mu    sync.Mutex
	open  map[net.Conn]connection
	peers map[netip.Prefix]int
	freed chan struct{}
}

type connection struct {
	peer netip.Prefix
	// safeUntil is the end of its grace.
	safeUntil time.Time
	active    bool
}

// NewListener returns a Listener whose Track must be the server's ConnState.
func NewListener(inner net.Listener, most int) *Listener {
	return &Listener{Listener: inner, most: most, open: map[net.Conn]connection{}, peers: map[netip.Prefix]int{}, freed: make(chan struct{}, 1)}
}

// Accept returns the next connection once there is room for it.
func (l *Listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	for err == nil && !l.admit(c) {
		select {
		case <-l.freed:
		case <-time.After(headerGrace / 5):
		}
	}
	return c, err
}

func (l *Listener) admit(c net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.most {
		victim := l.victim()
		if victim == nil {
			return false
		}
		l.forget(victim)
		_ = victim.Close() // Its server may have closed it a moment ago.
	}
	peer := peerOf(c)
	l.open[c] = connection{peer, time.Now().Add(headerGrace), false}
	l.peers[peer]++
	return true
}

// victim is one of the largest peer's connections whose grace is over: the longest idle,
// or else the one with the oldest request. It is nil if there is none.
func (l *Listener) victim() (victim net.Conn) {
	largest, now := 0, time.Now()
	for _, n := range l.peers {
		largest = max(largest, n)
	}
	for c, state := range l.open {
		if state.safeUntil.Before(now) && l.peers[state.peer] == largest && (victim == nil || state.goesBefore(l.open[victim])) {
			victim = c
		}
	}
	return victim
}

func (c connection) goesBefore(other connection) bool {
	if c.active != other.active {
		return other.active
	}
	return c.safeUntil.Before(other.safeUntil)
}

// Track follows a connection's state.
func (l *Listener) Track(c net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch known, ok := l.open[c]; {
	case !ok:
	case state == http.StateActive:
		l.open[c] = connection{known.peer, time.Now().Add(requestGrace), true}
	case state == http.StateIdle:
		l.open[c] = connection{known.peer, time.Now().Add(headerGrace), false}
	case state == http.StateClosed || state == http.StateHijacked:
		l.forget(c)
		select {
		case l.freed <- struct{}{}:
		default:
		}
	}
}

func (l *Listener) forget(c net.Conn) {
	peer := l.open[c].peer
	delete(l.open, c)
	l.peers[peer]--
	if l.peers[peer] == 0 {
		delete(l.peers, peer)
	}
}

// peerOf is an IPv4 address, or the /64 that one IPv6 machine can fill.
func peerOf(c net.Conn) netip.Prefix {
	remote, _ := c.RemoteAddr().(*net.TCPAddr)
	address := remote.AddrPort().Addr().Unmap()
	return netip.PrefixFrom(address, min(address.BitLen(), 64)).Masked()
}
