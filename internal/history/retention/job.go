package retention

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Job runs retention on the schedule of whichever policy is current.
type Job struct {
	store             *store.Store
	policy            func() config.Retention
	log               *slog.Logger
	removed, failures prometheus.Counter
}

// NewJob returns a Job that asks for the policy before each run.
func NewJob(st *store.Store, policy func() config.Retention, log *slog.Logger, metrics prometheus.Registerer) *Job {
	return &Job{
		store: st, policy: policy, log: log,
		removed: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
			Name: "tocsin_retention_removed_rows_total", Help: "Rows of history that this instance deleted as expired.",
		}),
		failures: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
			Name: "tocsin_retention_failures_total", Help: "Runs of retention that ended in an error.",
		}),
	}
}

// Run removes expired history again and again until ctx ends.
func (j *Job) Run(ctx context.Context) {
	for wait := j.policy().InitialDelay; j.pause(ctx, wait.Std()); wait = j.policy().Delay {
		j.runOnce(ctx)
	}
}

// pause waits for the next run, and leaves it the rows if it is to archive them.
func (j *Job) pause(ctx context.Context, wait time.Duration) bool {
	const restart = 10 * time.Minute
	if policy := j.policy(); policy.Enabled && policy.Archive != "" {
		if err := j.store.WantArchive(ctx, wait+restart); err != nil && ctx.Err() == nil {
			j.log.Warn("cannot tell the other instances that this one archives", "error", err)
		}
	}
	return backoff.Sleep(ctx, wait)
}

func (j *Job) runOnce(ctx context.Context) {
	policy := j.policy()
	if !policy.Enabled {
		return
	}
	start := time.Now()
	removed, err := Run(ctx, j.store, policy)
	j.removed.Add(float64(removed.Rows))
	log := j.log.With("rows", removed.Rows, "took", time.Since(start).Round(time.Millisecond))
	if len(removed.Partitions) > 0 {
		log = log.With("partitions", removed.Partitions)
	}
	if policy.Archive != "" {
		log = log.With("files", removed.Files)
	}
	if err != nil && ctx.Err() == nil {
		j.failures.Inc()
		log.Error("retention failed, and will try again", "error", err)
		return
	}
	log.Info("retention removed expired history", "before", monitor.FormatTime(removed.Before))
}
