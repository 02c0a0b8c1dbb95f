// Package writer carries results from the checks to the store in batches, and
// keeps them while the database is away.
package writer

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/check/spool"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// capacity is over three minutes of 10,000 services at 10 s, in about 40 MB.
	capacity = 200_000
	// maxText bounds the text of the waiting results. Past it, one keeps its reason and loses its detail.
	maxText = 64 << 20
	// gather is the least time between two commits that are not full. A commit
	// costs as much as a hundred rows.
	gather        = 250 * time.Millisecond
	maxRetryDelay = 2 * time.Second
	// drainTimeout is how long a shutdown waits for the database. With the checks' own
	// grace it is under the 10 s that Docker allows.
	drainTimeout = 4 * time.Second
)

// Store is the part of store.Store that a Writer uses.
type Store interface {
	Record(context.Context, store.Batch) (store.Recorded, error)
	Withdraw(ctx context.Context, writer string, number int64) (stored bool, err error)
}

// Writer is the one path from an instance's checks to its store.
type Writer struct {
	store   Store
	spool   spool.File
	log     *slog.Logger
	id      string
	added   chan struct{}
	results *prometheus.CounterVec

	// These belong to Flush. number is the last that was used, inDoubt counts the
	// results of a batch whose commit failed, and size is the most for the next.
	number        int64
	inDoubt, size int
	spooled       []spooled

	mu    sync.Mutex
	queue []monitor.Result
	// text is the sum of the queue's TextBytes.
	text int
	// dropped counts the results that were refused since the log last said so.
	dropped int
	failure error
	stalled time.Time
}

// New returns a Writer that first stores what an earlier one left in file. Metrics may be nil.
func New(st Store, file spool.File, log *slog.Logger, metrics prometheus.Registerer) *Writer {
	w := &Writer{store: st, spool: file, log: log, id: rand.Text(), added: make(chan struct{}, 1), size: maxBatch}
	if err := file.Load(&w.spooled); err != nil {
		w.spooled = nil
		log.Error("cannot read the results that the last run had left", "error", err)
	}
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
	if w.text >= maxText {
		r.Detail, r.Response = monitor.Detail{}, nil
	}
	w.queue, w.text = append(w.queue, r), w.text+r.TextBytes()
	if len(w.queue) == 1 {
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

// Stalled is since when results have not been stored, and zero while they are.
func (w *Writer) Stalled() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stalled
}

// Run stores results until ctx ends, and then those that are still queued. What the
// database does not take in time goes to the spool file, or else is lost, with an error.
func (w *Writer) Run(ctx context.Context) error {
	draining, cancel := backoff.WithGrace(ctx, drainTimeout)
	defer cancel()
	var logged time.Time
	for failures := 0; w.await(ctx); {
		err := w.Flush(draining)
		if err == nil {
			if failures > 0 {
				w.log.Info("results are being stored again", "buffered", w.waiting())
			}
			failures, logged = 0, time.Time{}
			w.logDropped()
			if len(w.spooled) == 0 && w.waiting() < w.size {
				backoff.Sleep(ctx, gather)
			}
			continue
		}
		if time.Since(logged) > 10*time.Second {
			logged = time.Now()
			w.log.Error("cannot store results; checks go on and are kept", "buffered", w.waiting(), "error", err)
			w.logDropped()
		}
		failures++
		if !backoff.Sleep(draining, backoff.Delay(failures, maxRetryDelay)) {
			return w.leave(err)
		}
	}
	return nil
}

// await reports whether there is something to store, and waits for that until ctx ends.
func (w *Writer) await(ctx context.Context) bool {
	for w.waiting() == 0 && len(w.spooled) == 0 {
		if ctx.Err() != nil {
			return false
		}
		select {
		case <-w.added:
		case <-ctx.Done():
		}
	}
	return true
}

func (w *Writer) leave(cause error) error {
	if err := w.saveSpool(); err != nil {
		return fmt.Errorf("%d results were not stored: %w; nor could they be kept in a file: %w", w.waiting(), cause, err)
	}
	w.log.Warn("results that could not be stored are kept for the next start", "results", w.waiting(), "file", w.spool)
	return nil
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

// remove forgets the oldest n results.
func (w *Writer) remove(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range n {
		w.text -= w.queue[i].TextBytes()
	}
	switch rest := w.queue[n:]; {
	case len(rest) < maxBatch && cap(w.queue) <= 4*maxBatch:
		w.queue = w.queue[:copy(w.queue, rest)]
	case len(rest) == 0: // The memory that an outage took goes back.
		w.queue = nil
	default:
		w.queue = rest
	}
}
