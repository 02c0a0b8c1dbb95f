package store

import (
	"context"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
)

// SkipAhead has ids and sequences go on above any that the original of this copy can have
// given out. The copy does not know those, and may have been restored before, so they
// go on from the clock: no count rises as fast, and all stay below JSON's 2^53.
func (s *Store) SkipAhead(ctx context.Context) error {
	plan, err := readSchema(ctx)
	if err != nil {
		return err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	return s.inTx(ctx, func(tx conn) error {
		now, err := tx.now(ctx)
		if err != nil {
			return err
		}
		for _, t := range plan.tables {
			if err := skipIDs(ctx, tx, t, now.UnixMicro()); err != nil {
				return err
			}
		}
		sequence := now.UnixMilli()
		_, err = tx.exec(ctx, `
			INSERT INTO counters (name, value) VALUES ('catalog', $1), ('first_sequence', $1), ('notices', $1)
			ON CONFLICT (name) DO UPDATE SET value = excluded.value WHERE excluded.value > counters.value`, sequence)
		if err != nil {
			return err
		}
		states, err := loadStates(ctx, tx, selectStates+`ORDER BY service {for update}`)
		if err != nil {
			return err
		}
		for name, state := range states {
			state.Sequence = max(state.Sequence, sequence)
			if catalog.Services[name] == nil {
				delete(states, name)
			}
		}
		return saveStates(ctx, tx, catalog, slices.Collect(maps.Values(states)))
	})
}

func skipIDs(ctx context.Context, tx conn, t table, least int64) error {
	if !t.numbered {
		return nil
	}
	last, err := lastID(ctx, tx, t)
	if err != nil {
		return err
	}
	return setLastID(ctx, tx, t, max(last, least))
}

// DropStaleWork forgets a backup's instances, and discards the alerts that waited in it.
// Its original has sent those, and an old up would now end a newer outage.
func (s *Store) DropStaleWork(ctx context.Context) error {
	return s.inTx(ctx, func(tx conn) error {
		if _, err := tx.exec(ctx, `DELETE FROM instances`); err != nil {
			return err
		}
		if err := dropStaleMail(ctx, tx); err != nil {
			return err
		}
		_, err := tx.exec(ctx, lockDeliveries(`state = 'pending'`)+`UPDATE outbox SET state = 'discarded', claim = NULL, settled_at = {now}`+whereChosen)
		return err
	})
}

// Restate has every service tell its channels how it is, once it has been checked again.
func (s *Store) Restate(ctx context.Context) error {
	names, err := collect(ctx, s.read, scalar[string], `SELECT name FROM services WHERE NOT archived`)
	if err != nil {
		return err
	}
	return s.decideAlone(ctx, alerting.Inputs{Restored: names})
}
