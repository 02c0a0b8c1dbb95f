package uptime

import (
	"slices"
	"sort"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Whole is the location under which a service is tallied by its quorum.
const Whole = ""

// Timeline tallies one service's results into periods, for each location and for
// the Whole. Every figure of uptime or downtime comes from one.
type Timeline struct {
	life        Life
	bounds      []time.Time
	maintenance []monitor.Span
	// Tallies has, for each location, one tally for each period.
	Tallies map[string][]Tally

	// at is how far the tallies reach, and period the one that at is in.
	at     time.Time
	period int
	latest []latestResult
}

// latestResult is the newest from a location.
type latestResult struct {
	location string
	status   monitor.Status
	// It counts as maintenance until excused, and then as its status until expires.
	excused, expires time.Time
}

// NewTimeline returns a Timeline of the periods between the bounds.
func NewTimeline(life Life, bounds []time.Time) *Timeline {
	// A check from before the first bound may have been made in a window.
	from, to := bounds[0], bounds[len(bounds)-1]
	around := monitor.Span{From: from.Add(-oneCheck(life.At(from).Service)), To: to.Add(time.Microsecond)}
	return &Timeline{
		life: life, bounds: bounds, maintenance: life.Maintenance(around), at: from,
		Tallies: map[string][]Tally{Whole: make([]Tally, len(bounds)-1)},
	}
}

// oneCheck is the longest time from a probe's check to its next.
func oneCheck(svc *monitor.Service) time.Duration { return svc.Deadline() + svc.Every()*3/2 }

// Add takes the next result, in the order of time. One from before the first
// bound counts for as long as it reaches past that.
func (t *Timeline) Add(r monitor.Result) error {
	t.advance(r.CheckedAt)
	seen := latestResult{location: r.Location, status: r.Status, expires: t.life.expiry(&r)}
	switch window, inside := t.windowAt(r.CheckedAt); {
	case inside && r.Status == monitor.Down && t.life.At(r.CheckedAt).Heartbeat == nil:
		// A target that fails during its maintenance says nothing of the time after it.
		seen.expires = earlier(seen.expires, window.To)
	case !inside && r.Detail.Maintenance:
		// An imported check has only this mark to tell of its window.
		seen.excused = earlier(seen.expires, r.CheckedAt.Add(oneCheck(t.life.At(r.CheckedAt).Service)))
	}
	if i := slices.IndexFunc(t.latest, func(s latestResult) bool { return s.location == r.Location }); i >= 0 {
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

// windowAt returns the maintenance that a time is inside, or else the next, which may be empty.
func (t *Timeline) windowAt(at time.Time) (window monitor.Span, inside bool) {
	i := sort.Search(len(t.maintenance), func(i int) bool { return t.maintenance[i].To.After(at) })
	if i == len(t.maintenance) {
		return window, false
	}
	return t.maintenance[i], !t.maintenance[i].From.After(at)
}

// Close counts the time after the last result, and reports whether some result
// reaches past the last bound.
func (t *Timeline) Close() (reachesOn bool) {
	t.advance(t.bounds[len(t.bounds)-1])
	return slices.ContainsFunc(t.latest, func(s latestResult) bool { return s.expires.After(t.at) })
}

func (t *Timeline) done() bool { return t.period == len(t.bounds)-1 }

// advance counts the time up to to, in pieces within which nothing changes.
func (t *Timeline) advance(to time.Time) {
	for !t.done() && t.at.Before(to) {
		end := earlier(to, t.bounds[t.period+1])
		stopAt := func(changes ...time.Time) {
			for _, change := range changes {
				if change.After(t.at) {
					end = earlier(end, change)
				}
			}
		}
		era := t.life.At(t.at)
		window, inside := t.windowAt(t.at)
		stopAt(era.Until, window.From, window.To)
		for _, s := range t.latest {
			stopAt(s.excused, s.expires)
		}
		t.count(era.Service, end.Sub(t.at), inside)
		t.at = end
		if !t.at.Before(t.bounds[t.period+1]) {
			t.period++
		}
	}
}

func (t *Timeline) count(svc *monitor.Service, length time.Duration, inWindow bool) {
	var up, down int
	var maintenance bool
	for _, s := range t.latest {
		if !s.expires.After(t.at) {
			continue
		}
		excused := inWindow || s.excused.After(t.at)
		t.Tallies[s.location][t.period].spend(length, s.status, excused)
		maintenance = maintenance || excused
		if s.status.IsUp() {
			up++
		} else if s.status == monitor.Down {
			down++
		}
	}
	t.Tallies[Whole][t.period].spend(length, svc.Verdict(up, 0, down, up+down), maintenance)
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
