// Package report sums up a period for each service: availability, incidents and
// time to recover, with how much of the period was observed.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

// Report is one period. Its times are shown in the zone of From.
type Report struct {
	From, To time.Time
	// Subject is the group or the service that was asked for, and empty for all.
	Subject string
	Lines   []Line
	// Total adds up the lines' times and counts. It has no percentiles.
	Total Total
	// Outages are the latest MaxOutages of the incidents that the lines count, oldest first.
	Outages     []Outage
	Corrections []monitor.Correction
}

// MaxOutages bounds the list in a report.
const MaxOutages = 5000

// Outage is an incident with its public notes. Its reason is for members, and is left out.
type Outage struct {
	Service            *monitor.Service
	StartedAt, EndedAt time.Time
	// Down is how much of it counts as down, inside the period or not.
	Down  time.Duration
	Notes []string
}

// Query says what to report on.
type Query struct {
	// From's zone is that of the report.
	From, To       time.Time
	Group, Service string
	// Sees, unless nil, says which services the reader may know of.
	Sees func(name string) bool
}

// QueryError says why a query has no report. It is fit to show.
type QueryError struct{ error }

// ParseMonth returns the start of a month such as 2027-03, and that of the next.
func ParseMonth(text string, zone *time.Location) (from, to time.Time, _ error) {
	for _, layout := range []string{"2006-1", "2006/1", "1/2006", "1.2006", "Jan 2006", "January 2006"} {
		if month, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return monitor.OnClock(month, zone), monitor.OnClock(month.AddDate(0, 1, 0), zone), nil
		}
	}
	return from, to, fmt.Errorf("%.40q is not a month: write it like 2027-03", text)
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
	// Uncorrected is the period without the corrections, and nil if it has none.
	Uncorrected *monitor.Period
}

// Build reports on every service, or on those of a group for the time that they were in
// it. An archived service is listed only if it was watched in the period.
func Build(ctx context.Context, s *store.Store, q Query) (Report, error) {
	from, to := q.From, q.To
	if !from.Before(to) {
		return Report{}, QueryError{errors.New("a period ends after it begins")}
	}
	if err := uptime.CheckSpan(from, to); err != nil {
		return Report{}, QueryError{err}
	}
	lines, err := members(ctx, s, q)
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
	incidents = slices.DeleteFunc(incidents, func(incident monitor.Incident) bool { return !lines[incident.Service].count(incident) })
	r := Report{From: from, To: to.In(from.Location()), Subject: cmp.Or(q.Service, q.Group)}
	if err := cmp.Or(r.listOutages(ctx, s, lines, incidents), r.listCorrections(ctx, s, lines)); err != nil {
		return Report{}, err
	}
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
	r.addUp()
	return r, nil
}

// members begins a line for each service that was in the group during the period.
func members(ctx context.Context, s *store.Store, q Query) (map[string]*Line, error) {
	period, group := monitor.Span{From: q.From, To: q.To}, q.Group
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
		if q.Service != "" && name != q.Service || q.Sees != nil && !q.Sees(name) {
			continue
		}
		life := past.Life(name)
		if spans := life.Where(period, func(s *monitor.Service) bool { return group == "" || s.Group == group }); len(spans) > 0 {
			lines[name] = &Line{Service: svc, Group: life.At(spans[len(spans)-1].To.Add(-1)).Group, spans: spans}
		}
	}
	if group != "" && len(lines) == 0 {
		return nil, QueryError{fmt.Errorf("no service is in the group %.200q in that period", group)}
	}
	if q.Service != "" && len(lines) == 0 {
		return nil, QueryError{fmt.Errorf("there is no service %.60q", q.Service)}
	}
	return lines, nil
}

// count reports whether the incident is one of the line's.
func (l *Line) count(incident monitor.Incident) bool {
	if !slices.ContainsFunc(l.spans, incident.Overlaps) {
		return false
	}
	l.Incidents++
	endsIn := func(s monitor.Span) bool { return incident.EndedAt.After(s.From) && !incident.EndedAt.After(s.To) }
	if !incident.Unwatched && slices.ContainsFunc(l.spans, endsIn) {
		l.Recovered++
		l.Recovery += incident.EndedAt.Sub(incident.StartedAt)
	}
	return true
}

// MeanRecovery is the mean time to recover. ok is false if no incident ended.
func (l Line) MeanRecovery() (mean time.Duration, ok bool) {
	return l.Recovery / time.Duration(max(l.Recovered, 1)), l.Recovered > 0
}

// Observed is the share of the period so far that some check speaks for.
func (l Line) Observed() float64 {
	seen := float64(l.Up) + float64(l.Down) + float64(l.Maintenance)
	return seen / max(seen+float64(l.Unknown), 1)
}
