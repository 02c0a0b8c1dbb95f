package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Batch is results that commit together, oldest first.
type Batch struct {
	// Writer and Number make a retry harmless: a batch is skipped unless its
	// number is above the writer's last. An empty Writer has no such guard.
	Writer string
	Number int64
	// Leased makes each result count only while its Order.Epoch is still the
	// epoch of its service's lease.
	Leased  bool
	Results []monitor.Result
}

// Recorded says what became of a batch. It is all zero for one already stored.
type Recorded struct {
	Stored int
	// Fenced results were made under a lease that another instance has taken.
	Fenced int
	// Repeated results were for a slot that already had one.
	Repeated int
	// Events is how many went to the outbox.
	Events int
}

// Record stores results with all that follows from them (history, status,
// incidents and the outbox) in one transaction. Every result, from wherever it
// came, ends here. After an error the same batch may be given again.
func (s *Store) Record(ctx context.Context, batch Batch) (Recorded, error) {
	return s.recordOnce(ctx, batch, func(tx conn) (bool, error) {
		if batch.Writer == "" {
			return true, nil
		}
		n, err := tx.exec(ctx, `
			INSERT INTO writers (id, batch, seen_at) VALUES ($1, $2, {now})
			ON CONFLICT (id) DO UPDATE SET batch = excluded.batch, seen_at = excluded.seen_at
			WHERE writers.batch < excluded.batch`, batch.Writer, batch.Number)
		return n == 1, err
	})
}

// recordOnce records a batch if claim, which runs first in the same transaction,
// finds that it is new.
func (s *Store) recordOnce(ctx context.Context, batch Batch, claim func(tx conn) (bool, error)) (Recorded, error) {
	for i := range batch.Results {
		r := &batch.Results[i]
		if err := errors.Join(monitor.CheckName(r.Service), monitor.CheckTime(r.CheckedAt)); err != nil {
			return Recorded{}, fmt.Errorf("record a result: %w", err)
		}
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return Recorded{}, err
	}
	var outcome Recorded
	err = s.inHistoryTx(ctx, batch.Results, func(tx conn) error {
		outcome = Recorded{}
		isNew, err := claim(tx)
		if err != nil || !isNew {
			return err
		}
		outcome, err = record(ctx, tx, catalog, batch)
		return err
	})
	if err != nil {
		return Recorded{}, fmt.Errorf("record %d results: %w", len(batch.Results), err)
	}
	if outcome.Events > 0 {
		s.signalQueued()
	}
	return outcome, nil
}

func record(ctx context.Context, tx conn, catalog *monitor.Catalog, batch Batch) (outcome Recorded, err error) {
	results := slices.Clone(batch.Results)
	if batch.Leased {
		if results, err = fence(ctx, tx, results); err != nil {
			return outcome, err
		}
		outcome.Fenced = len(batch.Results) - len(results)
	}
	if len(results) == 0 {
		return outcome, nil
	}
	names := make([]string, len(results))
	for i := range results {
		names[i] = results[i].Service
	}
	slices.Sort(names)
	l, err := openLedger(ctx, tx, catalog, slices.Compact(names))
	if err != nil {
		return outcome, err
	}
	rows := results[:0]
	for i := range results {
		keep, err := l.enter(ctx, &results[i])
		if err != nil {
			return outcome, err
		}
		if keep {
			rows = append(rows, results[i])
		}
	}
	outcome.Stored, outcome.Repeated, outcome.Events = len(rows), len(results)-len(rows), len(l.outgoing)
	if err := insertRows(ctx, tx, rows); err != nil {
		return outcome, err
	}
	return outcome, l.close(ctx)
}
