package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// A page of a download waits in memory for its reader, so it ends at either bound.
const (
	downloadRows  = 5000
	downloadBytes = 2 << 20
)

// Download is Export for a reader who may be slow. It holds nothing of the database
// while the reader has a row. It leaves out the rows that are stored after it began,
// and those that retention removes before it reaches them.
func (s *Store) Download(ctx context.Context, f ExportFilter) iter.Seq2[monitor.Result, error] {
	return func(yield func(monitor.Result, error) bool) {
		newest, err := lastID(ctx, s.read, table{name: historyTable, columns: []string{"id"}})
		if err == nil {
			err = f.eachService(ctx, s.read, func(service string) error { return s.downloadService(ctx, f, service, newest, yield) })
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(monitor.Result{}, fmt.Errorf("read the history: %w", err))
		}
	}
}

func (s *Store) downloadService(ctx context.Context, f ExportFilter, service string, newest int64, yield func(monitor.Result, error) bool) (err error) {
	from, to := f.span()
	var page []monitor.Result
	for after := (monitor.Cursor{Service: service, CheckedAt: from}); ; {
		page, err = s.downloadPage(ctx, page[:0], after, to)
		if len(page) == 0 {
			return err
		}
		for _, r := range page {
			if r.ID <= newest && f.selects(r.Status) && !yield(r, nil) {
				return errEnough
			}
			after.CheckedAt, after.ID = r.CheckedAt, r.ID
		}
	}
}

func (s *Store) downloadPage(ctx context.Context, page []monitor.Result, after monitor.Cursor, before time.Time) ([]monitor.Result, error) {
	bytes := 0
	for r, err := range s.streamHistory(ctx, func(view conn, visit func(monitor.Result) error) error {
		return pageAfter(ctx, view, after, before, downloadRows, visit)
	}) {
		if err != nil {
			return nil, errors.Unwrap(err) // Download says what was being read.
		}
		page, bytes = append(page, r), bytes+r.TextBytes()
		if bytes > downloadBytes {
			break
		}
	}
	return page, nil
}
