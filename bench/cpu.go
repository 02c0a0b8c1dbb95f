package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	bareWorkers = 16
	// warmUp lets a program get past its start.
	warmUp = 4 * time.Second
	// seededChecks is the history that each service starts with.
	seededChecks = 100
)

// cost is what some checks took.
type cost struct {
	checks       int64
	cpu, elapsed time.Duration
}

func (c cost) perCPUSecond() float64 { return float64(c.checks) / c.cpu.Seconds() }
func (c cost) perSecond() float64    { return float64(c.checks) / c.elapsed.Seconds() }

func (c cost) String() string {
	return fmt.Sprintf("%s (%s µs each, at %s a second)", whole(c.perCPUSecond()), whole(1e6/c.perCPUSecond()), whole(c.perSecond()))
}

// costOf watches a process, and a database server if postmaster is not 0, while
// wait runs. count says how many checks there have been.
func costOf(pid, postmaster int, count func() (int64, error), wait func() error) (cost, error) {
	sample := func() (cost, error) {
		checks, err := count()
		cpu, unread := cpuTime(pid, postmaster)
		return cost{checks: checks, cpu: cpu}, errors.Join(err, unread)
	}
	before, err := sample()
	start := time.Now()
	if err := errors.Join(err, wait()); err != nil {
		return cost{}, err
	}
	after, err := sample()
	spent := cost{after.checks - before.checks, after.cpu - before.cpu, time.Since(start)}
	if err == nil && (spent.checks == 0 || spent.cpu == 0) {
		err = errors.New("nothing was checked")
	}
	return spent, err
}

func (b *bench) requests() (int64, error) {
	seen, err := b.targets.visits()
	return int64(seen.Requests), err
}

const checksPerCPUSecond = "checks a CPU-second at saturation"

func (b *bench) cpu(ctx context.Context) error {
	bare, err := b.bareLoop(ctx, bareWorkers, 0)
	if err != nil {
		return err
	}
	b.table.note(checksPerCPUSecond, "bare loop", bare.String())
	paced, err := b.bareLoop(ctx, 1, time.Millisecond)
	if err != nil {
		return err
	}
	b.table.note("the same with a wake-up for each", "bare loop", paced.String())
	if err := b.blackboxCost(ctx); err != nil {
		return err
	}
	// No service is checked more than once a second, so the load is set by their
	// number: as many as the bare loop got through with the cores to itself.
	services := b.scaled(int(bare.perSecond()))
	return onEachEngine(func(b *bench, ctx context.Context, e *engine) error {
		ours, err := b.saturate(ctx, e, fleet{services: services, interval: time.Second})
		if err != nil {
			return err
		}
		b.table.note(checksPerCPUSecond, e.name, ours.String())
		share := ours.perCPUSecond() / bare.perCPUSecond()
		b.table.judge("as a share of the bare loop's", e.name, fmt.Sprintf("%.2f", share), "≥ 0.67", share >= 2.0/3)
		if b.gatus == "" {
			return nil
		}
		theirs, err := b.gatusCost(ctx, e, b.targets.plainURL)
		if err != nil {
			return err
		}
		b.table.note(checksPerCPUSecond, "Gatus, "+e.name, theirs.String())
		times, target := ours.perCPUSecond()/theirs.perCPUSecond(), choose(e, 3.0, 11.0)
		b.table.judge("as a multiple of Gatus's", e.name, fmt.Sprintf("%.1f", times), fmt.Sprintf("≥ %g", target), times >= target)
		return nil
	})(b, ctx)
}

// bareLoop makes requests with net/http, on a fresh connection each, and stores nothing.
func (b *bench) bareLoop(ctx context.Context, workers int, gap time.Duration) (cost, error) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return b.drive(ctx, os.Getpid(), workers, gap, client, b.targets.plainURL)
}

// drive measures a process while workers fetch URLs: each as fast as it can, or
// one in every gap.
func (b *bench) drive(ctx context.Context, pid, workers int, gap time.Duration, client *http.Client, url func(int) string) (cost, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(ctx)
	for worker := range workers {
		urls := make([]string, targetPorts)
		for i := range urls {
			urls[i] = url(worker + i)
		}
		group.Go(func() error {
			// A request that cannot be cancelled is the cheapest kind.
			steady := context.WithoutCancel(running)
			for i, start := 0, time.Now(); running.Err() == nil; i++ {
				if _, err := fetch(steady, client, urls[i%len(urls)], ""); err != nil {
					return err
				}
				time.Sleep(time.Until(start.Add(time.Duration(i) * gap)))
			}
			return nil
		})
	}
	spent, err := costOf(pid, 0, b.requests, func() error { return pause(running, b.window/3) })
	stop()
	return spent, errors.Join(err, group.Wait())
}

func (b *bench) saturate(ctx context.Context, e *engine, f fleet) (spent cost, _ error) {
	err := e.with(ctx, func(db *database) error {
		if err := db.seed(ctx, f.services, seededChecks, time.Now()); err != nil {
			return err
		}
		return b.serve(ctx, db, f, func(d *daemon) (err error) {
			if err := pause(d.ctx, warmUp); err != nil {
				return err
			}
			spent, err = storedCost(d, db, b.window/3)
			if err != nil {
				return err
			}
			var down, unknown float64
			err = d.metrics(map[string]*float64{`tocsin_checks_total{status="DOWN"}`: &down, `tocsin_checks_total{status="UNKNOWN"}`: &unknown})
			if err == nil && down+unknown > 0 {
				err = fmt.Errorf("%g checks failed, which spoils the figure; is `ulimit -Hn` above %d?", down+unknown, f.services)
			}
			return err
		})
	})
	return spent, err
}

// storedCost counts only the checks that reach the database, and its CPU time too.
func storedCost(d *daemon, db *database, window time.Duration) (cost, error) {
	return costOf(d.pid(), db.pid, func() (int64, error) { return db.lastID(d.ctx) }, func() error { return pause(d.ctx, window) })
}
