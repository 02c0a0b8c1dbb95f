package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	// maxExports leaves connections for checks and pages while history is read in
	// bulk. Further readers wait.
	maxExports = 3
	// exportPage bounds what PostgreSQL still sends after a reader has stopped.
	exportPage = 10_000
)

// afterHistory is later than any row.
var afterHistory = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)

// errEnough ends a walk whose reader wants no more.
var errEnough = errors.New("the reader has stopped")

// ExportFilter narrows an export. A zero field does not.
type ExportFilter struct {
	Service string
	// From is included and To is not.
	From     time.Time
	To       *time.Time
	Statuses []monitor.Status
}

func (f ExportFilter) span() (from, to time.Time) {
	if f.To == nil {
		return ceilMicro(f.From), afterHistory
	}
	return ceilMicro(f.From), ceilMicro(*f.To)
}

func (f ExportFilter) selects(status monitor.Status) bool {
	return len(f.Statuses) == 0 || slices.Contains(f.Statuses, status)
}

// Export streams history from one snapshot, service by service, oldest first. An
// error is its last element.
func (s *Store) Export(ctx context.Context, f ExportFilter) iter.Seq2[monitor.Result, error] {
	from, to := f.span()
	return s.streamHistory(ctx, func(view conn, emit func(monitor.Result) error) error {
		visit := func(r monitor.Result) error {
			if !f.selects(r.Status) {
				return nil
			}
			return emit(r)
		}
		return f.eachService(ctx, view, func(service string) error {
			return walkHistory(ctx, view, monitor.Cursor{Service: service, CheckedAt: from}, to, visit)
		})
	})
}

// eachService visits the filter's service, or else all that have history, by name.
func (f ExportFilter) eachService(ctx context.Context, c conn, visit func(service string) error) error {
	if f.Service != "" {
		return visit(f.Service)
	}
	for service := ""; ; {
		err := c.row(ctx, `SELECT service FROM health_check_history WHERE service > $1 ORDER BY service LIMIT 1`, service)(&service)
		if errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(service); err != nil {
			return err
		}
	}
}

// streamHistory turns a walk over one snapshot into a stream.
func (s *Store) streamHistory(ctx context.Context, walk func(view conn, visit func(monitor.Result) error) error) iter.Seq2[monitor.Result, error] {
	return func(yield func(monitor.Result, error) bool) {
		err := s.exports.Acquire(ctx, 1)
		if err == nil {
			defer s.exports.Release(1)
			err = s.inSnapshot(ctx, func(view conn) error {
				if err := byIndex(ctx, view); err != nil {
					return err
				}
				return walk(view, func(r monitor.Result) error {
					if !yield(r, nil) {
						return errEnough
					}
					return nil
				})
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(monitor.Result{}, fmt.Errorf("read the history: %w", err))
		}
	}
}

// walkHistory visits a service's rows after a position and before a time, oldest first.
func walkHistory(ctx context.Context, c conn, after monitor.Cursor, before time.Time, visit func(monitor.Result) error) error {
	for n := exportPage; n == exportPage; {
		n = 0
		err := pageAfter(ctx, c, after, before, exportPage, func(r monitor.Result) error {
			n, after.CheckedAt, after.ID = n+1, r.CheckedAt, r.ID
			return visit(r)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func pageAfter(ctx context.Context, c conn, after monitor.Cursor, before time.Time, limit int, visit func(monitor.Result) error) error {
	query := `SELECT ` + historyColumns + ` FROM health_check_history WHERE service = $1 AND (checked_at, id) > ($2, $3) AND checked_at < $4`
	if c.postgres {
		query += ` AND checked_at >= $2` // The row comparison prunes no partition.
	}
	return c.each(ctx, func(scan scanFunc) error {
		r, err := scanResult(scan)
		if err != nil {
			return err
		}
		return visit(r)
	}, query+` ORDER BY checked_at, id LIMIT $5`, after.Service, after.CheckedAt, after.ID, before, limit)
}
