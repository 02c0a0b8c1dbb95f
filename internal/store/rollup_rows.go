package store

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

type rollupKey struct {
	service, location string
	grain             uptime.Grain
	start             time.Time
}

type rollupRow struct {
	rollupKey
	tally   uptime.Tally
	latency []byte
}

func newRollupRow(service, location string, grain uptime.Grain, start time.Time, t *uptime.Tally) rollupRow {
	times := uptime.Tally{Up: t.Up, Down: t.Down, Maintenance: t.Maintenance, Checks: t.Checks}
	return rollupRow{rollupKey{service, location, grain, start}, times, t.Latencies()}
}

func hoursIn(grain uptime.Grain) int64 { return int64(time.Duration(grain) / time.Hour) }

// eachRollup visits the rollups of services in a stretch.
func eachRollup(ctx context.Context, c conn, services []string, location string, in uptime.Stretch, latency bool, visit func(rollupRow) error) error {
	sketch := `NULL`
	if latency {
		sketch = `latency`
	}
	return c.each(ctx, func(scan scanFunc) error {
		row := rollupRow{rollupKey: rollupKey{location: location, grain: in.Grain}}
		var up, down, maintenance int64
		if err := scan(&row.service, &row.start, &up, &down, &maintenance, &row.tally.Checks, &row.latency); err != nil {
			return err
		}
		row.tally.Up, row.tally.Down = time.Duration(up)*time.Microsecond, time.Duration(down)*time.Microsecond
		row.tally.Maintenance = time.Duration(maintenance) * time.Microsecond
		return visit(row)
	}, `SELECT service, starts_at, up, down, maintenance, checks, `+sketch+` FROM rollups
		WHERE service {in $1} AND grain = $2 AND location = $3 AND starts_at >= $4 AND starts_at < $5`,
		services, hoursIn(in.Grain), location, in.From, in.To)
}

// putRollups never replaces a rollup with one of fewer checks. That one was made
// after retention had taken some of the rows, and knows less. Before expired,
// so does one of as many checks that covers less time: it lacks the check that
// reached in from the hour before.
func putRollups(ctx context.Context, tx conn, rows []rollupRow, expired time.Time) error {
	const (
		insert     = `INSERT INTO rollups (service, location, grain, starts_at, up, down, maintenance, checks, latency) `
		onConflict = `
			ON CONFLICT (service, grain, location, starts_at) DO UPDATE
			SET up = excluded.up, down = excluded.down, maintenance = excluded.maintenance,
			    checks = excluded.checks, latency = excluded.latency
			WHERE excluded.checks > rollups.checks OR excluded.checks = rollups.checks AND (
				excluded.up + excluded.down + excluded.maintenance >= rollups.up + rollups.down + rollups.maintenance
				OR rollups.starts_at >= $10)`
	)
	if !tx.postgres {
		return tx.execEach(ctx, insert+`VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`+onConflict, len(rows), func(i int) []any {
			r := &rows[i]
			return []any{r.service, r.location, hoursIn(r.grain), r.start, r.tally.Up, r.tally.Down, r.tally.Maintenance, r.tally.Checks, r.latency, expired}
		})
	}
	var service, location []string
	var start []time.Time
	var grain, up, down, maintenance, checks []int64
	var latency [][]byte
	for _, r := range rows {
		service, location, grain = append(service, r.service), append(location, r.location), append(grain, hoursIn(r.grain))
		up, down = append(up, r.tally.Up.Microseconds()), append(down, r.tally.Down.Microseconds())
		maintenance, checks = append(maintenance, r.tally.Maintenance.Microseconds()), append(checks, r.tally.Checks)
		start, latency = append(start, r.start), append(latency, r.latency)
	}
	_, err := tx.exec(ctx, insert+`
		SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::timestamptz[],
		                     $5::bigint[], $6::bigint[], $7::bigint[], $8::bigint[], $9::bytea[])`+onConflict,
		service, location, grain, start, up, down, maintenance, checks, latency, expired)
	return err
}

// sumDays makes afresh the daily rollups that have one of the hours.
func sumDays(ctx context.Context, tx conn, hours []rollupRow) error {
	type group struct {
		location string
		day      time.Time
	}
	services := map[group]map[string]*uptime.Tally{}
	for _, hour := range hours {
		g := group{hour.location, uptime.Daily.Floor(hour.start)}
		if services[g] == nil {
			services[g] = map[string]*uptime.Tally{}
		}
		services[g][hour.service] = new(uptime.Tally)
	}
	var days []rollupRow
	for g, sums := range services {
		day := uptime.Stretch{Grain: uptime.Hourly, From: g.day, To: g.day.Add(time.Duration(uptime.Daily))}
		err := eachRollup(ctx, tx, sortedKeys(sums), g.location, day, true, func(hour rollupRow) error {
			return sums[hour.service].Add(hour.tally, hour.latency)
		})
		if err != nil {
			return err
		}
		for service, sum := range sums {
			days = append(days, newRollupRow(service, g.location, uptime.Daily, g.day, sum))
		}
	}
	return putRollups(ctx, tx, days, time.Time{})
}
