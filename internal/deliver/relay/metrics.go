package relay

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	scrapeTimeout = 4 * time.Second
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

// report counts a batch's attempts, and logs one line for all that fared alike.
func (r *Relay) report(channel string, claimed []store.Claimed, outcomes []store.Outcome) {
	type fate struct {
		state monitor.DeliveryState
		cause string
	}
	alike := map[fate][]store.Claimed{}
	for i, o := range outcomes {
		if !o.Began.IsZero() {
			alike[fate{o.State, o.Error}] = append(alike[fate{o.State, o.Error}], claimed[i])
		}
	}
	for f, all := range alike {
		first, outcome := all[0], string(f.state)
		log := r.Log.With("channel", channel, "service", first.Event.Subject(), "event", first.Event.Type)
		if len(all) > 1 {
			log = log.With("others", len(all)-1)
		}
		switch f.state {
		case monitor.DeliveryDelivered:
			log.Info("delivered")
		case monitor.DeliveryParked:
			log.Error("parked an event that cannot be delivered", "error", f.cause)
		default:
			outcome = "failed"
			if first.Failures%logEveryFailures == 0 {
				log.Warn("a delivery failed, and will be retried", "failures", first.Failures+1, "error", f.cause)
			}
		}
		r.attempts.WithLabelValues(channel, outcome).Add(float64(len(all)))
	}
}

// Describe is part of prometheus.Collector.
func (r *Relay) Describe(out chan<- *prometheus.Desc) {
	r.attempts.Describe(out)
	out <- r.pending
	out <- r.parked
	out <- r.oldest
}

// Collect is part of prometheus.Collector.
func (r *Relay) Collect(out chan<- prometheus.Metric) {
	r.attempts.Collect(out)
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	backlogs, err := r.Store.Backlogs(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(r.pending, err)
	}
	for _, b := range backlogs {
		out <- prometheus.MustNewConstMetric(r.pending, prometheus.GaugeValue, float64(b.Pending), b.Channel)
		out <- prometheus.MustNewConstMetric(r.parked, prometheus.GaugeValue, float64(b.Parked), b.Channel)
		out <- prometheus.MustNewConstMetric(r.oldest, prometheus.GaugeValue, b.Oldest.Seconds(), b.Channel)
	}
}
