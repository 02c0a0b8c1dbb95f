package writer

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// A batch has at most so many results, and about so many bytes of their text.
	maxBatch      = 5000
	maxBatchBytes = 4 << 20
	// attemptTimeout gives up on a connection that has gone silent, or on a batch that
	// is too large for a slow database.
	attemptTimeout = 15 * time.Second
)

// Flush makes one attempt to store the oldest results. It is for one goroutine at a time.
//
// A COMMIT that got no answer may have happened. So after a failure the batch is first
// withdrawn, which either finds that it did commit or sees to it that it never will.
// Only then are its results tried again, half as many at a time.
func (w *Writer) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	began := time.Now()
	err := w.resolveDoubt(ctx)
	if err == nil && len(w.spooled) > 0 {
		err = w.storeSpooled(ctx)
	} else if err == nil {
		err = w.storeOldest(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = err
	if err == nil {
		w.stalled = time.Time{}
	} else if w.stalled.IsZero() {
		w.stalled = began
	}
	return err
}

func (w *Writer) resolveDoubt(ctx context.Context) error {
	if w.inDoubt == 0 {
		return nil
	}
	stored, err := w.store.Withdraw(ctx, w.id, w.number)
	if err != nil {
		return err
	}
	if stored {
		w.count(store.Recorded{Stored: w.inDoubt})
		w.remove(w.inDoubt)
	} else {
		w.size = max(min(w.size, w.inDoubt)/2, 1)
	}
	w.inDoubt, w.number = 0, w.number+1
	return nil
}

func (w *Writer) storeOldest(ctx context.Context) error {
	results := w.oldest()
	if len(results) == 0 {
		return nil
	}
	w.number++
	began := time.Now()
	outcome, err := w.store.Record(ctx, store.Batch{Writer: w.id, Number: w.number, Leased: true, Results: results})
	if err != nil {
		w.inDoubt = len(results)
		return err
	}
	w.count(outcome)
	w.remove(len(results))
	if time.Since(began) < attemptTimeout/4 {
		w.size = min(2*w.size, maxBatch)
	}
	return nil
}

// oldest returns the next batch, which stays in the queue until it is stored.
func (w *Writer) oldest() []monitor.Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := 0
	for bytes := 0; n < min(len(w.queue), w.size) && bytes < maxBatchBytes; n++ {
		bytes += w.queue[n].TextBytes()
	}
	return w.queue[:n:n]
}
