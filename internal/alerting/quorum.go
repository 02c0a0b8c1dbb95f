package alerting

import (
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Locations says when the agents were last heard from.
type Locations struct {
	HeardAt map[string]time.Time
	// ListeningSince is how long some instance has been there to hear them, without a break.
	ListeningSince time.Time
}

// An agent is silent after three of its shortest intervals, within these bounds. It
// greets the server every two seconds.
const (
	shortestSilence = 5 * time.Second
	longestSilence  = time.Minute
)

type contact int

const (
	heard contact = iota
	// awaited is a location that has not been heard, while tocsin has only just begun to listen.
	awaited
	silent
)

func (d *decision) contactWith(location string) contact {
	interval, remote := d.Catalog.RemoteLocations()[location]
	limit := min(max(3*interval, shortestSilence), longestSilence)
	switch listening := d.Locations.ListeningSince; {
	case !remote || d.Now.Sub(d.Locations.HeardAt[location]) <= limit:
		return heard
	case listening.IsZero() || d.Now.Sub(listening) <= limit:
		return awaited
	default:
		return silent
	}
}

// poll is what a service's locations say at one time.
type poll struct {
	voters []*monitor.LocationState
	// heard also counts the locations whose vote may still come.
	heard int
}

// poll asks the locations at a time, on the occasion of a result from one of them.
func (s *service) poll(at time.Time, from string) (p poll) {
	listed, validity := s.def.CheckedFrom(), s.def.Validity()
	// While a backlog is being stored, the other locations' part of it may be next.
	backlog := s.Now.Sub(at) > validity
	if len(listed) > 1 && at.After(s.Now) { // An agent's clock may be ahead of the others'.
		at = later(s.Now, at.Add(-monitor.MaxClockLead))
	}
	for _, location := range listed {
		switch l := s.state.From(location); {
		case location != from && s.contactWith(location) == silent:
		case l != nil && l.Status != monitor.Unknown && at.Sub(fromMicros(l.CheckedAt)) <= validity:
			p.voters = append(p.voters, l)
			p.heard++
		case backlog || at.Sub(s.state.WatchedSince) < validity:
			p.heard++
		}
	}
	return p
}

func (p poll) count(match func(*monitor.LocationState) bool) (n int) {
	for _, l := range p.voters {
		if match(l) {
			n++
		}
	}
	return n
}

func (p poll) verdict(def *monitor.Service) monitor.Status {
	with := func(status monitor.Status) int {
		return p.count(func(l *monitor.LocationState) bool { return l.Status == status })
	}
	return def.Verdict(with(monitor.Up), with(monitor.Degraded), with(monitor.Down), p.heard)
}

// agrees reports whether a quorum of the locations match.
func (p poll) agrees(def *monitor.Service, match func(*monitor.LocationState) bool) bool {
	return p.count(match) >= def.QuorumOf(p.heard)
}
