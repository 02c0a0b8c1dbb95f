package alerting

import (
	"slices"
	"sort"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// Replay runs a service's stored checks through Decide, to find the incidents that they
// would have opened.
type Replay struct {
	life      uptime.Life
	state     *monitor.State
	incidents []monitor.Incident
	last      monitor.Result
}

// NewReplay returns a Replay that has seen no check.
func NewReplay(life uptime.Life) *Replay {
	return &Replay{life: life, state: &monitor.State{Service: life.Name(), Status: monitor.Unknown}}
}

// Add takes the next checks, oldest first.
func (r *Replay) Add(results []monitor.Result) {
	for len(results) > 0 {
		era, n := r.life.At(results[0].CheckedAt), len(results)
		if !era.Until.IsZero() {
			n = sort.Search(n, func(i int) bool { return !results[i].CheckedAt.Before(era.Until) })
		}
		r.decide(uptime.Outline(era.Service), slices.Clone(results[:n]))
		results = results[n:]
	}
}

func (r *Replay) decide(def *monitor.Service, results []monitor.Result) {
	def.Paused = false // Another monitor was watching.
	for i, result := range results {
		if result.Detail.Maintenance && result.Status == monitor.Down {
			results[i].Status = monitor.Unknown
		}
	}
	r.last = results[len(results)-1]
	effects := Decide(Snapshot{
		Now: r.last.CheckedAt, Catalog: &monitor.Catalog{Services: map[string]*monitor.Service{def.Name: def}},
		States: map[string]*monitor.State{def.Name: r.state}, NewEventID: func() string { return "" },
	}, Inputs{Results: results})

	// An incident's id is its place in the list, from 1.
	ids := make([]int64, len(effects.Opened))
	for i := range ids {
		ids[i] = int64(len(r.incidents) + i + 1)
	}
	effects.NumberIncidents(ids)
	for _, closed := range effects.Closed {
		r.incidents[closed.ID-1].EndedAt = closed.EndedAt
	}
	for _, opened := range effects.Opened {
		r.incidents = append(r.incidents, *opened)
	}
	if len(effects.States) > 0 {
		r.state = effects.States[0]
	}
}

// InOutage reports whether an incident is open, or may be about to.
func (r *Replay) InOutage() bool { return r.state.Outage != nil || r.state.Status == monitor.Down }

// Incidents returns them oldest first. One that is still open ends with the checks.
func (r *Replay) Incidents() []monitor.Incident {
	incidents := slices.Clone(r.incidents)
	if outage := r.state.Outage; outage != nil {
		open := &incidents[outage.Incident-1]
		open.EndedAt, open.Unwatched = r.last.CheckedAt.Add(r.life.At(r.last.CheckedAt).Every()), r.last.Status == monitor.Down
		if from := r.state.From(r.last.Location); r.last.Status.IsUp() && from != nil {
			open.EndedAt = later(fromMicros(from.StreakAt), open.StartedAt)
		}
	}
	return incidents
}
