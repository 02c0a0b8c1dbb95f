package writer

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// spooled is a batch in the spool file. Its number makes it harmless to store the file
// again, as happens after a crash halfway through it.
type spooled struct {
	Writer  string           `json:"writer"`
	Number  int64            `json:"number"`
	Results []monitor.Result `json:"results"`
	// InDoubt marks a batch that was being committed.
	InDoubt bool `json:"inDoubt,omitempty"`
}

const spooledBatch = 500

// saveSpool writes all that is not known to be stored to the spool file.
func (w *Writer) saveSpool() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	batches := w.spooled
	if w.inDoubt > 0 {
		batches = append(batches, spooled{w.id, w.number, w.queue[:w.inDoubt], true})
	}
	// The rest go under another name, so that Withdraw keeps giving the same answer.
	for results := range slices.Chunk(w.queue[w.inDoubt:], spooledBatch) {
		batches = append(batches, spooled{w.id + "-rest", int64(len(batches) + 1), results, false})
	}
	return w.spool.Save(batches)
}

// storeSpooled stores the first batch that an earlier run left. That run's leases have
// gone, so its results are not fenced: those that are no longer the latest only go into the history.
func (w *Writer) storeSpooled(ctx context.Context) error {
	first := w.spooled[0]
	batch := store.Batch{Writer: first.Writer, Number: first.Number, Results: first.Results}
	if first.InDoubt {
		stored, err := w.store.Withdraw(ctx, first.Writer, first.Number)
		if err != nil {
			return err
		}
		batch.Writer += "-again"
		if stored {
			batch.Results = nil
		}
	}
	outcome, err := w.store.Record(ctx, batch)
	if err != nil {
		return err
	}
	w.count(outcome)
	w.spooled = w.spooled[1:]
	if len(w.spooled) == 0 {
		w.log.Info("stored the results that the last run had left", "file", w.spool)
		if err := w.spool.Remove(); err != nil {
			w.log.Warn("cannot remove the spool file", "error", err)
		}
	}
	return nil
}
