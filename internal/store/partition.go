package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tocsin/tocsin/internal/monitor"
)

// On PostgreSQL history has a partition for each month of UTC, made when its
// first row arrives. A DEFAULT partition would make every page read them all.

const noPartitionForRow = "23514"

func monthOf(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

func partitionName(month time.Time) string { return "health_check_history_" + month.Format("2006_01") }

// inHistoryTx is inTx for work that inserts rows into the history. It may run
// work twice.
func (s *Store) inHistoryTx(ctx context.Context, rows []monitor.Result, work func(tx conn) error) error {
	if !s.postgres {
		return s.inTx(ctx, work)
	}
	try := func() error {
		var last time.Time
		for i := range rows {
			if month := monthOf(rows[i].CheckedAt); i == 0 || !month.Equal(last) {
				if err := s.ensurePartition(ctx, month); err != nil {
					return fmt.Errorf("create the partition %s: %w", partitionName(month), err)
				}
				last = month
			}
		}
		return s.inTx(ctx, work)
	}
	err := try()
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && cause.Code == noPartitionForRow {
		// Retention, perhaps on another instance, dropped one that we remembered.
		s.partitions.Clear()
		return try()
	}
	return err
}

// ensurePartition creates a table and then attaches it. CREATE TABLE … PARTITION
// OF would lock the parent, and behind a long export that stalls every insert.
func (s *Store) ensurePartition(ctx context.Context, month time.Time) error {
	name := partitionName(month)
	if _, known := s.partitions.Load(name); known {
		return nil
	}
	const isAttached = `SELECT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = to_regclass($1))`
	attached, err := scalar[bool](s.read.row(ctx, isAttached, name))
	if err == nil && !attached {
		err = s.inTx(ctx, func(tx conn) error {
			if _, err := tx.exec(ctx, fmt.Sprintf(`SET LOCAL lock_timeout = '10s'; SELECT pg_advisory_xact_lock(%d)`, partitionLock)); err != nil {
				return err
			}
			if attached, err := scalar[bool](tx.row(ctx, isAttached, name)); attached || err != nil {
				return err
			}
			_, err := tx.exec(ctx, fmt.Sprintf(`
				CREATE TABLE IF NOT EXISTS %[1]s (LIKE health_check_history);
				ALTER TABLE %[1]s REPLICA IDENTITY FULL;
				ALTER TABLE health_check_history ATTACH PARTITION %[1]s FOR VALUES FROM ('%[2]s 00:00+00') TO ('%[3]s 00:00+00')`,
				name, month.Format(time.DateOnly), month.AddDate(0, 1, 0).Format(time.DateOnly)))
			return err
		})
	}
	if err == nil {
		s.partitions.Store(name, true)
	}
	return err
}
