package server

import (
	"context"
	"math"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// budgetsWait is how long a scrape waits for a new reading before it gives the last one.
	budgetsWait = 2 * time.Second
	// budgetsTimeout bounds a reading, and the time that it serves.
	budgetsTimeout = 5 * time.Minute
)

// budgets has how the services with an objective have spent monitor.SLOWindow. Reading that
// for thousands takes longer than a scrape may, so it goes on after the scrape that began it,
// and serves for twenty times as long as it took.
type budgets struct {
	last budgetReading
	// coming is nil unless a reading is under way, or has not been collected.
	coming chan budgetReading
}

type budgetReading struct {
	periods  map[string][]monitor.Period
	revision int64
	expires  time.Time
	err      error
}

// read must not be called by two at once.
func (b *budgets) read(ctx context.Context, s *store.Store, catalog *monitor.Catalog) (map[string][]monitor.Period, error) {
	if b.coming == nil {
		if time.Now().Before(b.last.expires) && b.last.revision == catalog.Revision {
			return b.last.periods, nil
		}
		coming := make(chan budgetReading, 1)
		b.coming = coming
		go func() { coming <- readBudgets(context.WithoutCancel(ctx), s, catalog) }()
	}
	select {
	case fresh := <-b.coming:
		b.coming = nil
		if fresh.err != nil {
			return nil, fresh.err
		}
		b.last = fresh
	case <-time.After(budgetsWait):
	}
	return b.last.periods, nil
}

func readBudgets(ctx context.Context, s *store.Store, catalog *monitor.Catalog) budgetReading {
	ctx, cancel := context.WithTimeout(ctx, budgetsTimeout)
	defer cancel()
	began := time.Now()
	query := store.UptimeQuery{Bounds: []time.Time{began.Add(-monitor.SLOWindow).Truncate(time.Hour), began}}
	for name, svc := range catalog.Services {
		if svc.SLO > 0 && !svc.Meta.Archived {
			query.Services = append(query.Services, name)
		}
	}
	r := budgetReading{revision: catalog.Revision}
	if len(query.Services) > 0 {
		r.periods, r.err = s.Uptime(ctx, query)
	}
	r.expires = began.Add(min(20*time.Since(began), budgetsTimeout))
	return r
}

func (m *serviceMetrics) writeBudgets(e *exposition) {
	each := func(sample func(serviceMetric, monitor.Budget) float64) {
		for _, s := range m.services {
			if spent := m.spent[s.Name]; spent != nil && s.SLO > 0 {
				e.sample(sample(s, spent[0].Budget(s.SLO)), "group", s.Group, "service", s.Name)
			}
		}
	}
	e.begin("tocsin_service_slo_ratio", "gauge", "The availability that the service aims at.")
	each(func(s serviceMetric, _ monitor.Budget) float64 { return math.Round(float64(s.SLO)*1e8) / 1e10 })
	e.begin("tocsin_service_error_budget_left_ratio", "gauge", "The share that is left of the downtime which its slo allows in the last 30 days. It is negative past that.")
	each(func(_ serviceMetric, b monitor.Budget) float64 { return b.Share() })
}
