package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	lockNotAvailable = "55P03"
	undefinedTable   = "42P01"

	// compacted is the comment on a partition whose index has been rebuilt.
	compacted = "index rebuilt"
)

type partition struct {
	name      string
	end       time.Time
	compacted bool
}

// listPartitions returns ours, oldest first. It passes over any that an operator
// has attached under another name.
func (s *Store) listPartitions(ctx context.Context) ([]partition, error) {
	all, err := collect(ctx, s.read, func(scan scanFunc) (p partition, _ error) {
		err := scan(&p.name, &p.compacted)
		if month, notOurs := time.Parse("2006_01", strings.TrimPrefix(p.name, "health_check_history_")); notOurs == nil && partitionName(month) == p.name {
			p.end = month.AddDate(0, 1, 0)
		}
		return p, err
	}, `
		SELECT relname, obj_description(oid, 'pg_class') IS NOT DISTINCT FROM $1
		FROM pg_inherits JOIN pg_class ON oid = inhrelid
		WHERE inhparent = 'health_check_history'::regclass ORDER BY relname`, compacted)
	return slices.DeleteFunc(all, func(p partition) bool { return p.end.IsZero() }), err
}

// Dropped is what went with whole partitions.
type Dropped struct {
	Partitions []string
	Rows       int64
}

// DropExpired drops the partitions that end by the cut-off, or only the empty
// ones among them. One that cannot be locked at once, as during an export, stays
// for a later call. On SQLite it does nothing.
func (s *Store) DropExpired(ctx context.Context, before time.Time, onlyEmpty bool) (dropped Dropped, _ error) {
	if !s.postgres {
		return dropped, nil
	}
	partitions, err := s.listPartitions(ctx)
	if err != nil {
		return dropped, err
	}
	for _, p := range partitions {
		if p.end.After(before) {
			break
		}
		rows, err := s.dropPartition(ctx, p, onlyEmpty)
		cause, _ := errors.AsType[*pgconn.PgError](err)
		switch {
		case err == nil:
			s.partitions.Delete(p.name)
			dropped.Partitions, dropped.Rows = append(dropped.Partitions, p.name), dropped.Rows+rows
		case cause != nil && cause.Code == lockNotAvailable:
			return dropped, nil // Each further try would hold up the checks again.
		case errors.Is(err, errPartitionNeeded), cause != nil && cause.Code == undefinedTable:
		default:
			return dropped, fmt.Errorf("drop the partition %s: %w", p.name, err)
		}
	}
	return dropped, nil
}

var errPartitionNeeded = errors.New("the partition is still needed")

// dropPartition takes two locks. The first, on the partition, keeps rows from
// arriving while it is looked at, and concerns no check; its timeout is long
// enough for autovacuum to give way. DROP then locks all of history, and checks
// queue behind even the wait for that.
//
// DETACH CONCURRENTLY cannot be in a transaction, so behind PgBouncer it could
// have no lock_timeout, and a crash would strand rows that were imported meanwhile.
func (s *Store) dropPartition(ctx context.Context, p partition, onlyEmpty bool) (rows int64, _ error) {
	err := s.inTx(ctx, func(tx conn) error {
		if _, err := tx.exec(ctx, `SET LOCAL lock_timeout = '2s'; LOCK TABLE `+p.name+` IN SHARE ROW EXCLUSIVE MODE`); err != nil {
			return err
		}
		var expired bool
		err := tx.row(ctx, `SELECT coalesce($1::timestamptz <= `+expiresBefore+`, false) AND NOT ($2 AND EXISTS (SELECT FROM `+p.name+`))`, p.end, onlyEmpty)(&expired)
		if err != nil {
			return err
		}
		if !expired {
			return errPartitionNeeded
		}
		if err := tx.row(ctx, `SELECT count(*) FROM `+p.name)(&rows); err != nil {
			return err
		}
		_, err = tx.exec(ctx, `SET LOCAL lock_timeout = '50ms'; DROP TABLE `+p.name)
		return err
	})
	return rows, err
}

// tidyPartitions has the next month's partition ready a week ahead, and rebuilds
// the index of each month that is over.
func (s *Store) tidyPartitions(ctx context.Context) error {
	now, err := s.Now(ctx)
	if err != nil {
		return err
	}
	if err := s.ensurePartition(ctx, monthOf(now.Add(7*monitor.Day))); err != nil {
		return err
	}
	if due, err := s.toCompact(ctx, now); err != nil || len(due) == 0 {
		return err
	}
	return s.WithJobLock(ctx, reindexing, nil, func(ctx context.Context, _ JobLock) error {
		// Another instance may have done it while we waited.
		due, err := s.toCompact(ctx, now)
		if err != nil {
			return err
		}
		for _, p := range due {
			err := s.compact(ctx, p)
			if cause, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || cause.Code != undefinedTable) {
				return fmt.Errorf("rebuild the index of %s: %w", p.name, err)
			}
		}
		return nil
	})
}

// toCompact allows a day for late results, and waits for the end of an import.
func (s *Store) toCompact(ctx context.Context, now time.Time) ([]partition, error) {
	if quiet, err := scalar[bool](s.read.row(ctx, `SELECT `+noImport)); err != nil || !quiet {
		return nil, err
	}
	all, err := s.listPartitions(ctx)
	return slices.DeleteFunc(all, func(p partition) bool { return p.compacted || now.Sub(p.end) < monitor.Day }), err
}

// compact rebuilds an index whose pages were left half full, as each service's
// rows are added in the middle of it. None of this blocks a read or a write.
func (s *Store) compact(ctx context.Context, p partition) error {
	leftovers, err := collect(ctx, s.read, scalar[string], `
		SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid
		WHERE indrelid = to_regclass($1) AND NOT indisvalid AND relname ~ '_cc(new|old)\d*$'`, p.name)
	if err != nil {
		return err
	}
	// A rebuild that was interrupted leaves its copy behind.
	for _, index := range leftovers {
		if _, err := s.write.bare().exec(ctx, `DROP INDEX CONCURRENTLY IF EXISTS `+pgx.Identifier{index}.Sanitize()); err != nil {
			return err
		}
	}
	if _, err := s.write.bare().exec(ctx, `REINDEX TABLE CONCURRENTLY `+p.name); err != nil {
		return err
	}
	_, err = s.write.exec(ctx, `COMMENT ON TABLE `+p.name+` IS '`+compacted+`'`)
	return err
}
