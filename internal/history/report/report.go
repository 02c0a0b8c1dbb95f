// Package report sums up a period for each service: availability, incidents and
// time to recover, with how much of the period was observed.
package report

import (
	"context"
	"fmt"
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
	monitor.Period
	// Incidents counts those that overlap the period, and Recovered those that
	// ended in it. Recovery is the whole length of the latter, added up.
	Incidents, Recovered int
	Recovery             time.Duration
}

// Build reports on a group, or on every service if group is empty. An archived
// service is listed only if it was watched in the period.
func Build(ctx context.Context, s *store.Store, from, to time.Time, group string) (Report, error) {
	if err := uptime.CheckSpan(from, to); err != nil {
		return Report{}, err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return Report{}, err
	}
	var names []string
	for name, svc := range catalog.Services {
		if group == "" || svc.Group == group {
			names = append(names, name)
		}
	}
	if group != "" && len(names) == 0 {
		return Report{}, fmt.Errorf("no service is in the group %q", group)
	}
	slices.Sort(names)
	periods, err := s.Uptime(ctx, store.UptimeQuery{Services: names, Bounds: []time.Time{from, to}, Latency: true})
	if err != nil {
		return Report{}, err
	}
	all, err := s.IncidentsDuring(ctx, names, from, to)
	if err != nil {
		return Report{}, err
	}
	incidents := map[string][]monitor.Incident{}
	for _, incident := range all {
		incidents[incident.Service] = append(incidents[incident.Service], incident)
	}

	r := Report{From: from, To: to.In(from.Location())}
	for _, name := range names {
		line := Line{Service: catalog.Services[name], Period: periods[name][0], Incidents: len(incidents[name])}
		for _, incident := range incidents[name] {
			if !incident.EndedAt.IsZero() && !incident.EndedAt.After(to) {
				line.Recovered++
				line.Recovery += incident.EndedAt.Sub(incident.StartedAt)
			}
		}
		if !line.Service.Meta.Archived || line.Checks > 0 {
			r.Lines = append(r.Lines, line)
		}
	}
	return r, nil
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
