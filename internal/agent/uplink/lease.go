package uplink

import (
	"net/netip"
	"time"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Assignment is what an agent must check.
type Assignment struct {
	// Epoch goes into the Order of each result. It is zero, and there are no
	// services, while another agent holds the location.
	Epoch    int64
	Services []*monitor.Service
	Allow    []netip.Prefix
}

// lease is what an agent knows of its hold on the location.
type lease struct {
	hello protocol.Hello
	last  protocol.Answer
	// Answers have come with no gap from steadySince to answeredAt.
	steadySince, answeredAt time.Time
}

func (l *lease) held() bool { return l.last.Epoch != 0 }

// yields is true for a term after an outage, when every agent looks silent. The
// holder then keeps its epoch, and the results that it buffered still count.
func (l *lease) yields() bool {
	steady := time.Since(l.answeredAt) < protocol.Term/2 && time.Since(l.steadySince) > protocol.Term
	return !l.answeredAt.IsZero() && !steady
}

func (l *lease) next() protocol.Hello {
	l.hello.Yield = l.yields()
	l.hello.N++
	return l.hello
}

func (l *lease) goodbye() protocol.Hello {
	l.hello.Leaving = true
	return l.next()
}

// accept calls assign if the answer changes anything.
func (l *lease) accept(a protocol.Answer, assign func(Assignment)) {
	if a.N <= l.last.N { // One server was slower than another.
		return
	}
	if time.Since(l.answeredAt) > protocol.Term/2 {
		l.steadySince = time.Now()
	}
	l.answeredAt = time.Now()
	if a.Unchanged {
		if a.Version != l.last.Version { // It answers a hello from before the last change.
			return
		}
		a.Services = l.last.Services
	}
	changed := l.last.N == 0 || a.Epoch != l.last.Epoch || a.Version != l.last.Version
	l.last, l.hello.Version = a, a.Version
	if !changed {
		return
	}
	services := make([]*monitor.Service, len(a.Services))
	for i, s := range a.Services {
		s.Meta = monitor.Meta{Restricted: s.Restricted, Version: s.Version}
		services[i] = &s.Service
	}
	assign(Assignment{a.Epoch, services, a.Allow})
}
