package manage

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

// Uptime tells a member how a service spent each step of a span. The span is by
// default the day up to now, the step all of it, and the location all together.
func (m *Manager) Uptime(ctx context.Context, p auth.Principal, name string, from, to *time.Time, step time.Duration, location string) ([]monitor.Period, error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return nil, err
	}
	if err := monitor.CheckName(location); location != "" && err != nil {
		return nil, invalid("location", "%v", err)
	}
	if to == nil {
		to = new(time.Now())
	}
	if from == nil {
		// Steps that start on the hour are read from rollups.
		from = new(to.Add(-monitor.Day).Truncate(min(step, monitor.Day)))
	}
	if err := uptime.CheckSpan(*from, *to); err != nil {
		return nil, invalid("from", "%v", err)
	}
	bounds, err := uptime.Bounds(*from, *to, step)
	if err != nil {
		return nil, invalid("", "%v", err)
	}
	periods, err := m.store.Uptime(ctx, store.UptimeQuery{Services: []string{name}, Location: location, Bounds: bounds, Latency: true})
	return periods[name], err
}
