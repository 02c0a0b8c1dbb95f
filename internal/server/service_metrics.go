package server

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const scrapeTimeout = 5 * time.Second

var (
	serviceLabels = []string{"service", "group"}
	serviceUp     = prometheus.NewDesc("tocsin_service_up",
		"1 while the service is up or degraded, 0 while it is down; absent while it is unknown.", serviceLabels, nil)
	serviceDuration = prometheus.NewDesc("tocsin_service_duration_seconds", "How long the service's last check took.", serviceLabels, nil)
	incidentsOpen   = prometheus.NewDesc("tocsin_incidents_open", "Services with an open incident.", nil, nil)
)

// serviceMetrics reads the database at each scrape, so every instance gives the
// same answer. While it is away these metrics are absent, and the others remain.
type serviceMetrics struct {
	store *store.Store
	log   *slog.Logger
}

func (serviceMetrics) Describe(out chan<- *prometheus.Desc) {
	out <- serviceUp
	out <- serviceDuration
	out <- incidentsOpen
}

func (s serviceMetrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	if err := s.collect(ctx, out); err != nil {
		s.log.Warn("the metrics leave out the services", "error", err)
	}
}

func (s serviceMetrics) collect(ctx context.Context, out chan<- prometheus.Metric) error {
	catalog, err := s.store.Catalog(ctx)
	if err != nil {
		return err
	}
	states, err := s.store.States(ctx)
	if err != nil {
		return err
	}
	now, open := time.Now(), 0.0
	for name, state := range states {
		svc := catalog.Services[name]
		if svc == nil {
			continue
		}
		if state.Outage != nil {
			open++
		}
		status, _ := state.Current(svc, now)
		if status == monitor.Unknown {
			continue
		}
		up := 0.0
		if status.IsUp() {
			up = 1
		}
		out <- prometheus.MustNewConstMetric(serviceUp, prometheus.GaugeValue, up, name, svc.Group)
		if state.Duration >= 0 {
			out <- prometheus.MustNewConstMetric(serviceDuration, prometheus.GaugeValue, state.Duration.Seconds(), name, svc.Group)
		}
	}
	out <- prometheus.MustNewConstMetric(incidentsOpen, prometheus.GaugeValue, open)
	return nil
}
