package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
)

// This file has what the jobs that go through all of history share.

// inSnapshot runs work on one unchanging view of the database. Unlike inTx it has
// no idle timeout, as its reader sets the pace.
func (s *Store) inSnapshot(ctx context.Context, work func(view conn) error) error {
	tx, err := s.readDB.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback()
	return work(conn{db: tx, dialect: s.read.dialect})
}

// byIndex makes the rest of a transaction walk indexes. Right after an import or
// a large delete PostgreSQL's statistics are wrong, and it would read and sort
// all of a service's rows for every batch.
func byIndex(ctx context.Context, tx conn) error {
	if !tx.postgres {
		return nil
	}
	_, err := tx.exec(ctx, `
		SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
		SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off`)
	return err
}

// giveWay follows one of a long series of writes that began at start. SQLite has
// no queue for its lock: a writer in another process sleeps and tries again, so
// it would never get in between two batches. Its sleeps grow to under half of the
// time it has waited, and to 100 ms at most.
func (s *Store) giveWay(ctx context.Context, start time.Time) {
	if !s.postgres {
		backoff.Sleep(ctx, min(time.Since(start)/2, 110*time.Millisecond))
	}
}
