package monitor

import (
	"cmp"
	"slices"
	"time"
)

// Window is planned maintenance: checks go on, but no outage is announced and
// the time counts neither as up nor as down. It recurs by Cron, or happens once
// at Start. With no services and no groups it covers every service.
type Window struct {
	// Name identifies the window. The config may leave it out.
	Name     string    `json:"name"               yaml:"name,omitempty"`
	Title    string    `json:"title,omitempty"    yaml:"title,omitempty"`
	Services []string  `json:"services,omitempty" yaml:"services,omitempty"`
	Groups   []string  `json:"groups,omitempty"   yaml:"groups,omitempty"`
	Cron     string    `json:"cron,omitempty"     yaml:"cron,omitempty"`
	Timezone string    `json:"timezone,omitempty" yaml:"timezone,omitempty"`
	Start    time.Time `json:"start,omitzero"     yaml:"start,omitempty"`
	Duration Duration  `json:"duration"           yaml:"duration"`
	// Public shows the title to anyone. Otherwise it is for those who see all that the window covers.
	Public bool `json:"public,omitempty" yaml:"public,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}

// Covers reports whether the window applies to the service.
func (w *Window) Covers(s *Service) bool {
	return len(w.Services)+len(w.Groups) == 0 ||
		slices.Contains(w.Services, s.Name) || slices.Contains(w.Groups, s.Group)
}

// Next returns the first occurrence that has not ended by t, which may have
// begun already. ok is false if there is none.
func (w *Window) Next(t time.Time) (start, end time.Time, ok bool) {
	start = w.Start
	if w.Cron != "" {
		cron, err := ParseCron(w.Cron, w.Timezone)
		if err != nil {
			return start, end, false
		}
		start, ok = cron.After(t.Add(-w.Duration.Std()))
		if !ok {
			return start, end, false
		}
	}
	end = start.Add(w.Duration.Std())
	return start, end, end.After(t)
}

// During returns the parts of a span that are inside an occurrence, oldest first.
func (w *Window) During(in Span) (spans []Span) {
	occurrence := func(start time.Time) Span { return Span{start, start.Add(w.Duration.Std())}.Within(in.From, in.To) }
	if w.Cron == "" {
		return Merge([]Span{occurrence(w.Start)})
	}
	cron, err := ParseCron(w.Cron, w.Timezone)
	if err != nil {
		return nil
	}
	for start, ok := cron.After(in.From.Add(-w.Duration.Std())); ok && start.Before(in.To); start, ok = w.nextThatMatters(cron, start) {
		spans = append(spans, occurrence(start))
	}
	return Merge(spans)
}

// nextThatMatters returns the start after one, or the last of those that come before its
// occurrence ends. A window of a year that starts each minute has half a million of them.
func (w *Window) nextThatMatters(cron Cron, start time.Time) (next time.Time, ok bool) {
	end := start.Add(w.Duration.Std())
	next, ok = cron.After(start)
	// No start lies after bound and by the end.
	for bound := end; ok && bound.Sub(next) > time.Minute; {
		middle := next.Add(bound.Sub(next) / 2)
		if later, found := cron.After(middle); found && !later.After(end) {
			next = later
		} else {
			bound = middle
		}
	}
	return next, ok
}

// Latest is the last n of During, without a walk through all that come before them.
func (w *Window) Latest(in Span, n int) []Span {
	for back := w.Duration.Std() + time.Hour; ; back *= 8 {
		recent := in.Within(in.To.Add(-back), time.Time{})
		if spans := w.During(recent); len(spans) > n || !recent.From.After(in.From) {
			return spans[max(len(spans)-n, 0):]
		}
	}
}

// ShortestGap is the least time from one start to the next, among the coming ones. It is
// zero for a window that does not recur.
func (w *Window) ShortestGap(now time.Time) (gap time.Duration) {
	const looked = 60
	cron, err := ParseCron(w.Cron, "") // A change of the clocks must not shorten a day.
	if err != nil {
		return 0
	}
	last, ok := cron.After(now)
	// The starts of a rare window are slow to find, and a few years have all its gaps.
	for i := 0; ok && i < looked && (gap == 0 || last.Year() < now.Year()+4); i++ {
		var next time.Time
		next, ok = cron.After(last)
		if ok {
			gap, last = min(cmp.Or(gap, next.Sub(last)), next.Sub(last)), next
		}
	}
	return gap
}

// Active reports whether t is inside an occurrence.
func (w *Window) Active(t time.Time) bool {
	start, _, ok := w.Next(t)
	return ok && !start.After(t)
}

// Silence holds back the alerts of one service, or of one group, until it expires.
type Silence struct {
	ID        int64
	Service   string
	Group     string
	Until     time.Time
	Comment   string
	CreatedBy string
	// From is zero for one that was made before tocsin kept that.
	From time.Time
	// Deploy is the one that it holds the alerts for, or zero.
	Deploy int64
}
