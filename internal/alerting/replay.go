package alerting

import (
	"slices"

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

// longestBreak is how long an outage goes unwatched before its incident ends as such.
const longestBreak = monitor.Day

// Add takes the next checks, oldest first.
func (r *Replay) Add(results []monitor.Result) {
	for len(results) > 0 {
		era := r.life.At(results[0].CheckedAt)
		breaks := func(before, after monitor.Result) bool {
			return after.CheckedAt.Sub(before.CheckedAt) > era.Validity()+longestBreak
		}
		if breaks(r.last, results[0]) {
			r.incidents, r.state = r.Incidents(), &monitor.State{Service: era.Name, Status: monitor.Unknown}
		}
		n := 1
		for n < len(results) && (era.Until.IsZero() || results[n].CheckedAt.Before(era.Until)) && !breaks(results[n-1], results[n]) {
			n++
		}
		r.decide(uptime.Outline(era.Service), slices.Clone(results[:n]))
		results = results[n:]
	}
}

func (r *Replay) decide(def *monitor.Service, results []monitor.Result) {
	// Another monitor was watching, from the locations that its checks name.
	def.Quorum, def.Paused, def.Locations = def.QuorumOf(len(def.Locations)), false, nil
	for _, l := range r.state.Locations {
		if results[0].CheckedAt.Sub(fromMicros(l.CheckedAt)) <= def.Validity() {
			def.Locations = append(def.Locations, l.Location)
		}
	}
	for i, result := range results {
		if !slices.Contains(def.Locations, result.Location) {
			def.Locations = append(def.Locations, result.Location)
		}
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
