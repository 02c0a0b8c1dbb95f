package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// historyColumns are what scanResult reads.
const historyColumns = `id, service, status, checked_at, duration_ms, coalesce(location, 'local'), coalesce(reason, ''), detail`

// recentSpan is how far back a page looks before it looks everywhere. Without a
// lower bound PostgreSQL would plan and open every partition for each page.
const recentSpan = 7 * monitor.Day

func scanResult(scan scanFunc) (monitor.Result, error) {
	r := monitor.Result{Duration: monitor.NoDuration}
	var milliseconds sql.NullInt64
	err := scan(&r.ID, &r.Service, (*string)(&r.Status), &r.CheckedAt, &milliseconds, &r.Location, &r.Reason, jsonText{&r.Detail})
	if milliseconds.Valid {
		r.Duration = time.Duration(milliseconds.Int64) * time.Millisecond
	}
	return r, err
}

// HistoryQuery asks for one page of a service's history, newest first.
type HistoryQuery struct {
	Service string
	Size    int
	// After is where the previous page ended, and nil for the first.
	After *monitor.Cursor
	// From is included and To is not. A nil To is no bound.
	From time.Time
	To   *time.Time
	// Statuses keeps only those, unless it is empty.
	Statuses []monitor.Status
}

// History returns a page, and the cursor of the next, which is nil after the last.
func (s *Store) History(ctx context.Context, q HistoryQuery) ([]monitor.Result, *monitor.Cursor, error) {
	var rows []monitor.Result
	for _, part := range s.historyParts(q) {
		query, args := part.statement(q.Size + 1 - len(rows))
		found, err := collect(ctx, s.read, scanResult, query, args...)
		if err != nil {
			return nil, nil, fmt.Errorf("read the history: %w", err)
		}
		rows = append(rows, found...)
		if len(rows) > q.Size {
			last := rows[q.Size-1]
			return rows[:q.Size], &monitor.Cursor{Service: q.Service, CheckedAt: last.CheckedAt, ID: last.ID}, nil
		}
	}
	return rows, nil, nil
}

// historyParts splits a query into a recent span and the rest.
func (s *Store) historyParts(q HistoryQuery) []HistoryQuery {
	newest := time.Now()
	if q.To != nil && q.To.Before(newest) {
		newest = *q.To
	}
	if q.After != nil && q.After.CheckedAt.Before(newest) {
		newest = q.After.CheckedAt
	}
	split := newest.Add(-recentSpan)
	if !s.postgres || !split.After(q.From) {
		return []HistoryQuery{q}
	}
	recent, older := q, q
	recent.From, older.To, older.After = split, &split, nil
	return []HistoryQuery{recent, older}
}

func (q HistoryQuery) statement(limit int) (string, []any) {
	query, args := `SELECT `+historyColumns+` FROM health_check_history WHERE service = $1`, []any{q.Service, limit}
	where := func(condition string, values ...any) {
		numbers := make([]any, len(values))
		for i := range values {
			numbers[i] = len(args) + i + 1
		}
		query, args = query+" AND "+fmt.Sprintf(condition, numbers...), append(args, values...)
	}
	if q.After != nil && (q.To == nil || q.After.CheckedAt.Before(*q.To)) {
		// The row comparison finds the place in the index, but prunes no partition.
		where(`(checked_at, id) < ($%[1]d, $%[2]d) {prune $%[1]d}`, q.After.CheckedAt, q.After.ID)
	} else if q.To != nil {
		where(`checked_at < $%d`, ceilMicro(*q.To))
	}
	if !q.From.IsZero() {
		where(`checked_at >= $%d`, ceilMicro(q.From))
	}
	if len(q.Statuses) > 0 {
		statuses := make([]string, len(q.Statuses))
		for i, status := range q.Statuses {
			statuses[i] = string(status)
		}
		where(`status {in $%d}`, statuses)
	}
	return query + ` ORDER BY checked_at DESC, id DESC LIMIT $2`, args
}

// ceilMicro keeps a bound exact against times that are stored to the microsecond.
func ceilMicro(t time.Time) time.Time {
	return t.Add(time.Microsecond - 1).Truncate(time.Microsecond)
}

// HistoryPage returns a page by its number, from 1, and how many rows the
// service has. Unlike History, it costs more the longer the history is.
func (s *Store) HistoryPage(ctx context.Context, service string, page int64, size int) ([]monitor.Result, int64, error) {
	total, err := scalar[int64](s.read.row(ctx, `SELECT count(*) FROM health_check_history WHERE service = $1`, service))
	if err != nil || page-1 > total/int64(size) {
		return nil, total, err
	}
	rows, err := collect(ctx, s.read, scanResult, `
		SELECT `+historyColumns+` FROM health_check_history WHERE service = $1
		ORDER BY checked_at DESC, id DESC LIMIT $2 OFFSET $3`, service, size, (page-1)*int64(size))
	return rows, total, err
}
