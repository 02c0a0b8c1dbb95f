package store

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// rollLag is how long after its end an hour is rolled up. It is longer than any
// transaction that stores results, so one that saw an hour as the current one
// can count on that hour's mark staying until it commits.
const rollLag = time.Minute

// oldestUnrolled is the first hour, of any service, whose rows a rollup still
// needs. It is NULL if there is none.
const oldestUnrolled = `(SELECT min(hour) FROM rollups_pending)`

// mark is an hour of a service that has to be rolled up.
type mark struct {
	service string
	hour    time.Time
	stamp   int64
}

func markOf(r *monitor.Result) mark {
	return mark{service: r.Service, hour: uptime.Hourly.Floor(r.CheckedAt)}
}

// rolledUntil is the end of the last hour that may be rolled up at now.
func rolledUntil(now time.Time) time.Time { return uptime.Hourly.Floor(now.Add(-rollLag)) }

// putMarks stamps the hours anew, so that a rollup made from an earlier look at
// the history does not pass for current. It locks in one order, as its readers do.
func putMarks(ctx context.Context, tx conn, marks []mark) error {
	if len(marks) == 0 {
		return nil
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(cmp.Compare(a.service, b.service), a.hour.Compare(b.hour)) })
	marks = slices.Compact(marks)
	stamp := rand.Int64() //nolint:gosec // It only has to differ from the last.
	const onConflict = ` ON CONFLICT (service, hour) DO UPDATE SET stamp = excluded.stamp`
	if !tx.postgres {
		return tx.execEach(ctx, `INSERT INTO rollups_pending (service, hour, stamp) VALUES (?, ?, ?)`+onConflict,
			len(marks), func(i int) []any { return []any{marks[i].service, marks[i].hour, stamp} })
	}
	names, hours := make([]string, len(marks)), make([]time.Time, len(marks))
	for i, m := range marks {
		names[i], hours[i] = m.service, m.hour
	}
	_, err := tx.exec(ctx, `
		INSERT INTO rollups_pending (service, hour, stamp)
		SELECT service, hour, $3 FROM unnest($1::text[], $2::timestamptz[]) AS new (service, hour)`+onConflict, names, hours, stamp)
	return err
}

// readMarks returns a service's marks from from up to to, oldest first.
func readMarks(ctx context.Context, c conn, service string, from, to time.Time, lock string) ([]mark, error) {
	return collect(ctx, c, func(scan scanFunc) (mark, error) {
		m := mark{service: service}
		err := scan(&m.hour, &m.stamp)
		return m, err
	}, `SELECT hour, stamp FROM rollups_pending WHERE service = $1 AND hour >= $2 AND hour < $3 ORDER BY hour LIMIT $4 `+lock,
		service, from, to, rollHours)
}
