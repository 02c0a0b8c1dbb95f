package alerting

import (
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Holds are what can keep bad news back, beside the catalog's maintenance windows.
type Holds struct {
	// Silenced has the services and the groups under a silence.
	Silenced map[Target]bool
	// Undelivered has the sequence of the newest bad news that is pending or parked in each
	// line of the services that Awaiting lists.
	Undelivered map[Line]int64
	// Parents has the states that Parents lists, unless they are locked.
	Parents map[string]*monitor.State
}

// Target is one service or one group.
type Target struct{ Service, Group string }

// hold says whether a service's bad news waits.
type hold struct {
	// lasts is set for a window, a silence, or a failing service that it depends on.
	lasts bool
	// awaits are the services whose next check will tell.
	awaits []string
	// unheard are failing services that it depends on, and that nobody hears of.
	unheard []string
}

func (s *service) hold(at time.Time) (h hold) {
	if s.isMuted(s.def, at) {
		return hold{lasts: true}
	}
	for _, name := range s.def.DependsOn {
		switch s.dependencyVerdict(name, at) {
		case parentHolds:
			return hold{lasts: true}
		case parentUnheard:
			h.unheard = append(h.unheard, name)
		case parentUnchecked:
			h.awaits = append(h.awaits, name)
		case parentRecovered:
			h.awaits = append(h.awaits, s.def.Name)
		}
	}
	return h
}

func (d *decision) isMuted(def *monitor.Service, at time.Time) bool {
	return d.Holds.Silenced[Target{Service: def.Name}] || def.Group != "" && d.Holds.Silenced[Target{Group: def.Group}] ||
		d.Catalog.Calendar().Covers(def, at)
}
