package manage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// GlanceChecks is how many of the latest a Glance has.
	GlanceChecks = 40
	// A glance serves everyone until its service's state changes, and no longer than this.
	glanceLife = 10 * time.Second
)

// Glance is how a service has been lately.
type Glance struct {
	Standing
	// Checks are the latest, newest first, and Life what the service was at each.
	Checks []monitor.Result
	Life   uptime.Life
	// Day is the last 24 hours.
	Day monitor.Period
}

// Glances returns a Glance for each of the named services that the caller may see.
// Nobody may change one.
func (m *Manager) Glances(ctx context.Context, p auth.Principal, names []string) (map[string]Glance, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !s.sees(name) })
	if len(names) == 0 {
		return nil, nil
	}
	// One at a time, so that many open dashboards leave the other cores to the checks.
	m.glancing.Lock()
	defer m.glancing.Unlock()
	states, err := m.store.States(ctx, names...)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	maps.DeleteFunc(m.glances, func(_ string, g Glance) bool { return now.Sub(g.Day.End) > glanceLife })
	glances := make(map[string]Glance, len(names))
	query := store.UptimeQuery{Bounds: []time.Time{now.Add(-monitor.Day), now}}
	for _, name := range names {
		g, known := m.glances[name]
		status := statusOf(s.Services[name], states[name], now)
		if !known || g.State.Version != status.State.Version {
			query.Services = append(query.Services, name)
		}
		g.Standing = Standing{status, s.maintenanceOf(s.Services[name], now)}
		glances[name] = g
	}
	if len(query.Services) == 0 {
		return glances, nil
	}
	days, err := m.store.Uptime(ctx, query)
	if err != nil {
		return nil, err
	}
	past, err := m.store.Past(ctx, query.Services, now)
	if err != nil {
		return nil, err
	}
	for name, day := range days {
		g := glances[name]
		g.Day, g.Life = day[0], past.Life(name)
		g.Checks, _, err = m.store.History(ctx, store.HistoryQuery{Service: name, Size: GlanceChecks})
		if err != nil {
			return nil, err
		}
		glances[name], m.glances[name] = g, g
	}
	return glances, nil
}
