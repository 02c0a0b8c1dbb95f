package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/history/retention"
	"github.com/tocsin/tocsin/internal/monitor"
)

const tidyEvery = 15 * time.Second

// expiry runs retention, by whichever config is current.
type expiry struct {
	*Server
	removed, failures prometheus.Counter
}

func (s *Server) setUpRetention(context.Context) error {
	e := expiry{
		Server: s,
		removed: promauto.With(s.metrics).NewCounter(prometheus.CounterOpts{
			Name: "tocsin_retention_removed_rows_total", Help: "Rows of history that this instance deleted as expired.",
		}),
		failures: promauto.With(s.metrics).NewCounter(prometheus.CounterOpts{
			Name: "tocsin_retention_failures_total", Help: "Runs of retention that ended in an error.",
		}),
	}
	s.run(func(ctx context.Context) {
		for wait := s.config.Load().Retention.InitialDelay; backoff.Sleep(ctx, wait.Std()); wait = s.config.Load().Retention.Delay {
			e.runOnce(ctx)
		}
	})
	s.run(func(ctx context.Context) { s.repeat(ctx, tidyEvery, "tidy the database", s.store.Tidy) })
	return nil
}

func (e expiry) runOnce(ctx context.Context) {
	policy := e.config.Load().Retention
	if !policy.Enabled {
		return
	}
	start := time.Now()
	removed, err := retention.Run(ctx, e.store, policy)
	e.removed.Add(float64(removed.Rows))
	log := e.log.With("rows", removed.Rows, "took", time.Since(start).Round(time.Millisecond))
	if len(removed.Partitions) > 0 {
		log = log.With("partitions", removed.Partitions)
	}
	if policy.Archive != "" {
		log = log.With("files", removed.Files)
	}
	if err != nil && ctx.Err() == nil {
		e.failures.Inc()
		log.Error("retention failed, and will try again", "error", err)
		return
	}
	log.Info("retention removed expired history", "before", monitor.FormatTime(removed.Before))
}
