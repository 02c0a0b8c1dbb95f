package uptime

import (
	"slices"
	"sort"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Life is what a service has been at each time. Every figure goes by the definition of
// its own time, so an edit changes none from before it.
type Life struct {
	// Eras are oldest first. The first has no beginning, so it covers imported checks.
	Eras []Era
	// Windows may include some that never covered the service.
	Windows []WindowEra
}

// Era is a definition until the edit that replaced it. Until is zero for the present one.
type Era struct {
	*monitor.Service
	Until time.Time
}

// WindowEra is a window's definition for as long as it held. A zero time is no bound.
type WindowEra struct {
	*monitor.Window
	Since, Until time.Time
}

// Outline keeps of a definition what bears on figures, which leaves out every secret.
func Outline(svc *monitor.Service) *monitor.Service {
	outline := &monitor.Service{
		Name: svc.Name, Group: svc.Group, Interval: svc.Interval, Timeout: svc.Timeout,
		Locations: slices.Clone(svc.CheckedFrom()), Quorum: svc.Quorum, Paused: !isWatched(svc), Alert: svc.Alert,
	}
	outline.Alert.Channels, outline.Alert.RemindEvery, outline.Alert.AcknowledgeFor, outline.Alert.Degraded = nil, 0, 0, false
	if svc.Heartbeat != nil {
		outline.Heartbeat = new(*svc.Heartbeat)
		outline.Heartbeat.Token, outline.Heartbeat.PingKey = "", ""
	}
	return outline
}

func isWatched(svc *monitor.Service) bool { return !svc.Paused && !svc.Meta.Archived }

// Name is the service's.
func (l Life) Name() string { return l.Eras[0].Name }

// At returns the era that t is in.
func (l Life) At(t time.Time) Era { return l.Eras[l.index(t)] }

func (l Life) index(t time.Time) int {
	return sort.Search(len(l.Eras)-1, func(i int) bool { return l.Eras[i].Until.After(t) })
}

// Where returns the parts of a span in which the definition matches.
func (l Life) Where(in monitor.Span, match func(*monitor.Service) bool) (spans []monitor.Span) {
	for i := l.index(in.From); i < len(l.Eras) && in.From.Before(in.To); i++ {
		part := in.Within(time.Time{}, l.Eras[i].Until)
		if match(l.Eras[i].Service) {
			spans = append(spans, part)
		}
		in.From = part.To
	}
	return monitor.Merge(spans)
}

// Maintenance returns the parts of a span in which some window covered the service.
func (l Life) Maintenance(in monitor.Span) (spans []monitor.Span) {
	for _, w := range l.Windows {
		for _, covered := range l.Where(in.Within(w.Since, w.Until), w.Covers) {
			spans = append(spans, w.During(covered)...)
		}
	}
	return monitor.Merge(spans)
}

// Key is the location under which a location's figures are kept on the day of t. A
// service's only location has those of the Whole, which spares it a second set of rollups.
func (l Life) Key(location string, t time.Time) string {
	day := monitor.Span{From: Daily.Floor(t), To: Daily.Floor(t).Add(monitor.Day)}
	hasOthers := func(svc *monitor.Service) bool { return !slices.Equal(svc.CheckedFrom(), []string{location}) }
	if location == Whole || len(l.Where(day, hasOthers)) == 0 {
		return Whole
	}
	return location
}

// Reach is the longest that one of the service's results can count for.
func (l Life) Reach() (reach time.Duration) {
	for _, era := range l.Eras {
		reach = max(reach, validity(era.Service, era.Deadline()))
	}
	return reach
}

// MostLocations is the most that have checked the service at one time.
func (l Life) MostLocations() (n int) {
	for _, era := range l.Eras {
		n = max(n, len(era.CheckedFrom()))
	}
	return n
}

// validity is how long a result counts if no newer one comes. The next check is due
// within one and a half intervals of its end; past that, nobody was looking.
func validity(svc *monitor.Service, took time.Duration) time.Duration {
	if svc.Heartbeat != nil {
		return svc.Validity()
	}
	return min(max(took, 0), svc.Deadline()) + svc.Every()*3/2
}

// expiry is when a result stops counting. One that still counts at an edit goes on by the
// new definition, unless that has no use for it.
func (l Life) expiry(r *monitor.Result) time.Time {
	i, since := l.index(r.CheckedAt), r.CheckedAt
	if r.Detail.Stray && !l.Eras[i].IsProbedFrom(r.Location) {
		return since
	}
	for ; ; i++ {
		era := l.Eras[i]
		expires := later(since, r.CheckedAt.Add(validity(era.Service, r.Duration)))
		if era.Until.IsZero() || !expires.After(era.Until) {
			return expires
		}
		since = era.Until
		if endsResults(era.Service, l.Eras[i+1].Service, r.Location) {
			return since
		}
	}
}

func endsResults(before, after *monitor.Service, location string) bool {
	return isWatched(before) && !isWatched(after) || (before.Heartbeat == nil) != (after.Heartbeat == nil) ||
		slices.Contains(before.CheckedFrom(), location) && !slices.Contains(after.CheckedFrom(), location)
}
