package manage

import (
	"cmp"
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
	Status                  monitor.Status
	InMaintenance, Silenced bool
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
	silences, err := m.store.Silences(ctx)
	if err != nil {
		return nil, err
	}
	services, groups := map[string]bool{}, map[string]bool{}
	for _, silence := range silences {
		services[silence.Service], groups[silence.Group] = true, silence.Group != ""
	}
	entries, calendar, now := m.rosterOf(s.Catalog).byGroup, s.Calendar(), time.Now()
	return func(yield func(Listing) bool) {
		for _, e := range entries {
			if (p.Admin || s.sees(e.Name)) && !yield(Listing{e, found.statusOf(e.def), calendar.Covers(e.def, now), services[e.Name] || groups[e.Group]}) {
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
	standing := Standing{Status: statusOf(svc, states[name], now)}
	if !s.Calendar().Covers(svc, now) {
		return standing, err
	}
	for _, w := range s.Windows {
		start, end, ok := w.Next(now)
		if !ok || start.After(now) || !w.Covers(svc) || standing.Maintenance != nil && !end.After(standing.Maintenance.End) {
			continue
		}
		standing.Maintenance = &Occurrence{Start: start, End: end}
		if p.Admin || slices.Equal(w.Services, []string{name}) && len(w.Groups) == 0 { // A title may name others' services.
			standing.Maintenance.Title = cmp.Or(w.Title, w.Name)
		}
	}
	return standing, err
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
