package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
)

// farAway is the round trip to PostgreSQL in a mass outage.
const farAway = 5 * time.Millisecond

// alerted is the top of a config whose services alert two channels at once.
func (b *bench) alerted() string {
	return fmt.Sprintf("channels: {a: {webhook: '%s/a'}, b: {webhook: '%[1]s/b'}}", b.targets.Receiver)
}

const alertAtOnce = "alert: {channels: [a, b], after-failures: 1, after-successes: 1}"

// outage has every service fail at once and recover at once, and then every heartbeat.
func (b *bench) outage(ctx context.Context, e *engine) error {
	services := b.scaled(loadServices)
	probes := fleet{services: services, interval: loadInterval, more: b.alerted(), defaults: alertAtOnce, memory: 300 * megabyte}
	jobs := probes
	jobs.service = func(i int) string { return fmt.Sprintf("heartbeat: {every: 30s, grace: 1s, token: token-%d}", i) }
	downs, ups := func(v visits) int { return v.Downs }, func(v visits) int { return v.Ups }

	err := b.serveFromAfar(ctx, e, probes, func(d *daemon, db *database, link *distance) error {
		return b.punctuality(d, db, probes, "meanwhile", func() error {
			return errors.Join(
				b.timeAlerts(d, e, link, whole(services)+" services fail at once", 2*services, downs, b.order("fail")),
				b.timeAlerts(d, e, link, "they recover at once", 2*services, ups, b.order("mend")))
		})
	})
	if err != nil {
		return err
	}
	return b.serveFromAfar(ctx, e, jobs, func(d *daemon, db *database, link *distance) error {
		var deadline int64
		err := until(d.ctx, "the timers are set", func() (_ bool, err error) {
			deadline, err = db.number(ctx, `SELECT coalesce(`+choose(e, "min(look_at)", "(extract(epoch FROM min(look_at)) * 1e6)::bigint")+`, 0) FROM heartbeat_timers`)
			return deadline > 0, err
		})
		return errors.Join(err, pause(d.ctx, time.Until(time.UnixMicro(deadline))),
			b.timeAlerts(d, e, link, whole(services)+" heartbeats go late together", 2*services, downs, func() error { return nil }),
			b.timeAlerts(d, e, link, "they all ping", 2*services, ups, func() error { return pingAll(d, services) }))
	})
}

// serveFromAfar is serve on a new database that is farAway, with targets that are well.
func (b *bench) serveFromAfar(ctx context.Context, e *engine, f fleet, work func(*daemon, *database, *distance) error) error {
	if err := b.targets.reset(); err != nil {
		return err
	}
	return e.with(ctx, func(db *database) error {
		return db.from(farAway, func(far *database, link *distance) error {
			return b.serve(ctx, far, f, func(d *daemon) error { return work(d, db, link) })
		})
	})
}

func (b *bench) order(order string) func() error {
	return func() error { return second(b.targets.ask(order)) }
}

// timeAlerts measures from the cause until the receiver has so many alerts.
func (b *bench) timeAlerts(d *daemon, e *engine, link *distance, what string, alerts int, count func(visits) int, cause func() error) error {
	start, before := time.Now(), link.roundTrips.Load()
	if err := errors.Join(cause(), b.awaitAlerts(d, alerts, count)); err != nil {
		return err
	}
	took, target := time.Since(start), choose(e, 15*time.Second, 30*time.Second)
	on := choose(e, e.name, e.name+" 5 ms away")
	b.table.judge(what+": all "+whole(alerts)+" alerts after", on, fmt.Sprintf("%.1f s", took.Seconds()), fmt.Sprintf("≤ %.0f s", target.Seconds()), took <= target)
	if each := float64(link.roundTrips.Load()-before) / float64(alerts); e.server != nil {
		b.table.judge(what+": round trips an alert", on, fmt.Sprintf("%.2f", each), "< 0.5", each < 0.5)
	}
	return nil
}

func (b *bench) awaitAlerts(d *daemon, alerts int, count func(visits) int) error {
	return until(d.ctx, "the alerts have arrived", func() (bool, error) {
		seen, err := b.targets.visits()
		return count(seen) >= alerts, err
	})
}

func pingAll(d *daemon, jobs int) error {
	const atOnce = 256
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: atOnce}}
	defer client.CloseIdleConnections()
	var pings errgroup.Group
	pings.SetLimit(atOnce)
	for i := range jobs {
		pings.Go(func() error { return second(fetch(d.ctx, client, fmt.Sprint(d.url, "/ping/token-", i), "")) })
	}
	return pings.Wait()
}

