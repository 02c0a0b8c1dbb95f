package manage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Standing is a Status with what a list of services shows beside it.
type Standing struct {
	Status
	// URL has its secrets masked, and is empty for a heartbeat.
	URL           string
	InMaintenance bool
}

// Standings lists the caller's services by name.
func (m *Manager) Standings(ctx context.Context, p auth.Principal) ([]Standing, error) {
	statuses, err := m.Statuses(ctx, p)
	if err != nil {
		return nil, err
	}
	return m.standings(ctx, statuses...)
}

// Standing returns one service's.
func (m *Manager) Standing(ctx context.Context, p auth.Principal, name string) (Standing, error) {
	status, err := m.Status(ctx, p, name)
	if err != nil {
		return Standing{}, err
	}
	standings, err := m.standings(ctx, status)
	if err != nil {
		return Standing{}, err
	}
	return standings[0], nil
}

func (m *Manager) standings(ctx context.Context, statuses ...Status) ([]Standing, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	calendar, now := catalog.Calendar(), time.Now()
	standings := make([]Standing, len(statuses))
	for i, status := range statuses {
		// A service is archived, never deleted, so a later catalog still has it.
		svc := catalog.Services[status.Service.Name]
		standings[i] = Standing{status, svc.URL.String(), calendar.Covers(svc, now)}
	}
	return standings, nil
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

// Glance is how a service has been lately.
type Glance struct {
	// Checks are the latest, newest first. Each speaks for Validity at most.
	Checks   []monitor.Result
	Validity time.Duration
	// Day runs from the first whole hour of the last 24.
	Day monitor.Period
}

// Glances returns a Glance with up to so many checks for each of the named
// services that the caller may see.
func (m *Manager) Glances(ctx context.Context, p auth.Principal, names []string, checks int) (map[string]Glance, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	query := store.UptimeQuery{Bounds: []time.Time{now.Add(time.Hour - monitor.Day).Truncate(time.Hour), now}}
	for _, name := range names {
		if s.sees(name) {
			query.Services = append(query.Services, name)
		}
	}
	if len(query.Services) == 0 {
		return nil, nil
	}
	days, err := m.store.Uptime(ctx, query)
	if err != nil {
		return nil, err
	}
	glances := make(map[string]Glance, len(days))
	for name, day := range days {
		recent, _, err := m.store.History(ctx, store.HistoryQuery{Service: name, Size: checks})
		if err != nil {
			return nil, err
		}
		glances[name] = Glance{recent, s.Services[name].Validity(), day[0]}
	}
	return glances, nil
}

// Backlogs tells an admin what each channel has not been given.
func (m *Manager) Backlogs(ctx context.Context, p auth.Principal) ([]monitor.Backlog, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	return m.store.Backlogs(ctx)
}
