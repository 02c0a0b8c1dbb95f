package schedule

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tocsin/tocsin/internal/monitor"
)

type metrics struct {
	services   prometheus.Gauge
	checks     map[monitor.Status]prometheus.Counter
	delay      prometheus.Histogram
	busy, late prometheus.Counter
}

func newMetrics(r prometheus.Registerer) metrics {
	with := promauto.With(r)
	checks := with.NewCounterVec(prometheus.CounterOpts{
		Name: "tocsin_checks_total", Help: "Checks that this process ran, by their status.",
	}, []string{"status"})
	missed := with.NewCounterVec(prometheus.CounterOpts{
		Name: "tocsin_slots_missed_total",
		Help: "Slots with no check, because the last check was still running (busy) or the process was held up (late).",
	}, []string{"cause"})
	m := metrics{
		services: with.NewGauge(prometheus.GaugeOpts{Name: "tocsin_services_scheduled", Help: "Services that this process checks."}),
		checks:   map[monitor.Status]prometheus.Counter{},
		delay: with.NewHistogram(prometheus.HistogramOpts{
			Name: "tocsin_check_start_delay_seconds", Help: "How long after it was due a check started.",
			Buckets: []float64{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5},
		}),
		busy: missed.WithLabelValues("busy"),
		late: missed.WithLabelValues("late"),
	}
	for _, status := range []monitor.Status{monitor.Up, monitor.Degraded, monitor.Down, monitor.Unknown} {
		m.checks[status] = checks.WithLabelValues(string(status))
	}
	return m
}
