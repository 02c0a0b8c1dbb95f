package store

import (
	"context"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// AddHistory stores rows as they are, under new ids that rise in their order. It
// sets no status and raises no alert.
func (s *Store) AddHistory(ctx context.Context, rows []monitor.Result) error {
	for i := range rows {
		if err := monitor.CheckTime(rows[i].CheckedAt); err != nil {
			return err
		}
	}
	return s.inHistoryTx(ctx, rows, func(tx conn) error { return insertHistory(ctx, tx, rows) })
}

// historyRow is a result as its columns have it. An empty text is stored as
// NULL, and so is a negative duration.
type historyRow struct {
	milliseconds             int64
	location, reason, detail string
}

func newHistoryRow(r *monitor.Result) (historyRow, error) {
	row := historyRow{milliseconds: -1, reason: storable(r.Reason)}
	if r.Duration >= 0 {
		row.milliseconds = min(r.Duration.Round(time.Millisecond).Milliseconds(), math.MaxInt32)
	}
	if r.Location != monitor.Local {
		row.location = r.Location
	}
	if r.Detail.IsZero() {
		return row, nil
	}
	detail, err := json.Marshal(r.Detail)
	row.detail = string(detail)
	return row, err
}

// storable mends what PostgreSQL would refuse, so that one odd reason cannot
// fail a batch for ever.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// insertHistory adds rows and marks their hours for rolling up. It must run in inHistoryTx.
func insertHistory(ctx context.Context, tx conn, results []monitor.Result) error {
	marks := make([]mark, len(results))
	for i := range results {
		marks[i] = markOf(&results[i])
	}
	if err := insertRows(ctx, tx, results); err != nil {
		return err
	}
	return putMarks(ctx, tx, marks)
}

func insertRows(ctx context.Context, tx conn, results []monitor.Result) error {
	if len(results) == 0 {
		return nil
	}
	rows := make([]historyRow, len(results))
	for i := range results {
		var err error
		rows[i], err = newHistoryRow(&results[i])
		if err != nil {
			return err
		}
	}
	if tx.postgres {
		return insertPostgres(ctx, tx, results, rows)
	}
	return insertSQLite(ctx, tx, results, rows)
}

func insertSQLite(ctx context.Context, tx conn, results []monitor.Result, rows []historyRow) error {
	last, err := scalar[int64](tx.row(ctx, `UPDATE counters SET value = value + $1 WHERE name = 'history' RETURNING value`, len(rows)))
	if err != nil {
		return err
	}
	first := last - int64(len(rows)) + 1
	return tx.execEach(ctx, `
		INSERT INTO health_check_history (id, service, status, checked_at, duration_ms, location, reason, detail)
		VALUES (?, ?, ?, ?, nullif(?, -1), ?, ?, ?)`, len(rows), func(i int) []any {
		r, row := &results[i], &rows[i]
		return []any{
			first + int64(i), r.Service, string(r.Status), r.CheckedAt,
			row.milliseconds, orNull(row.location), orNull(row.reason), orNull(row.detail),
		}
	})
}

func insertPostgres(ctx context.Context, tx conn, results []monitor.Result, rows []historyRow) error {
	n := len(rows)
	service, status, checkedAt := make([]string, n), make([]string, n), make([]time.Time, n)
	milliseconds, location, reason, detail := make([]int64, n), make([]string, n), make([]string, n), make([]string, n)
	for i, row := range rows {
		service[i], status[i], checkedAt[i] = results[i].Service, string(results[i].Status), results[i].CheckedAt
		milliseconds[i], location[i], reason[i], detail[i] = row.milliseconds, row.location, row.reason, row.detail
	}
	_, err := tx.exec(ctx, `
		INSERT INTO health_check_history (service, status, checked_at, duration_ms, location, reason, detail)
		SELECT service, status, checked_at, nullif(ms, -1), nullif(location, ''), nullif(reason, ''), nullif(detail, '')
		FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::bigint[], $5::text[], $6::text[], $7::text[])
		     AS new (service, status, checked_at, ms, location, reason, detail)`,
		service, status, checkedAt, milliseconds, location, reason, detail)
	return err
}
