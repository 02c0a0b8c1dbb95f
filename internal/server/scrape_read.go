package server

import (
	"context"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// serviceMetrics is all that one scrape says of the services.
type serviceMetrics struct {
	services  []serviceMetric
	places    []placeMetric
	jobs      []jobMetric
	readings  []reading
	incidents int
	// spent has one period for each service with an objective.
	spent map[string][]monitor.Period
}

type serviceMetric struct {
	*monitor.Service
	status   monitor.Status
	duration time.Duration
}

type placeMetric struct {
	place
	state string
}

type jobMetric struct {
	service          string
	succeededAt, due time.Time
}

// services reads the states from the database, so every instance gives the same ones.
func (s *scraper) services(ctx context.Context) (*serviceMetrics, error) {
	catalog, err := s.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	spent, err := s.budgets.read(ctx, s.store, catalog)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	m := &serviceMetrics{readings: s.readings.current(catalog, now), spent: spent}
	var spread, jobs []string
	err = s.store.Briefs(ctx, store.All, func(state *monitor.State) {
		svc := catalog.Services[state.Service]
		if svc == nil || svc.Meta.Archived {
			return
		}
		if state.Outage != nil {
			m.incidents++
		}
		status, _ := state.Current(svc, now)
		m.services = append(m.services, serviceMetric{svc, status, state.Duration})
		if locations := svc.CheckedFrom(); len(locations) == 1 {
			m.places = append(m.places, placeMetric{place{svc.Name, locations[0]}, stateName(catalog, svc, status, now)})
		} else {
			spread = append(spread, svc.Name)
		}
		if svc.Heartbeat != nil && !svc.Paused {
			jobs = append(jobs, svc.Name)
		}
	})
	if err != nil || len(spread)+len(jobs) == 0 {
		return m, err
	}
	// Only these need their whole state, which costs ten times a brief.
	states, err := s.store.States(ctx, append(spread, jobs...)...)
	if err != nil {
		return nil, err
	}
	for _, name := range spread {
		m.addLocations(catalog, catalog.Services[name], states[name], now)
	}
	if len(jobs) == 0 {
		return m, nil
	}
	timers, err := s.store.Timers(ctx, jobs...)
	for _, timer := range timers {
		m.addJob(catalog.Services[timer.Service], states[timer.Service], timer)
	}
	return m, err
}

func (m *serviceMetrics) addLocations(catalog *monitor.Catalog, svc *monitor.Service, state *monitor.State, now time.Time) {
	for _, location := range svc.CheckedFrom() {
		status := monitor.Unknown
		if from := state.From(location); from != nil && now.Sub(time.UnixMicro(from.CheckedAt)) <= svc.Validity() {
			status = from.Status
		}
		m.places = append(m.places, placeMetric{place{svc.Name, location}, stateName(catalog, svc, status, now)})
	}
}

func (m *serviceMetrics) addJob(svc *monitor.Service, state *monitor.State, timer store.Timer) {
	job := jobMetric{service: svc.Name, succeededAt: state.SucceededAt}
	if state.Status.IsUp() {
		job.succeededAt = state.CheckedAt
	}
	if due, ok := svc.Heartbeat.Due(timer.From); ok {
		job.due = due
	}
	m.jobs = append(m.jobs, job)
}

func stateName(catalog *monitor.Catalog, svc *monitor.Service, status monitor.Status, now time.Time) string {
	switch {
	case svc.Paused:
		return "paused"
	case catalog.Calendar().Covers(svc, now):
		return "maintenance"
	default:
		return strings.ToLower(string(status))
	}
}
