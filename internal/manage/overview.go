package manage

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Standing is a Status with what a service's page shows beside it.
type Standing struct {
	Status
	// Maintenance is the window that covers the service now, if any.
	Maintenance *Occurrence
}

// Occurrence is one time that a window happens.
type Occurrence struct {
	Title      string
	Start, End time.Time
}

// Listing is a service in a list.
type Listing struct {
	*Entry
	Status        monitor.Status
	InMaintenance bool
	// Silence is the one that lasts longest, if any holds.
	Silence *monitor.Silence
}

// Listings yields the caller's services by group and then by label.
func (m *Manager) Listings(ctx context.Context, p auth.Principal) (iter.Seq[Listing], error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	found, err := m.exceptions(ctx, s.Catalog)
	if err != nil {
		return nil, err
	}
	silences, err := m.silences(ctx, s)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(silences, func(a, b monitor.Silence) int { return a.Until.Compare(b.Until) })
	services, groups := map[string]*monitor.Silence{}, map[string]*monitor.Silence{}
	for _, silence := range silences {
		if silence.Group != "" {
			groups[silence.Group] = &silence
		} else {
			services[silence.Service] = &silence
		}
	}
	longest := func(own, shared *monitor.Silence) *monitor.Silence {
		if own == nil || shared != nil && shared.Until.After(own.Until) {
			return shared
		}
		return own
	}
	entries, calendar, now := m.rosterOf(s.Catalog).byGroup, s.Calendar(), time.Now()
	return func(yield func(Listing) bool) {
		for _, e := range entries {
			if !p.Admin && !s.sees(e.Name) {
				continue
			}
			if !yield(Listing{e, found.statusOf(e.def), calendar.Covers(e.def, now), longest(services[e.Name], groups[e.Group])}) {
				return
			}
		}
	}, nil
}

// Standing returns one service's.
func (m *Manager) Standing(ctx context.Context, p auth.Principal, name string) (Standing, error) {
	s, err := m.scopeOf(ctx, p, name)
	if err != nil {
		return Standing{}, err
	}
	svc, err := s.need(name, monitor.Viewer)
	if err != nil {
		return Standing{}, err
	}
	states, err := m.store.States(ctx, name)
	now := time.Now()
	return Standing{statusOf(svc, states[name], now), s.maintenanceOf(svc, now)}, err
}

// maintenanceOf is the occurrence that covers a service longest, or nil.
func (s *accessScope) maintenanceOf(svc *monitor.Service, now time.Time) (longest *Occurrence) {
	if !s.Calendar().Covers(svc, now) {
		return nil
	}
	for _, w := range s.Windows {
		if !w.Covers(svc) {
			continue
		}
		if start, end, ok := w.Next(now); ok && !start.After(now) && (longest == nil || end.After(longest.End)) {
			longest = &Occurrence{Title: s.showWindow(w, map[string]bool{svc.Group: true}).Title, Start: start, End: end}
		}
	}
	return longest
}

// Owned lists the services that the caller owns, by group and then by label.
func (m *Manager) Owned(ctx context.Context, p auth.Principal) ([]*Entry, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(m.rosterOf(s.Catalog).byGroup), func(e *Entry) bool { return s.role(e.Name) != monitor.Owner }), nil
}

// Groups lists the groups of the caller's services, in order.
func (m *Manager) Groups(ctx context.Context, p auth.Principal) ([]string, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	groups := map[string]bool{}
	for svc := range s.visible {
		groups[svc.Group] = true
	}
	delete(groups, "")
	return slices.Sorted(maps.Keys(groups)), nil
}

// Backlogs tells an admin what each channel has not been given.
func (m *Manager) Backlogs(ctx context.Context, p auth.Principal) ([]monitor.Backlog, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	return m.store.Backlogs(ctx)
}
