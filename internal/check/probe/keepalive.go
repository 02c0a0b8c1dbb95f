package probe

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// A kept connection shows neither a renewed certificate nor a changed DNS record,
// so it is replaced after this long or this many requests.
const (
	maxConnectionAge  = 5 * time.Minute
	maxConnectionUses = 30
)

// keptConnection is the connection of a keep-alive service.
type keptConnection struct {
	mu      sync.Mutex
	current *http.Transport
	since   time.Time
	uses    int
}

func (k *keptConnection) transport(p *Probe) *http.Transport {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.uses >= maxConnectionUses || time.Since(k.since) >= maxConnectionAge {
		k.dropLocked()
	}
	if k.current == nil {
		k.current, k.since, k.uses = p.newTransport(p.target.Scheme), time.Now(), 0
		k.current.IdleConnTimeout = maxConnectionAge
	}
	k.uses++
	return k.current
}

func (k *keptConnection) drop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dropLocked()
}

func (k *keptConnection) dropLocked() {
	if k.current != nil {
		k.current.CloseIdleConnections()
		k.current = nil
	}
}

// drain reads a short body that nobody needs, so that its connection can be used
// again. A long or slow one costs the connection instead, and nothing else.
func drain(body io.ReadCloser) {
	const worthReading = 256 << 10
	part(body, func() { _, _ = io.CopyN(io.Discard, body, worthReading) })
}
