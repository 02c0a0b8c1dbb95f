// Package writer carries results from the checks to the store in batches, and
// keeps them while the database is away.
package writer

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// capacity is over three minutes of 10,000 services at 10 s, in about 40 MB.
	capacity  = 200_000
	batchSize = 5000
	// gather is the least time between two commits that are not full. A commit
	// costs as much as a hundred rows.
	gather = 250 * time.Millisecond
	// attemptTimeout gives up on a connection that has gone silent.
	attemptTimeout = 30 * time.Second
	maxRetryDelay  = 2 * time.Second
	// drainTimeout is how long a shutdown waits for a database that is away.
	drainTimeout = 15 * time.Second
)

// Writer is the one path from an instance's checks to its store.
type Writer struct {
	record  func(context.Context, store.Batch) (store.Recorded, error)
	log     *slog.Logger
	id      string
	added   chan struct{}
	results *prometheus.CounterVec

	mu    sync.Mutex
	queue []monitor.Result
	// dropped counts the results that were refused since the log last said so.
	dropped int
	failure error
}

// New returns a Writer that commits through record, which is Store.Record or
// wraps it. Metrics may be nil.
func New(record func(context.Context, store.Batch) (store.Recorded, error), log *slog.Logger, metrics prometheus.Registerer) *Writer {
	w := &Writer{record: record, log: log, id: rand.Text(), added: make(chan struct{}, 1)}
	w.results = promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "tocsin_results_total",
		Help: "Results of this instance's checks: stored, dropped from a full buffer, fenced after a takeover, or repeated for a slot.",
	}, []string{"outcome"})
	for _, outcome := range []string{"stored", "dropped", "fenced", "repeated"} {
		w.results.WithLabelValues(outcome)
	}
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tocsin_results_buffered", Help: "Results that wait to be stored.",
	}, func() float64 { return float64(w.waiting()) })
	return w
}

// Add queues a result, and never blocks. With the buffer full it is dropped.
func (w *Writer) Add(r monitor.Result) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) >= capacity {
		w.dropped++
		w.results.WithLabelValues("dropped").Inc()
		return
	}
	if w.queue = append(w.queue, r); len(w.queue) == 1 {
		select {
		case w.added <- struct{}{}:
		default:
		}
	}
}

// Err is why the last commit failed, and nil once one has succeeded.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// Buffered returns a copy of the results that are not known to be stored, oldest
// first. That includes those of a commit in progress.
func (w *Writer) Buffered() []monitor.Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.queue)
}

// Run stores results until ctx ends, and then those that are still queued. It
// returns an error if some had to be left.
func (w *Writer) Run(ctx context.Context) error {
	draining, cancel := backoff.WithGrace(ctx, drainTimeout)
	defer cancel()
	for number := int64(1); ; number++ {
		for w.waiting() == 0 {
			if ctx.Err() != nil {
				return nil
			}
			select {
			case <-w.added:
			case <-ctx.Done():
			}
		}
		batch := store.Batch{Writer: w.id, Number: number, Leased: true, Results: w.oldest()}
		if err := w.commit(draining, batch); err != nil {
			return fmt.Errorf("%d results were not stored: %w", w.waiting(), err)
		}
		if w.remove(len(batch.Results)) < batchSize {
			backoff.Sleep(ctx, gather)
		}
	}
}

// commit tries one batch, unchanged, until it is stored. A COMMIT that got no
// answer may have happened, and only the same number makes the retry harmless.
func (w *Writer) commit(ctx context.Context, batch store.Batch) error {
	var logged time.Time
	for failures := 1; ; failures++ {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		outcome, err := w.record(attempt, batch)
		cancel()
		w.mu.Lock()
		w.failure = err
		w.mu.Unlock()
		if err == nil {
			w.count(outcome)
			if failures > 1 {
				w.log.Info("results are being stored again", "buffered", w.waiting())
			}
			w.logDropped()
			return nil
		}
		if time.Since(logged) > 10*time.Second {
			logged = time.Now()
			w.log.Error("cannot store results; checks go on and are kept", "buffered", w.waiting(), "error", err)
			w.logDropped()
		}
		if !backoff.Sleep(ctx, backoff.Delay(failures, maxRetryDelay)) {
			return err
		}
	}
}

func (w *Writer) count(outcome store.Recorded) {
	w.results.WithLabelValues("stored").Add(float64(outcome.Stored))
	w.results.WithLabelValues("fenced").Add(float64(outcome.Fenced))
	w.results.WithLabelValues("repeated").Add(float64(outcome.Repeated))
}

func (w *Writer) logDropped() {
	w.mu.Lock()
	dropped := w.dropped
	w.dropped = 0
	w.mu.Unlock()
	if dropped > 0 {
		w.log.Error("the buffer was full, so results were dropped", "dropped", dropped, "capacity", capacity)
	}
}

func (w *Writer) waiting() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queue)
}

// oldest returns the next batch, which stays in the queue until it is stored.
func (w *Writer) oldest() []monitor.Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := min(len(w.queue), batchSize)
	return w.queue[:n:n]
}

// remove forgets the oldest n results, and returns how many remain.
func (w *Writer) remove(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if rest := w.queue[n:]; len(rest) < batchSize && cap(w.queue) <= 4*batchSize {
		w.queue = w.queue[:copy(w.queue, rest)]
	} else if w.queue = rest; len(rest) == 0 {
		// The memory that an outage took goes back.
		w.queue = nil
	}
	return len(w.queue)
}
