// Package report sums up a period for each service: availability, incidents and
// time to recover, with how much of the period was observed.
package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

// Report is one period. Its times are shown in the zone of From.
type Report struct {
	From, To time.Time
	Lines    []Line
}

// Line is one service in a Report.
type Line struct {
	Service *monitor.Service
	// Group is the one that it was in at the end of its spans, the time that the line is about.
	Group string
	spans []monitor.Span
	monitor.Period
	// Incidents counts those that overlap the period, and Recovered those that
	// recovered in it. Recovery is the whole length of the latter, added up.
	Incidents, Recovered int
	Recovery             time.Duration
}

// Build reports on every service, or on those of a group for the time that they were in
// it. An archived service is listed only if it was watched in the period.
func Build(ctx context.Context, s *store.Store, from, to time.Time, group string) (Report, error) {
	if err := uptime.CheckSpan(from, to); err != nil {
		return Report{}, err
	}
	lines, err := members(ctx, s, monitor.Span{From: from, To: to}, group)
	if err != nil {
		return Report{}, err
	}
	names := slices.Sorted(maps.Keys(lines))
	periods, err := s.Uptime(ctx, store.UptimeQuery{Services: names, Bounds: []time.Time{from, to}, Latency: true})
	if err != nil {
		return Report{}, err
	}
	incidents, err := s.IncidentsDuring(ctx, names, from, to)
	if err != nil {
		return Report{}, err
	}
	for _, incident := range incidents {
		lines[incident.Service].count(incident)
	}
	r := Report{From: from, To: to.In(from.Location())}
	for _, name := range names {
		line := lines[name]
		line.Period = periods[name][0]
		if first := line.spans[0]; !first.From.Equal(from) || !first.To.Equal(to) {
			line.Period, err = s.UptimeOver(ctx, name, line.spans)
			if err != nil {
				return Report{}, err
			}
		}
		if !line.Service.Meta.Archived || line.Checks > 0 || line.Up+line.Down+line.Maintenance > 0 {
			r.Lines = append(r.Lines, *line)
		}
	}
	return r, nil
}

// members begins a line for each service that was in the group during the period.
func members(ctx context.Context, s *store.Store, period monitor.Span, group string) (map[string]*Line, error) {
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	past, err := s.Past(ctx, slices.Collect(maps.Keys(catalog.Services)), period.From)
	if err != nil {
		return nil, err
	}
	lines := map[string]*Line{}
	for name, svc := range catalog.Services {
		life := past.Life(name)
		if spans := life.Where(period, func(s *monitor.Service) bool { return group == "" || s.Group == group }); len(spans) > 0 {
			lines[name] = &Line{Service: svc, Group: life.At(spans[len(spans)-1].To.Add(-1)).Group, spans: spans}
		}
	}
	if group != "" && len(lines) == 0 {
		return nil, fmt.Errorf("no service is in the group %q in that period", group)
	}
	return lines, nil
}

func (l *Line) count(incident monitor.Incident) {
	if !slices.ContainsFunc(l.spans, incident.Overlaps) {
		return
	}
	l.Incidents++
	endsIn := func(s monitor.Span) bool { return incident.EndedAt.After(s.From) && !incident.EndedAt.After(s.To) }
	if !incident.Unwatched && slices.ContainsFunc(l.spans, endsIn) {
		l.Recovered++
		l.Recovery += incident.EndedAt.Sub(incident.StartedAt)
	}
}

// MeanRecovery is the mean time to recover. ok is false if no incident ended.
func (l Line) MeanRecovery() (mean time.Duration, ok bool) {
	return l.Recovery / time.Duration(max(l.Recovered, 1)), l.Recovered > 0
}

// Observed is the share of the period so far that some check speaks for.
func (l Line) Observed() float64 {
	seen := l.Up + l.Down + l.Maintenance
	return float64(seen) / float64(max(seen+l.Unknown, 1))
}
