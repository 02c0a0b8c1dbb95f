// Package notices watches for tocsin's own problems. Most are found by alerting and go
// through the outbox. That the database is away can only be sent from memory.
package notices

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	reviewEvery = time.Second
	// storeWithin is how long results may go unstored before that is a problem.
	storeWithin = time.Minute
	resendEvery = 30 * time.Second
)

// Config is what a Watcher works with.
type Config struct {
	Store *store.Store
	// Stalled says since when this instance's results have not been stored, and is zero while they are.
	Stalled func() time.Time
	Sender  func() *notify.Sender
	Log     *slog.Logger
}

// Watcher raises and resolves notices. It is a prometheus.Collector.
type Watcher struct {
	Config
	// catalog and standing are as they were last read.
	catalog  atomic.Pointer[monitor.Catalog]
	standing atomic.Pointer[[]*monitor.Notice]
	// database is the notice that the database is away.
	database atomic.Pointer[monitor.Notice]
	// reviewedAt is when the database last answered a review, in Unix microseconds.
	reviewedAt atomic.Int64
}

// New returns a Watcher that has not started.
func New(c Config) *Watcher {
	w := &Watcher{Config: c}
	w.catalog.Store(&monitor.Catalog{})
	w.reviewedAt.Store(time.Now().UnixMicro())
	w.standing.Store(new([]*monitor.Notice))
	return w
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var database sync.WaitGroup
	defer database.Wait()
	database.Go(func() { w.watchDatabase(ctx) })
	backoff.RepeatGently(ctx, w.Log, reviewEvery, "look for problems", w.review)
}

func (w *Watcher) review(ctx context.Context) error {
	catalog, err := w.Store.Catalog(ctx)
	if err != nil {
		return err
	}
	w.catalog.Store(catalog)
	w.reviewedAt.Store(time.Now().UnixMicro())
	if err := w.Store.ReviewNotices(ctx); err != nil {
		return err
	}
	standing, err := w.Store.Notices(ctx)
	if err != nil {
		return err
	}
	before := *w.standing.Swap(&standing)
	for _, n := range standing {
		if !slices.ContainsFunc(before, func(old *monitor.Notice) bool { return old.Subject() == n.Subject() }) {
			w.Log.Error("tocsin has a problem", "problem", n.Problem, "reason", n.Reason)
		}
	}
	return nil
}

// Unstored returns the notice that the database is away, while that stands.
func (w *Watcher) Unstored() []*monitor.Notice {
	if n := w.database.Load(); n != nil {
		return []*monitor.Notice{n}
	}
	return nil
}

func (w *Watcher) all() []*monitor.Notice { return slices.Concat(*w.standing.Load(), w.Unstored()) }

// Unheard returns a problem that no channel has been told of.
func (w *Watcher) Unheard() error {
	for _, n := range w.all() {
		if len(w.catalog.Load().Existing(n.Told)) == 0 {
			return errors.New(n.Reason)
		}
	}
	return nil
}

var problems = prometheus.NewDesc("tocsin_problems", "Problems of tocsin's own that stand now.", []string{"problem"}, nil)

// Describe is part of prometheus.Collector.
func (w *Watcher) Describe(out chan<- *prometheus.Desc) { out <- problems }

// Collect is part of prometheus.Collector.
func (w *Watcher) Collect(out chan<- prometheus.Metric) {
	counts := map[monitor.Problem]float64{monitor.ChannelProblem: 0, monitor.LocationProblem: 0, monitor.ConfigProblem: 0, monitor.DatabaseProblem: 0}
	for _, n := range w.all() {
		counts[n.Problem]++
	}
	for problem, count := range counts {
		out <- prometheus.MustNewConstMetric(problems, prometheus.GaugeValue, count, string(problem))
	}
}
