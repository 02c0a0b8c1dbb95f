package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/page"
)

// plannedAhead is how early maintenance is announced.
const plannedAhead = 30 * monitor.Day

// roster is the one place that decides what is public. Nothing else in this
// package reads a definition or a state.
type roster struct {
	at time.Time
	// services are in the order of the page: by group, then by label.
	services        []*service
	byName, byAlias map[string]*service
	planned         []planned
}

type service struct {
	name, group string
	Label       string
	Look        page.Look
	latest      time.Duration
}

// planned is the next occurrence of a window. Services is empty if it covers all.
type planned struct {
	Title      string
	Start, End time.Time
	Services   []string
}

func (s *server) roster(ctx context.Context) (*roster, error) {
	return s.rosters.get(ctx, struct{}{}, s.readRoster)
}

func (s *server) readRoster(ctx context.Context) (*roster, error) {
	catalog, err := s.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	r := &roster{at: time.Now(), byName: map[string]*service{}, byAlias: map[string]*service{}}
	for name, svc := range catalog.Services {
		if svc.Public && !svc.Meta.Archived {
			r.byName[name] = &service{name: name, group: svc.Group, Label: svc.Label()}
		}
	}
	if len(r.byName) == 0 {
		return r, nil
	}
	r.services = slices.SortedFunc(maps.Values(r.byName), func(a, b *service) int {
		return cmp.Or(strings.Compare(a.group, b.group), strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)), strings.Compare(a.name, b.name))
	})
	states, err := s.store.States(ctx, r.names()...)
	if err != nil {
		return nil, err
	}
	for _, shown := range r.services {
		svc, state := catalog.Services[shown.name], cmp.Or(states[shown.name], &monitor.State{})
		status, _ := state.Current(svc, r.at)
		if shown.Look, shown.latest = page.LookNow(svc, status, catalog.Calendar().Covers(svc, r.at)), monitor.NoDuration; status.IsUp() {
			shown.latest = state.Duration
		}
		for _, alias := range svc.Aliases {
			r.byAlias[alias] = shown
		}
	}
	r.plan(catalog)
	return r, nil
}

func (r *roster) plan(catalog *monitor.Catalog) {
	private := func(name string) bool { return r.byName[name] == nil }
	hasPrivate := map[string]bool{}
	for name, svc := range catalog.Services {
		if private(name) && !svc.Meta.Archived {
			hasPrivate[svc.Group] = true
		}
	}
	for _, w := range catalog.Windows {
		start, end, ok := w.Next(r.at)
		if !ok || start.Sub(r.at) > plannedAhead {
			continue
		}
		next := planned{Title: w.Title, Start: start, End: end}
		for _, shown := range r.services {
			if w.Covers(catalog.Services[shown.name]) {
				next.Services = append(next.Services, shown.Label)
			}
		}
		// A title that was written about a private service may name it.
		if next.Title == "" || slices.ContainsFunc(w.Services, private) || slices.ContainsFunc(w.Groups, func(group string) bool { return hasPrivate[group] }) {
			next.Title = "Maintenance"
		}
		if len(next.Services) == 0 {
			continue
		}
		if len(next.Services) == len(r.services) && len(r.services) > 1 {
			next.Services = nil
		}
		r.planned = append(r.planned, next)
	}
	slices.SortStableFunc(r.planned, func(a, b planned) int { return a.Start.Compare(b.Start) })
}

func (r *roster) names() []string { return slices.Collect(maps.Keys(r.byName)) }
