package harness

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// Behaviour is how a target or a receiver answers.
type Behaviour int

// The behaviours.
const (
	// Works answers 200.
	Works Behaviour = iota
	// Fails answers 503.
	Fails
	// Hangs holds a request until the behaviour changes or the caller gives up.
	Hangs
	// Drops closes the connection in place of an answer.
	Drops
)

// endpoint is a path whose behaviour can be switched.
type endpoint struct {
	mu        sync.Mutex
	behaviour Behaviour
	changed   chan struct{}
	requests  int
	hanging   atomic.Int32
}

// Set changes the behaviour, also for the requests that hang.
func (e *endpoint) Set(b Behaviour) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.behaviour = b
	if e.changed != nil {
		close(e.changed)
		e.changed = nil
	}
}

// Requests counts those that have arrived, answered or not.
func (e *endpoint) Requests() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.requests
}

// Hanging counts the requests that are being held.
func (e *endpoint) Hanging() int { return int(e.hanging.Load()) }

// arrive counts a request, and returns what to do with it.
func (e *endpoint) arrive() Behaviour {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.requests++
	return e.behaviour
}

func (e *endpoint) current() (Behaviour, <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.changed == nil {
		e.changed = make(chan struct{})
	}
	return e.behaviour, e.changed
}

func (e *endpoint) answer(w http.ResponseWriter, r *http.Request, b Behaviour) {
	if b == Hangs {
		e.hanging.Add(1)
		defer e.hanging.Add(-1)
	}
	for b == Hangs {
		var changed <-chan struct{}
		b, changed = e.current()
		if b == Hangs {
			select {
			case <-changed:
			case <-r.Context().Done():
				return
			}
		}
	}
	switch b {
	case Fails:
		w.WriteHeader(http.StatusServiceUnavailable)
	case Drops:
		panic(http.ErrAbortHandler)
	}
}

// Target is something to check, on a port of its own. It starts out working.
type Target struct {
	endpoint
	*httptest.Server
}

// NewTarget starts a target, which the caller closes.
func NewTarget() *Target {
	t := new(Target)
	t.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { t.answer(w, r, t.arrive()) }))
	return t
}
