package store

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// HistoryAfter returns up to limit rows of a service that follow a position,
// oldest first. A position with the id 0 comes before all rows of its time.
func (s *Store) HistoryAfter(ctx context.Context, after monitor.Cursor, limit int) (rows []monitor.Result, _ error) {
	err := s.inSnapshot(ctx, func(view conn) error {
		if err := byIndex(ctx, view); err != nil {
			return err
		}
		return pageAfter(ctx, view, after, afterHistory, limit, func(r monitor.Result) error {
			rows = append(rows, r)
			return nil
		})
	})
	return rows, err
}

// CreatePaused makes a paused service of each name that none has, and returns
// those names.
func (s *Store) CreatePaused(ctx context.Context, names []string) (created []string, _ error) {
	const servicesPerEdit = 200
	for some := range slices.Chunk(names, servicesPerEdit) {
		known, err := collect(ctx, s.read, scalar[string], `SELECT name FROM services WHERE name {in $1}`, some)
		if err != nil {
			return created, err
		}
		if len(known) == len(some) {
			continue
		}
		start, all := time.Now(), created
		err = s.edit(ctx, monitor.Actor{Kind: monitor.ByImport}, func(e *edit) error {
			for _, name := range slices.Compact(slices.Sorted(slices.Values(some))) {
				if e.before.Services[name] == nil {
					services.put(&e.Changes, nil, &monitor.Service{Name: name, Paused: true, Meta: monitor.Meta{Source: monitor.FromImport}})
					all = append(all, name)
				}
			}
			return nil
		})
		if err != nil {
			return created, err
		}
		created = all
		s.giveWay(ctx, start)
	}
	return created, nil
}

// Import is AddHistory for one batch of many. It stores nothing once the lock has
// passed to another import, which has then counted on what is stored.
func (s *Store) Import(ctx context.Context, lock JobLock, rows []monitor.Result) error {
	defer s.giveWay(ctx, time.Now())
	return s.inHistoryTx(ctx, rows, func(tx conn) error {
		if err := lock.renew(ctx, tx); err != nil {
			return err
		}
		return insertHistory(ctx, tx, rows)
	})
}
