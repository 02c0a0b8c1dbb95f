package retention

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// MoveInSmallFiles archives what is over 90 days old, with many files and batches
// for few rows.
func MoveInSmallFiles(ctx context.Context, s *store.Store, archive formats.Archive) error {
	r := run{Removed: Removed{Before: time.Now().Add(-90 * monitor.Day)}, store: s, batchSize: 10, fileRows: 25}
	return r.moveTo(ctx, archive)
}