func second[T any](_ T, err error) error { return err }

// backlog has a receiver come back to 10,000 waiting alerts, and to ten times as many.
func (b *bench) backlog(ctx context.Context, e *engine) error {
	few, err := b.drainBacklog(ctx, e, b.scaled(10_000))
	if err != nil {
		return err
	}
	many, err := b.drainBacklog(ctx, e, b.scaled(100_000))
	if err != nil {
		return err
	}
	for _, c := range []cost{few, many} {
		b.table.note("a receiver comes back to "+whole(c.checks)+" alerts", e.name, fmt.Sprintf("%.1f s, %.1f CPU-s", c.elapsed.Seconds(), c.cpu.Seconds()))
	}
	times := many.cpu.Seconds() / few.cpu.Seconds()
	b.table.judge("CPU of ten times the alerts", e.name, fmt.Sprintf("%.1f times", times), "≤ 10", times <= 10)
	return nil
}

// drainBacklog gives half as many services a down and an up each.
func (b *bench) drainBacklog(ctx context.Context, e *engine, alerts int) (spent cost, _ error) {
	err := e.with(ctx, func(db *database) error {
		err := db.withStore(ctx, func(s *store.Store) error {
			declared := store.Declared{Partial: true, Channels: []*monitor.Channel{{Name: "a", Webhook: secret.Text(b.targets.Receiver)}}}
			var results []monitor.Result
			for i := range alerts / 2 {
				job := &monitor.Service{Name: serviceName(i), Heartbeat: &monitor.Heartbeat{}, Alert: monitor.Alert{Channels: []string{"a"}}}
				declared.Services = append(declared.Services, job)
				for _, status := range []monitor.Status{monitor.Down, monitor.Up} {
					results = append(results, monitor.Result{Service: job.Name, Status: status, CheckedAt: time.Now()})
				}
			}
			err := s.Sync(ctx, "", declared)
			for batch := range slices.Chunk(results, 5000) {
				err = errors.Join(err, second(s.Record(ctx, store.Batch{Results: batch})))
			}
			return err
		})
		if err := errors.Join(err, db.settle(ctx), b.targets.reset(), second(b.targets.ask("leave"))); err != nil {
			return err
		}
		return b.serve(ctx, db, fleet{}, func(d *daemon) (err error) {
			arrived := func(v visits) int { return v.Downs + v.Ups }
			count := func() (int64, error) {
				seen, err := b.targets.visits()
				return int64(arrived(seen)), err
			}
			if err := pause(d.ctx, warmUp); err != nil {
				return err
			}
			spent, err = costOf(d.pid(), db.pid, count, func() error {
				return errors.Join(second(b.targets.ask("return")), b.awaitAlerts(d, alerts, arrived))
			})
			return err
		})
	})
	return spent, err
}

// holds measures what many windows cost, and a long chain of dependencies that is all down.
func (b *bench) holds(ctx context.Context, e *engine) error {
	windows := fleet{services: b.scaled(1000), interval: loadInterval, more: "maintenance:"}
	for i := range windows.services {
		windows.more += fmt.Sprintf("\n  - {services: [%s], cron: '%d %d * * *', duration: 30m, timezone: Europe/Berlin}", serviceName(i), i%60, i%24)
	}
	chain := fleet{services: b.scaled(5000), interval: loadInterval, more: b.alerted(), defaults: alertAtOnce, service: func(i int) string {
		if i == 0 {
			return b.probeOf("health", i)
		}
		return fmt.Sprintf("%s, depends-on: [%s]", b.probeOf("health", i), serviceName(i-1))
	}}
	for _, c := range []struct {
		what, order string
		fleet       fleet
		target      float64
	}{
		{whole(windows.services) + " services at 10 s, each with a window", "reset", windows, 0.1},
		{"a chain of " + whole(chain.services) + " dependencies at 10 s, all down", "fail", chain, 0.3},
	} {
		err := e.with(ctx, func(db *database) error {
			return b.serve(ctx, db, c.fleet, func(d *daemon) error {
				if err := errors.Join(second(b.targets.ask(c.order)), pause(d.ctx, warmUp+loadInterval)); err != nil {
					return err
				}
				spent, err := storedCost(d, db, b.window/3)
				if cores := spent.cpu.Seconds() / spent.elapsed.Seconds(); err == nil {
					b.table.judge(c.what, e.name, fmt.Sprintf("%.2f cores", cores), fmt.Sprintf("< %g", c.target), cores < c.target)
				}
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	return b.targets.reset()
}
