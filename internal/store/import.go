package store

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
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

// CreatePlaceholders stores each one whose name no service has, and returns those names.
func (s *Store) CreatePlaceholders(ctx context.Context, placeholders map[string]*monitor.Service) (created []string, _ error) {
	const servicesPerEdit = 200
	for some := range slices.Chunk(sortedKeys(placeholders), servicesPerEdit) {
		known, err := collect(ctx, s.read, scalar[string], `SELECT name FROM services WHERE name {in $1}`, some)
		if err != nil {
			return created, err
		}
		if len(known) == len(some) {
			continue
		}
		start, all := time.Now(), created
		err = s.edit(ctx, monitor.Actor{Kind: monitor.ByImport}, func(e *edit) error {
			for _, name := range some {
				if e.before.Services[name] == nil {
					services.put(&e.Changes, nil, new(*placeholders[name]))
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

// Summary is what another monitor knew of an hour or a day of UTC, whose checks are gone.
type Summary struct {
	Grain                 uptime.Grain
	Start                 time.Time
	Up, Down, Maintenance time.Duration
	Checks                int64
	// Latency is the mean, which stands for every percentile. It is ignored if negative.
	Latency time.Duration
}

// ImportSummaries stores them as rollups, except where one of more checks exists.
func (s *Store) ImportSummaries(ctx context.Context, service string, summaries []Summary) error {
	defer s.giveWay(ctx, time.Now())
	rows := make([]rollupRow, len(summaries))
	for i, summary := range summaries {
		tally := uptime.Tally{Up: summary.Up, Down: summary.Down, Maintenance: summary.Maintenance, Checks: summary.Checks}
		if summary.Latency >= 0 {
			if err := tally.AddLatency(summary.Latency, summary.Checks); err != nil {
				return err
			}
		}
		rows[i] = newRollupRow(service, uptime.Whole, summary.Grain, summary.Grain.Floor(summary.Start), &tally)
	}
	return s.inTx(ctx, func(tx conn) error { return putRollups(ctx, tx, rows, time.Time{}) })
}
