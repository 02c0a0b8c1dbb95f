package uptime

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Whole is the location under which a service is tallied by its quorum.
const Whole = ""

// Reach is the longest that one of the service's results can count for.
func Reach(svc *monitor.Service) time.Duration { return span(svc, svc.Deadline()) }

// span is how long a result counts if no newer one comes. The next check is due
// within one and a half intervals of its end; past that, nobody was looking.
func span(svc *monitor.Service, took time.Duration) time.Duration {
	if svc.Heartbeat != nil {
		return svc.Validity()
	}
	return min(max(took, 0), svc.Deadline()) + svc.Every()*3/2
}

// Timeline tallies one service's results into periods, for each location and for
// the Whole.
type Timeline struct {
	service *monitor.Service
	bounds  []time.Time
	// Tallies has, for each location, one tally for each period.
	Tallies map[string][]Tally

	// at is how far the tallies reach, and period the one that at is in.
	at     time.Time
	period int
	latest []sighting
}

// sighting is the newest result from a location.
type sighting struct {
	location string
	status   monitor.Status
	// It counts as maintenance until excused, and then as its status until expires.
	excused, expires time.Time
}

// NewTimeline returns a Timeline of the periods between the bounds.
func NewTimeline(svc *monitor.Service, bounds []time.Time) *Timeline {
	return &Timeline{service: svc, bounds: bounds, at: bounds[0], Tallies: map[string][]Tally{Whole: make([]Tally, len(bounds)-1)}}
}

// Add takes the next result, in the order of time. One from before the first
// bound counts for as long as it reaches past that.
func (t *Timeline) Add(r monitor.Result) error {
	t.advance(r.CheckedAt)
	seen := sighting{location: r.Location, status: r.Status, expires: r.CheckedAt.Add(span(t.service, r.Duration))}
	if r.Detail.Maintenance {
		// A heartbeat's result may count for a day, of which the window is a part.
		seen.excused = earlier(seen.expires, r.CheckedAt.Add(t.service.Deadline()+t.service.Every()*3/2))
	}
	if i := slices.IndexFunc(t.latest, func(s sighting) bool { return s.location == r.Location }); i >= 0 {
		t.latest[i] = seen
	} else {
		t.latest, t.Tallies[r.Location] = append(t.latest, seen), make([]Tally, len(t.bounds)-1)
	}

	if r.CheckedAt.Before(t.bounds[0]) || t.done() {
		return nil
	}
	for _, location := range [...]string{Whole, r.Location} {
		tally := &t.Tallies[location][t.period]
		tally.Checks++
		if r.Status.IsUp() && r.Duration >= 0 {
			if err := tally.AddLatency(r.Duration, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close counts the time after the last result, and reports whether some result
// reaches past the last bound.
func (t *Timeline) Close() (reachesOn bool) {
	t.advance(t.bounds[len(t.bounds)-1])
	return slices.ContainsFunc(t.latest, func(s sighting) bool { return s.expires.After(t.at) })
}

func (t *Timeline) done() bool { return t.period == len(t.bounds)-1 }

// advance counts the time up to to, in pieces within which nothing changes.
func (t *Timeline) advance(to time.Time) {
	for !t.done() && t.at.Before(to) {
		end := earlier(to, t.bounds[t.period+1])
		for _, s := range t.latest {
			for _, change := range [...]time.Time{s.excused, s.expires} {
				if change.After(t.at) {
					end = earlier(end, change)
				}
			}
		}
		t.count(end.Sub(t.at))
		if t.at = end; !t.at.Before(t.bounds[t.period+1]) {
			t.period++
		}
	}
}

func (t *Timeline) count(length time.Duration) {
	var up, down int
	var maintenance bool
	for _, s := range t.latest {
		if !s.expires.After(t.at) {
			continue
		}
		excused := s.excused.After(t.at)
		t.Tallies[s.location][t.period].spend(length, s.status, excused)
		maintenance = maintenance || excused
		if s.status.IsUp() {
			up++
		} else if s.status == monitor.Down {
			down++
		}
	}
	t.Tallies[Whole][t.period].spend(length, t.service.Verdict(up, 0, down, up+down), maintenance)
}

func (t *Tally) spend(length time.Duration, status monitor.Status, maintenance bool) {
	switch {
	case maintenance:
		t.Maintenance += length
	case status.IsUp():
		t.Up += length
	case status == monitor.Down:
		t.Down += length
	}
}
