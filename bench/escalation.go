package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	benchRoutes = 100
	// secondStep leaves the first steps of a mass outage the time of their own target.
	secondStep = 20 * time.Second
)

// routed is a fleet in which each service has one of 100 routes, with two steps to a channel each.
func (b *bench) routed(services int) fleet {
	f := fleet{services: services, interval: loadInterval, more: b.alerted() + "\nroutes:", memory: 300 * megabyte}
	for i := range benchRoutes {
		f.more += fmt.Sprintf("\n  - {name: route-%d, match: {labels: {team: team-%[1]d}}, steps: [{to: [a]}, {after: %s, to: [b]}]}", i, secondStep)
	}
	f.defaults = "alert: {after-failures: 1, after-successes: 1}"
	f.service = func(i int) string {
		return fmt.Sprintf("%s, labels: {team: team-%d}", b.probeOf("health", i), i%benchRoutes)
	}
	return f
}

// escalation measures what routes cost while all is well, and then has every service escalate at once.
func (b *bench) escalation(ctx context.Context, e *engine) error {
	services := b.scaled(loadServices)
	routed := b.routed(services)
	plain := routed
	plain.more = b.alerted()
	// They take turns, and the best of each counts, since other work on the machine only ever adds cost.
	var best [2]float64
	for i, f := range slices.Repeat([]fleet{plain, routed}, 3) {
		err := e.with(ctx, func(db *database) error {
			return b.serve(ctx, db, f, func(d *daemon) error {
				if err := errors.Join(b.targets.reset(), pause(d.ctx, loadInterval)); err != nil {
					return err
				}
				cost, err := storedCost(d, db, b.window/3)
				best[i%2] = max(best[i%2], cost.perCPUSecond())
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	times := best[0] / best[1]
	b.table.judge("CPU of a healthy check under 100 routes, against none", e.name, fmt.Sprintf("%.2f times", times), "≤ 1.05", times <= 1.05)

	return b.serveFromAfar(ctx, e, routed, func(d *daemon, db *database, link *distance) error {
		return b.punctuality(d, db, routed, "meanwhile", func() error {
			downs := func(v visits) int { return v.Downs }
			due := time.Now().Add(secondStep)
			return errors.Join(
				b.timeAlerts(d, e, link, whole(services)+" services fail at once", services, downs, b.order("fail")),
				pause(d.ctx, time.Until(due)),
				b.timeAlerts(d, e, link, "their second steps fall due", services, func(v visits) int { return v.Downs - services }, b.order("count")),
				b.timeAlerts(d, e, link, "they recover at once", 2*services, func(v visits) int { return v.Ups }, b.order("mend")))
		})
	})
}
