package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	loadServices = 10_000
	loadInterval = 10 * time.Second
)

// load watches a steady load: a tenth of the services, all of them, and all of
// them with a tenth hanging.
func (b *bench) load(ctx context.Context, e *engine) error {
	services := b.scaled(loadServices)
	watch := func(db *database, f fleet, what string) (spent cost, _ error) {
		err := b.serve(ctx, db, f, func(d *daemon) error {
			return b.punctuality(d, db, f, what, func() (err error) {
				spent, err = storedCost(d, db, b.window)
				return err
			})
		})
		return spent, err
	}
	var few, many cost
	err := e.with(ctx, func(db *database) (err error) {
		if err := db.seed(ctx, services/10, seededChecks, time.Now()); err != nil {
			return err
		}
		return b.serve(ctx, db, fleet{services: services / 10, interval: loadInterval}, func(d *daemon) error {
			if err := pause(d.ctx, warmUp+loadInterval/2); err != nil {
				return err
			}
			few, err = storedCost(d, db, b.window)
			return err
		})
	})
	if err != nil {
		return err
	}
	return e.with(ctx, func(db *database) (err error) {
		if err := db.seed(ctx, services, seededChecks, time.Now()); err != nil {
			return err
		}
		many, err = watch(db, fleet{services: services, interval: loadInterval}, whole(services)+" services at 10 s")
		if err != nil {
			return err
		}
		b.table.note("checks a CPU-second under that load", e.name, many.String())
		b.table.note("the same with a tenth of the services", e.name, few.String())
		times := many.cpu.Seconds() / few.cpu.Seconds()
		b.table.judge("CPU of ten times the services", e.name, fmt.Sprintf("%.1f times", times), "≤ 11", times <= 11)
		_, err = watch(db, fleet{services: services, interval: loadInterval, hanging: true}, "a tenth hanging")
		return err
	})
}

// schedule is what the scheduler has counted.
type schedule struct{ started, onTime, busy, late float64 }

func readSchedule(d *daemon) (s schedule, err error) {
	err = d.metrics(map[string]*float64{
		`tocsin_check_start_delay_seconds_count`:            &s.started,
		`tocsin_check_start_delay_seconds_bucket{le="0.1"}`: &s.onTime,
		`tocsin_slots_missed_total{cause="busy"}`:           &s.busy,
		`tocsin_slots_missed_total{cause="late"}`:           &s.late,
	})
	return s, err
}

// punctuality judges the checks that are made while during runs, which is once
// the first check of each service, which is brought forward, is out of the way.
// It stops the instance.
func (b *bench) punctuality(d *daemon, db *database, f fleet, what string, during func() error) error {
	if err := pause(d.ctx, warmUp+f.interval/2); err != nil {
		return err
	}
	before, err := readSchedule(d)
	if err != nil {
		return err
	}
	from := time.Now()
	if err := during(); err != nil {
		return err
	}
	to := time.Now()
	after, err := readSchedule(d)
	peak, unread := d.peakMemory()
	if err := errors.Join(err, unread); err != nil {
		return err
	}
	ctx := context.WithoutCancel(d.ctx)
	d.stop()
	gaps, err := db.gaps(ctx, f, from, to)
	if err != nil {
		return err
	}
	missed := after.busy + after.late - before.busy - before.late
	b.table.judge(what+": slots missed, gaps in the history", db.name, fmt.Sprintf("%s, %s", whole(missed), whole(gaps)), "0, 0", missed == 0 && gaps == 0)
	share := (after.onTime - before.onTime) / (after.started - before.started)
	b.table.judge(what+": started within 100 ms", db.name, fmt.Sprintf("%.2f%% of %s", 100*share, whole(after.started-before.started)), "≥ 99%", share >= 0.99)
	most := cmp.Or(f.memory, 200*megabyte)
	b.table.judge(what+": peak memory", db.name, megabytes(peak), "< "+megabytes(most), peak < most)
	return nil
}

// gaps does not take the scheduler's word. It counts the times between from and
// to when a service has no stored check for one and a half intervals.
func (db *database) gaps(ctx context.Context, f fleet, from, to time.Time) (gaps int, _ error) {
	if f.hanging {
		to = to.Add(-f.interval) // A check that still hung at the end was not stored.
	}
	rows, err := db.QueryContext(ctx, fmt.Sprintf(`SELECT service, %s FROM health_check_history WHERE checked_at >= $1 ORDER BY service, checked_at`,
		choose(db.engine, "checked_at", "(extract(epoch FROM checked_at) * 1e6)::bigint")), choose[any](db.engine, from.UnixMicro(), from))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	last := make(map[string]time.Time, f.services)
	for i := range f.services {
		last[serviceName(i)] = from
	}
	reach := func(service string, at time.Time) {
		if at.Sub(last[service]) > f.interval*3/2 {
			gaps++
		}
		last[service] = at
	}
	for rows.Next() {
		var service string
		var at int64
		if err := rows.Scan(&service, &at); err != nil {
			return 0, err
		}
		reach(service, time.UnixMicro(at))
	}
	for service := range last {
		reach(service, to)
	}
	return gaps, rows.Err()
}
