package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// fileRows bounds the work that a crash can undo, and how long a snapshot stays open.
	fileRows = 500_000
	// gather is how far past the cut-off a row must be to start a file. A file for
	// every run would be half a million tiny ones a year.
	gather = time.Hour
)

// moveTo archives and then deletes. Instances take turns, so that each row is
// written once. Nothing would be lost if two overlapped: each deletes only the
// rows that it reads back from a durable file.
func (r *run) moveTo(ctx context.Context, archive formats.Archive) error {
	return r.store.WithJobLock(ctx, store.Archiving, nil, func(ctx context.Context, _ store.JobLock) error {
		for {
			// The first time round, this finishes what a crash interrupted.
			if err := archive.Settle(func(rows formats.Rows) error { return r.forget(ctx, rows) }); err != nil {
				return fmt.Errorf("delete what the archive has: %w", err)
			}
			oldest, due, err := r.firstOverdue(ctx)
			if err != nil {
				return err
			}
			if !due {
				return r.dropPartitions(ctx, true)
			}
			if err := archive.Add(oldest, r.oneFile(ctx)); err != nil {
				return fmt.Errorf("write to the archive, without which nothing is deleted: %w", err)
			}
			r.Files++
		}
	})
}

func (r *run) firstOverdue(ctx context.Context) (at time.Time, found bool, _ error) {
	for row, err := range r.store.Expired(ctx, r.Before.Add(-gather)) {
		return row.CheckedAt, err == nil, err
	}
	return time.Time{}, false, nil
}

// oneFile streams the next expired rows. It never parts those of one service and
// time: an import counts equal rows in different files as one.
func (r *run) oneFile(ctx context.Context) formats.Rows {
	return func(yield func(monitor.Result, error) bool) {
		var last monitor.Result
		n := 0
		for row, err := range r.store.Expired(ctx, r.Before) {
			if err == nil && n >= r.fileRows && (row.Service != last.Service || !row.CheckedAt.Equal(last.CheckedAt)) || !yield(row, err) {
				return
			}
			last, n = row, n+1
		}
	}
}

func (r *run) forget(ctx context.Context, rows formats.Rows) error {
	batch := make([]monitor.Result, 0, r.batchSize)
	flush := func() error {
		n, err := r.store.DeleteArchived(ctx, batch)
		r.Rows, batch = r.Rows+n, batch[:0]
		return err
	}
	for row, err := range rows {
		if err != nil {
			return err
		}
		batch = append(batch, monitor.Result{ID: row.ID, Service: row.Service, CheckedAt: row.CheckedAt})
		if len(batch) == r.batchSize {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}
