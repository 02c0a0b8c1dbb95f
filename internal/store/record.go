package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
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

// Recorded says what became of a batch.
type Recorded struct {
	// Known is set, and nothing else, if the batch had been stored before.
	Known  bool
	Stored int
	// Fenced results were made under a lease that another instance has taken.
	Fenced int
	// Repeated results were for a slot that already had one.
	Repeated int
}

// Record stores results with all that follows from them (history, status, incidents
// and the outbox) in one transaction. After an error the same batch may be given again,
// or it may be withdrawn.
func (s *Store) Record(ctx context.Context, batch Batch) (outcome Recorded, _ error) {
	kept, err := s.record(ctx, batch.Results, func(tx conn) (results []monitor.Result, err error) {
		outcome = Recorded{}
		outcome.Known, err = isKnown(ctx, tx, batch)
		if err != nil || outcome.Known {
			return nil, err
		}
		if !batch.Leased {
			return batch.Results, nil
		}
		results, err = fence(ctx, tx, slices.Clone(batch.Results))
		outcome.Fenced = len(batch.Results) - len(results)
		return results, err
	})
	if err != nil {
		return Recorded{}, err
	}
	if !outcome.Known {
		outcome.Stored, outcome.Repeated = kept, len(batch.Results)-outcome.Fenced-kept
	}
	return outcome, nil
}

// Withdraw sees to it that a batch whose commit is in doubt is not stored from now on,
// and reports whether it has been. It uses up the number after the batch's, and may be
// repeated until the writer records another.
func (s *Store) Withdraw(ctx context.Context, writer string, number int64) (stored bool, _ error) {
	// The row's lock waits for a commit that is under way. After it the row has the
	// batch's number if that was stored, and the next if not.
	last, err := scalar[int64](s.write.row(ctx, `
		INSERT INTO writers (id, batch, seen_at) VALUES ($1, $3, {now})
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at,
			batch = CASE WHEN writers.batch < $2 THEN excluded.batch ELSE writers.batch END
		RETURNING batch`, writer, number, number+1))
	return last == number, err
}

// isKnown uses up the batch's number, unless that has been done.
func isKnown(ctx context.Context, tx conn, batch Batch) (bool, error) {
	if batch.Writer == "" {
		return false, nil
	}
	n, err := tx.exec(ctx, `
		INSERT INTO writers (id, batch, seen_at) VALUES ($1, $2, {now})
		ON CONFLICT (id) DO UPDATE SET batch = excluded.batch, seen_at = excluded.seen_at
		WHERE writers.batch < excluded.batch`, batch.Writer, batch.Number)
	return n == 0, err
}

// record is where every result ends, from wherever it came. admit runs first in the
// same transaction, and returns those of the offered results that are to be stored.
func (s *Store) record(ctx context.Context, offered []monitor.Result, admit func(tx conn) ([]monitor.Result, error)) (kept int, _ error) {
	for i := range offered {
		if err := errors.Join(monitor.CheckName(offered[i].Service), monitor.CheckTime(offered[i].CheckedAt)); err != nil {
			return 0, fmt.Errorf("record a result: %w", err)
		}
	}
	var effects alerting.Effects
	err := s.inHistoryTx(ctx, offered, func(tx conn) error {
		results, err := admit(tx)
		if err != nil || len(results) == 0 {
			effects = alerting.Effects{}
			return err
		}
		effects, err = s.decide(ctx, tx, nil, alerting.Inputs{Results: asStored(results)})
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("record %d results: %w", len(offered), err)
	}
	if len(effects.Dispatches) > 0 {
		s.signalQueued()
	}
	if s.OnRecorded != nil {
		s.OnRecorded(effects.History)
	}
	return len(effects.History), nil
}

// asStored returns copies of the results as they will read back.
func asStored(results []monitor.Result) []monitor.Result {
	results = slices.Clone(results)
	for i := range results {
		r := &results[i]
		r.Location, r.CheckedAt, r.Reason = cmp.Or(r.Location, monitor.Local), r.CheckedAt.Truncate(time.Microsecond).UTC(), storable(r.Reason)
	}
	return results
}
