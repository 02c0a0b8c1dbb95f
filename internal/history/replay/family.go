package replay

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// family is a service with all that it depends on, replayed in the order of time.
type family struct {
	Replay
	*history
	members []*member
	worlds  []*world
	// happenings are yet to come, in order.
	happenings []happening
	// silenced counts the silences in force.
	silenced map[alerting.Target]int
	now      time.Time
}

// happening is something other than a check.
type happening struct {
	at     time.Time
	happen func()
}

func newFamily(r Replay, h *history, names []string) *family {
	f := &family{Replay: r, history: h, silenced: map[alerting.Target]int{}, now: r.Span.From}
	for _, name := range names {
		f.members = append(f.members, &member{name: name, life: h.Life(name), next: monitor.Cursor{Service: name, CheckedAt: r.Span.From}})
	}
	for _, config := range r.Configs {
		f.worlds = append(f.worlds, newWorld(f, config))
	}
	f.listHappenings()
	return f
}

func (f *family) listHappenings() {
	add := func(at time.Time, happen func()) { f.happenings = append(f.happenings, happening{at, happen}) }
	targets := map[alerting.Target]bool{}
	for _, m := range f.members {
		targets[alerting.Target{Service: m.name}] = true
		for _, w := range f.worlds {
			if svc := w.config.Services[m.name]; svc != nil && svc.Group != "" {
				targets[alerting.Target{Group: svc.Group}] = true
			}
		}
		for _, at := range f.acknowledgements[m.name] {
			add(at, func() { f.each(func(w *world) { w.acknowledge(m.name) }) })
		}
		for i, era := range m.life.Eras[:len(m.life.Eras)-1] {
			add(era.Until, func() { f.redefine(m, m.life.Eras[i+1].Paused) })
		}
	}
	for target := range targets {
		for _, silence := range f.silences[target] {
			add(silence.From, func() { f.silenced[target]++ })
			add(silence.Until, func() { f.silenced[target]-- })
		}
	}
	for _, w := range f.planned {
		for _, at := range []time.Time{w.Since, w.Until} {
			if at.After(f.Span.From) {
				add(at, func() { f.each(func(w *world) { w.catalog = nil }) })
			}
		}
	}
	slices.SortStableFunc(f.happenings, func(a, b happening) int { return a.at.Compare(b.at) })
}

func (f *family) each(act func(*world)) {
	for _, w := range f.worlds {
		act(w)
	}
}

// redefine follows an edit of a member. A pause lasts until the next check, which may have been imported.
func (f *family) redefine(m *member, paused bool) {
	m.paused = paused
	f.each(func(w *world) { w.redefine(m.name) })
}

// play goes through the checks around each failure of a member.
func (f *family) play(ctx context.Context) error {
	var failures []monitor.Span
	for _, m := range f.members {
		failures = append(failures, f.failures[m.name]...)
	}
	slices.SortFunc(failures, func(a, b monitor.Span) int { return a.From.Compare(b.From) })
	if f.readAll {
		failures = []monitor.Span{f.Span}
	}
	for _, failure := range failures {
		if f.isCalm() {
			for _, m := range f.members {
				m.skipTo(failure.From.Add(-2 * f.validity(m, failure.From)))
			}
		}
		for {
			m, err := f.nextToReport(ctx)
			if err != nil {
				return err
			}
			if m == nil {
				f.passTime(f.Span.To)
				return nil
			}
			if m.unread[0].CheckedAt.After(failure.To) && f.isCalm() {
				break
			}
			f.report(m)
		}
	}
	return nil
}

func (f *family) validity(m *member, at time.Time) (longest time.Duration) {
	f.each(func(w *world) {
		if svc := w.definitionAt(m, at); svc != nil {
			longest = max(longest, svc.Validity())
		}
	})
	return longest
}

func (f *family) isCalm() bool {
	return !slices.ContainsFunc(f.worlds, func(w *world) bool { return len(w.troubled) > 0 })
}

// nextToReport is the member with the oldest unread check, and nil after the last.
func (f *family) nextToReport(ctx context.Context) (first *member, _ error) {
	for _, m := range f.members {
		if err := m.read(ctx, f.Store, f.Span.To); err != nil {
			return nil, err
		}
		if len(m.unread) > 0 && (first == nil || m.unread[0].CheckedAt.Before(first.unread[0].CheckedAt)) {
			first = m
		}
	}
	return first, nil
}

func (f *family) report(m *member) {
	check := m.unread[0]
	m.unread = m.unread[1:]
	f.passTime(check.CheckedAt)
	switch moment := (monitor.Span{From: check.CheckedAt, To: check.CheckedAt.Add(time.Microsecond)}); {
	case check.Detail.Stray:
		return
	case check.Status == monitor.Degraded: // It counts as up, and opens no incident.
		check.Status = monitor.Up
	case check.Status == monitor.Down && check.Detail.Maintenance && len(m.life.Maintenance(moment)) == 0:
		check.Status = monitor.Unknown // It was imported, and has only this mark to tell of its window.
	}
	if m.paused {
		f.redefine(m, false)
	}
	stray := false
	f.each(func(w *world) { stray = w.check(check) || stray })
	if stray && check.Status == monitor.Down {
		m.stray++
	}
}

// passTime goes through the happenings and the timers up to a time.
func (f *family) passTime(to time.Time) {
	reviewUntil := func(at time.Time) {
		f.each(func(w *world) { w.reviewUntil(at) })
		if at.After(f.now) {
			f.now = at
		}
	}
	for ; len(f.happenings) > 0 && !f.happenings[0].at.After(to); f.happenings = f.happenings[1:] {
		reviewUntil(f.happenings[0].at)
		f.happenings[0].happen()
		f.each(func(w *world) { w.wake("") })
	}
	reviewUntil(to)
}

func (f *family) member(name string) *member {
	i, _ := slices.BinarySearchFunc(f.members, name, func(m *member, name string) int { return strings.Compare(m.name, name) })
	return f.members[i]
}

func (f *family) resultOf(name string) Result {
	result := Result{Stray: f.member(name).stray}
	f.each(func(w *world) { result.Outages = append(result.Outages, w.outages[name]) })
	return result
}
