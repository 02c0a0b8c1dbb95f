package manage

import (
	"cmp"
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

// UptimeQuery asks how a service spent each step of a span.
type UptimeQuery struct {
	// The span is by default the day up to now, and the step all of it.
	From, To *time.Time
	Step     time.Duration
	// Zone, unless nil, has steps of whole days end at its midnights.
	Zone *time.Location
	// Location is empty for all together.
	Location string
}

// Uptime answers a member.
func (m *Manager) Uptime(ctx context.Context, p auth.Principal, name string, q UptimeQuery) ([]monitor.Period, error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return nil, err
	}
	if err := monitor.CheckName(q.Location); q.Location != "" && err != nil {
		return nil, invalid("location", "%v", err)
	}
	bounds, err := q.bounds()
	if err != nil {
		return nil, err
	}
	periods, err := m.store.Uptime(ctx, store.UptimeQuery{Services: []string{name}, Location: q.Location, Bounds: bounds, Latency: true})
	return periods[name], err
}

func (q UptimeQuery) bounds() ([]time.Time, error) {
	to := *cmp.Or(q.To, new(time.Now()))
	// Steps that start on the hour are read from rollups.
	from := *cmp.Or(q.From, new(to.Add(-monitor.Day).Truncate(min(q.Step, monitor.Day))))
	if err := uptime.CheckSpan(from, to); err != nil {
		return nil, invalid("from", "%v", err)
	}
	origin := from.UTC()
	if q.Zone != nil && q.Step > 0 && q.Step%monitor.Day == 0 && from.Before(to) {
		if q.From == nil {
			from = midnight(to.Add(-monitor.Day), q.Zone)
		}
		origin = midnight(from, q.Zone)
	}
	bounds, err := uptime.Bounds(origin, to, q.Step)
	if err != nil {
		return nil, invalid("", "%v", err)
	}
	bounds[0] = from
	return bounds, nil
}

// midnight is the start of the day that t is in.
func midnight(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.In(zone).Date()
	return monitor.OnClock(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), zone).In(zone)
}

// Life tells a member what a service has been, from a time on.
func (m *Manager) Life(ctx context.Context, p auth.Principal, name string, from time.Time) (uptime.Life, error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return uptime.Life{}, err
	}
	past, err := m.store.Past(ctx, []string{name}, from)
	if err != nil {
		return uptime.Life{}, err
	}
	return past.Life(name), nil
}
