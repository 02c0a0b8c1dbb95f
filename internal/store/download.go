package store

import (
	"context"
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

// Download is Export of one service for a reader who may be slow. It holds nothing of
// the database while the reader has a row. It leaves out the rows that are stored after
// it began, and those that retention removes before it reaches them.
func (s *Store) Download(ctx context.Context, f ExportFilter) iter.Seq2[monitor.Result, error] {
	return func(yield func(monitor.Result, error) bool) {
		from, to := f.span()
		after := monitor.Cursor{Service: f.Service, CheckedAt: from}
		newest, err := lastID(ctx, s.read, table{name: historyTable, columns: []string{"id"}})
		var page []monitor.Result
		for err == nil {
			page, err = s.downloadPage(ctx, page[:0], after, to)
			if len(page) == 0 {
				break
			}
			for _, r := range page {
				if r.ID <= newest && f.selects(r.Status) && !yield(r, nil) {
					return
				}
				after.CheckedAt, after.ID = r.CheckedAt, r.ID
			}
		}
		if err != nil {
			yield(monitor.Result{}, fmt.Errorf("read the history: %w", err))
		}
	}
}

func (s *Store) downloadPage(ctx context.Context, page []monitor.Result, after monitor.Cursor, before time.Time) ([]monitor.Result, error) {
	bytes := 0
	for r, err := range s.streamHistory(ctx, func(view conn, visit func(monitor.Result) error) error {
		return pageAfter(ctx, view, after, before, downloadRows, visit)
	}) {
		if err != nil {
			return nil, err
		}
		page, bytes = append(page, r), bytes+r.TextBytes()
		if bytes > downloadBytes {
			break
		}
	}
	return page, nil
}
