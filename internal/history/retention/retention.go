// Package retention removes history that has expired, after writing it to an
// archive if there is one. Any number of instances may run it at once.
package retention

import (
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/store"
)

// Removed says what a run did.
type Removed struct {
	// Before is the cut-off.
	Before time.Time
	// Rows counts those of dropped partitions too.
	Rows       int64
	Partitions []string
	// Files is how many were added to the archive.
	Files int
}

// Run removes all that has expired by the database's clock, unless the policy is
// off. After an error it still says what it removed.
func Run(ctx context.Context, st *store.Store, policy config.Retention) (Removed, error) {
	if !policy.Enabled {
		return Removed{}, nil
	}
	if policy.Days < 1 || policy.BatchSize < 1 {
		return Removed{}, errors.New("retention needs days and a batch size of at least 1")
	}
	now, err := st.Now(ctx)
	if err != nil {
		return Removed{}, err
	}
	// Not only the expired hours: the last expired row may speak for the next one too.
	if err := st.RollUp(ctx); err != nil {
		return Removed{}, err
	}
	r := run{store: st, batchSize: policy.BatchSize, fileRows: fileRows}
	r.Before = now.AddDate(0, 0, -policy.Days)
	if err := st.NoteExpiry(ctx, r.Before); err != nil {
		return Removed{}, err
	}
	if policy.Archive == "" {
		err = r.discard(ctx)
	} else {
		err = r.moveTo(ctx, formats.Archive{Dir: policy.Archive})
	}
	return r.Removed, err
}

type run struct {
	Removed
	store               *store.Store
	batchSize, fileRows int
}

func (r *run) discard(ctx context.Context) error {
	wanted, err := r.store.ArchiveIsWanted(ctx)
	if err != nil {
		return err
	}
	if wanted {
		return errors.New("an instance has retention.archive, or had minutes ago, so this one deletes nothing unarchived")
	}
	// Rows must expire even if partitions cannot be dropped, for want of a privilege.
	dropping := r.dropPartitions(ctx, false)
	sweep := store.Sweep{Before: r.Before}
	for {
		n, err := r.store.DeleteExpired(ctx, &sweep, r.batchSize)
		r.Rows += int64(n)
		if err != nil || n < r.batchSize {
			return errors.Join(dropping, err)
		}
	}
}

func (r *run) dropPartitions(ctx context.Context, onlyEmpty bool) error {
	dropped, err := r.store.DropExpired(ctx, r.Before, onlyEmpty)
	r.Partitions, r.Rows = dropped.Partitions, r.Rows+dropped.Rows
	return err
}
