package server

import (
	"context"
	"math"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// budgets has how the services with an objective have spent monitor.SLOWindow. Reading that
// for thousands takes a while, so a reading serves for twenty times as long as it took.
type budgets struct {
	periods  map[string][]monitor.Period
	revision int64
	expires  time.Time
}

func (b *budgets) read(ctx context.Context, s *store.Store, catalog *monitor.Catalog) (err error) {
	now := time.Now()
	if now.Before(b.expires) && b.revision == catalog.Revision {
		return nil
	}
	query := store.UptimeQuery{Bounds: []time.Time{now.Add(-monitor.SLOWindow).Truncate(time.Hour), now}}
	for name, svc := range catalog.Services {
		if svc.SLO > 0 && !svc.Meta.Archived {
			query.Services = append(query.Services, name)
		}
	}
	fresh := budgets{revision: catalog.Revision}
	if len(query.Services) > 0 {
		fresh.periods, err = s.Uptime(ctx, query)
	}
	if err == nil {
		fresh.expires = now.Add(min(20*time.Since(now), 5*time.Minute))
		*b = fresh
	}
	return err
}

func (m *serviceMetrics) writeBudgets(e *exposition) {
	each := func(sample func(serviceMetric, monitor.Budget) float64) {
		for _, s := range m.services {
			if spent := m.spent[s.Name]; spent != nil {
				e.sample(sample(s, spent[0].Budget(s.SLO)), "group", s.Group, "service", s.Name)
			}
		}
	}
	e.begin("tocsin_service_slo_ratio", "gauge", "The availability that the service aims at.")
	each(func(s serviceMetric, _ monitor.Budget) float64 { return math.Round(float64(s.SLO)*1e8) / 1e10 })
	e.begin("tocsin_service_error_budget_left_ratio", "gauge", "The share that is left of the downtime which its slo allows in the last 30 days. It is negative past that.")
	each(func(_ serviceMetric, b monitor.Budget) float64 { return b.Share() })
}
