package relay

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	scrapeTimeout = 2 * time.Second
	// logEveryFailures is about ten minutes of retries.
	logEveryFailures = 30
)

type metrics struct {
	attempts                *prometheus.CounterVec
	pending, parked, oldest *prometheus.Desc
}

func newMetrics() metrics {
	channel := []string{"channel"}
	return metrics{
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tocsin_delivery_attempts_total", Help: "Attempts by this instance to deliver an event.",
		}, []string{"channel", "outcome"}),
		pending: prometheus.NewDesc("tocsin_deliveries_pending", "Events that wait for a channel.", channel, nil),
		parked:  prometheus.NewDesc("tocsin_deliveries_parked", "Events that wait for someone to send them again.", channel, nil),
		oldest:  prometheus.NewDesc("tocsin_delivery_oldest_pending_seconds", "How long the oldest pending event has waited.", channel, nil),
	}
}

func (r *Relay) count(channel string, state monitor.DeliveryState) {
	outcome := string(state)
	if state == monitor.DeliveryPending {
		outcome = "failed"
	}
	r.attempts.WithLabelValues(channel, outcome).Inc()
}

func (r *Relay) logOutcome(channel string, d store.Claimed, o store.Outcome) {
	log := r.Log.With("channel", channel, "service", d.Event.Service, "event", d.Event.Type)
	switch {
	case o.State == monitor.DeliveryDelivered:
		log.Info("delivered")
	case o.State == monitor.DeliveryParked:
		log.Error("parked an event that cannot be delivered", "error", o.Error)
	case d.Failures%logEveryFailures == 0:
		log.Warn("a delivery failed, and will be retried", "failures", d.Failures+1, "error", o.Error)
	}
}

// Describe is part of prometheus.Collector.
func (r *Relay) Describe(out chan<- *prometheus.Desc) {
	r.attempts.Describe(out)
	out <- r.pending
	out <- r.parked
	out <- r.oldest
}

// Collect is part of prometheus.Collector. While the database is away the
// gauges are absent, and the other metrics are still served.
func (r *Relay) Collect(out chan<- prometheus.Metric) {
	r.attempts.Collect(out)
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	backlogs, err := r.Store.Backlogs(ctx)
	if err != nil {
		r.Log.Warn("cannot count deliveries", "error", err)
	}
	for _, b := range backlogs {
		out <- prometheus.MustNewConstMetric(r.pending, prometheus.GaugeValue, float64(b.Pending), b.Channel)
		out <- prometheus.MustNewConstMetric(r.parked, prometheus.GaugeValue, float64(b.Parked), b.Channel)
		out <- prometheus.MustNewConstMetric(r.oldest, prometheus.GaugeValue, b.Oldest.Seconds(), b.Channel)
	}
}
