package monitor

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Calendar tells whether services are in maintenance. It finds a service's windows
// by index, and remembers their occurrences, since every stored check asks.
type Calendar struct {
	everything         []*scheduled
	byService, byGroup map[string][]*scheduled
	// bySchedule lets the next catalog's calendar keep what this one has worked out.
	bySchedule map[schedule]*scheduled
}

// schedule is all that a window's occurrences depend on.
type schedule struct {
	cron, timezone string
	start          time.Time
	duration       Duration
}

// scheduled is a window with the occurrences that were last asked about. There are
// two, since a batch can hold checks from both sides of an occurrence's end.
type scheduled struct {
	*Window
	mu     sync.Mutex
	recent [2]occurrence
}

// occurrence is Window.Next of asked, and so of any later time before end.
type occurrence struct {
	asked, start, end time.Time
	known, exists     bool
}

// NewCalendar returns a Calendar of the windows.
func NewCalendar(windows []*Window) *Calendar { return newCalendar(windows, nil) }

// newCalendar takes over the occurrences that earlier, which may be nil, has found. One can
// take milliseconds, and every edit of anything makes a new calendar.
func newCalendar(windows []*Window, earlier *Calendar) *Calendar {
	c := &Calendar{byService: map[string][]*scheduled{}, byGroup: map[string][]*scheduled{}, bySchedule: map[schedule]*scheduled{}}
	earlier = cmp.Or(earlier, &Calendar{})
	for _, w := range windows {
		key := schedule{w.Cron, w.Timezone, w.Start.UTC(), w.Duration}
		s := cmp.Or(c.bySchedule[key], earlier.bySchedule[key], &scheduled{Window: w})
		c.bySchedule[key] = s
		if len(w.Services)+len(w.Groups) == 0 {
			c.everything = append(c.everything, s)
		}
		for _, name := range w.Services {
			c.byService[name] = append(c.byService[name], s)
		}
		for _, name := range w.Groups {
			c.byGroup[name] = append(c.byGroup[name], s)
		}
	}
	return c
}

// Covers reports whether the service is in some window at t.
func (c *Calendar) Covers(svc *Service, t time.Time) bool {
	active := func(s *scheduled) bool { return s.active(t) }
	return slices.ContainsFunc(c.everything, active) ||
		slices.ContainsFunc(c.byService[svc.Name], active) || slices.ContainsFunc(c.byGroup[svc.Group], active)
}

// Until returns when the last of the windows ends that the service is in at t.
func (c *Calendar) Until(svc *Service, t time.Time) (end time.Time, inside bool) {
	for _, s := range slices.Concat(c.everything, c.byService[svc.Name], c.byGroup[svc.Group]) {
		if o := s.around(t); o.covers(t) && o.end.After(end) {
			end, inside = o.end, true
		}
	}
	return end, inside
}

// Earliest returns the first moment from t on at which the service is in some window.
func (c *Calendar) Earliest(svc *Service, t time.Time) (first time.Time, found bool) {
	for _, list := range [...][]*scheduled{c.everything, c.byService[svc.Name], c.byGroup[svc.Group]} {
		for _, s := range list {
			if o := s.around(t); o.exists && (!found || o.start.Before(first)) {
				first, found = o.start, true
			}
		}
	}
	return Span{From: first}.Within(t, time.Time{}).From, found
}

func (s *scheduled) active(t time.Time) bool { return s.around(t).covers(t) }

func (o occurrence) covers(t time.Time) bool { return o.exists && !o.start.After(t) }

// around returns the first occurrence that has not ended by t.
func (s *scheduled) around(t time.Time) occurrence {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.recent[0].holdsAt(t) {
		s.recent[0], s.recent[1] = s.recent[1], s.recent[0]
	}
	o := &s.recent[0]
	if !o.holdsAt(t) {
		// Checks are stored a little out of order, so the answer should reach back a little.
		*o = s.occurrenceAt(t.Add(-time.Minute))
	}
	if !o.holdsAt(t) {
		*o = s.occurrenceAt(t)
	}
	return *o
}

func (s *scheduled) occurrenceAt(t time.Time) occurrence {
	start, end, exists := s.Next(t)
	return occurrence{asked: t, start: start, end: end, known: true, exists: exists}
}

func (o *occurrence) holdsAt(t time.Time) bool {
	return o.known && !t.Before(o.asked) && (!o.exists || t.Before(o.end))
}
