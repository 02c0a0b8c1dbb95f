package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/plan"
	"github.com/tocsin/tocsin/internal/store"
)

// planOf serves a fleet once, has prepare fill the database, and then plans a higher threshold for every service.
func (b *bench) planOf(ctx context.Context, e *engine, f fleet, prepare func(*database) error, args ...string) (p plan.Plan, ran outcome, _ error) {
	err := e.with(ctx, func(db *database) (err error) {
		f.defaults = "alert: {after-failures: 1, after-successes: 1}"
		if err := b.serve(ctx, db, f, func(*daemon) error { return nil }); err != nil {
			return err
		}
		if err := prepare(db); err != nil {
			return err
		}
		f.defaults = "alert: {after-failures: 3, after-successes: 1}"
		var text bytes.Buffer
		ran, err = b.commandOn(ctx, db, f, nil, &text, append([]string{"plan", "--json"}, args...)...)
		if err != nil {
			return err
		}
		return json.Unmarshal(text.Bytes(), &p)
	})
	if err == nil && len(p.Changed) != f.services {
		err = fmt.Errorf("the plan changes %d of %d services", len(p.Changed), f.services)
	}
	return p, ran, err
}

// plan compares a large config with what runs.
func (b *bench) plan(ctx context.Context, e *engine) error {
	f := b.routed(b.scaled(loadServices))
	_, ran, err := b.planOf(ctx, e, f, func(db *database) error { return db.settle(ctx) })
	if err != nil {
		return err
	}
	b.table.judge(fmt.Sprintf("a plan that changes %s services", whole(f.services)), e.name,
		fmt.Sprintf("%.1f s (%s)", ran.took.Seconds(), megabytes(ran.peak)), "≤ 3 s", ran.took <= 3*time.Second)
	return nil
}

const replayedMinutes = 90 * 24 * 60

// replay runs a quarter's history through two configs. Each tenth service is one that the next nine depend on.
func (b *bench) replay(ctx context.Context, e *engine) error {
	f := b.routed(max(b.scaled(150), 2))
	f.interval = time.Minute
	labelled := f.service
	f.service = func(i int) string {
		if i%10 == 0 {
			return labelled(i)
		}
		return fmt.Sprintf("%s, depends-on: [%s]", labelled(i), serviceName(i-i%10))
	}
	down := troubledQuarter(f.services)
	p, ran, err := b.planOf(ctx, e, f, func(db *database) error { return db.seedQuarter(ctx, down) }, "--replay", "91d")
	if err != nil {
		return err
	}
	if len(p.Replay.Services) != f.services {
		return fmt.Errorf("the replay has %d of %d services", len(p.Replay.Services), f.services)
	}
	// Nothing holds back a service that depends on none, so its pages can be counted from the checks.
	for i := 0; i < f.services; i += 10 {
		if got := p.Replay.Services[i]; got.Before != runsOf(down[i], 1) || got.After != runsOf(down[i], 3) {
			return fmt.Errorf("%s: %d pages become %d, want %d and %d", got.Service, got.Before, got.After, runsOf(down[i], 1), runsOf(down[i], 3))
		}
	}
	what := fmt.Sprintf("a replay of %s checks", whole(f.services*replayedMinutes))
	b.table.judge(what, e.name, fmt.Sprintf("%.1f s (%s pages become %s)", ran.took.Seconds(), whole(p.Replay.Before), whole(p.Replay.After)), "< 30 s", ran.took < 30*time.Second)
	b.table.judge(what+": peak memory", e.name, megabytes(ran.peak), "< 200 MB", ran.peak < 200*megabyte)
	return nil
}

// troubledQuarter says in which minutes each service is down. Each has a blip about every second day, and an
// outage of up to two hours twice a month, which takes its dependents along. One in 30 also fails a check in
// a hundred, and one in 50 is down for a week.
func troubledQuarter(services int) [][]bool {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // Every run gets the same history.
	down := make([][]bool, services)
	for i := range down {
		down[i] = make([]bool, replayedMinutes)
		if i%10 != 0 {
			copy(down[i], down[i-i%10])
		}
		fail := func(times, shortest, longest int) {
			for range times {
				from := random.IntN(replayedMinutes - longest)
				for minute := range shortest + random.IntN(longest-shortest+1) {
					down[i][from+minute] = true
				}
			}
		}
		fail(45, 1, 2)
		fail(6, 3, 120)
		if i%30 == 1 {
			fail(replayedMinutes/100, 1, 1)
		}
		if i%50 == 2 {
			fail(1, 7*24*60, 7*24*60)
		}
	}
	return down
}

// runsOf counts the runs of at least so many failures.
func runsOf(down []bool, length int) (runs int) {
	run := 0
	for _, failed := range down {
		run++
		if !failed {
			run = 0
		}
		if run == length {
			runs++
		}
	}
	return runs
}

// seedQuarter stores the checks in the order of their times, as a server does.
func (db *database) seedQuarter(ctx context.Context, down [][]bool) error {
	first := time.Now().Add(-time.Hour - replayedMinutes*time.Minute)
	err := db.withStore(ctx, func(s *store.Store) error {
		var rows []monitor.Result
		for minute := range replayedMinutes {
			for i := range down {
				r := goodCheck(serviceName(i), first.Add(time.Duration(minute)*time.Minute+time.Duration(i)*time.Minute/time.Duration(len(down))))
				if down[i][minute] {
					r.Status, r.Reason = monitor.Down, "[STATUS] (503) == 200"
				}
				rows = append(rows, r)
			}
			if len(rows) >= 50_000 || minute == replayedMinutes-1 {
				if err := s.AddHistory(ctx, rows); err != nil {
					return err
				}
				rows = rows[:0]
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return db.settle(ctx)
}
