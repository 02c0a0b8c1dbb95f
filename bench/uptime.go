package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const year = 365 * monitor.Day

// uptime reports on a year with the table of raw history renamed, so that any
// read of it would fail. One service's year is rolled up from checks, and the
// others get copies of its days.
func (b *bench) uptime(ctx context.Context, e *engine) error {
	const interval = 10 * time.Minute
	services := b.scaled(1000)
	to := time.Now().UTC().Add(-time.Hour).Truncate(monitor.Day)
	from := to.Add(-year)
	return e.with(ctx, func(db *database) error {
		err := db.withStore(ctx, func(s *store.Store) error {
			first := &monitor.Service{Name: serviceName(0), Interval: monitor.Duration(interval), Paused: true, Meta: monitor.Meta{Source: monitor.FromAPI}}
			if err := s.CreateService(ctx, monitor.Actor{}, first); err != nil {
				return err
			}
			var others []string
			for i := 1; i < services; i++ {
				others = append(others, serviceName(i))
			}
			if _, err := s.CreatePlaceholders(ctx, monitor.Placeholders(others...)); err != nil {
				return err
			}
			var rows []monitor.Result
			for at := from; at.Before(to); at = at.Add(interval) {
				rows = append(rows, goodCheck(first.Name, at))
			}
			if err := s.AddHistory(ctx, rows); err != nil {
				return err
			}
			return s.RollUp(ctx)
		})
		if err != nil {
			return err
		}
		_, err = db.ExecContext(ctx, `
			INSERT INTO rollups (service, location, grain, starts_at, up, down, maintenance, checks, latency)
			SELECT name, location, grain, starts_at, up, down, maintenance, checks, latency
			FROM services CROSS JOIN (SELECT * FROM rollups WHERE grain = 24) days WHERE name <> service ORDER BY name, starts_at;
			ALTER TABLE health_check_history RENAME TO out_of_reach`)
		if err != nil {
			return err
		}
		if err := db.settle(ctx); err != nil {
			return err
		}

		var text bytes.Buffer
		ran, err := b.command(ctx, db, nil, &text, "report", "--from", from.Format(time.DateOnly), "--to", to.Format(time.DateOnly), "--format", "json")
		if err != nil {
			return err
		}
		var report struct{ Services []struct{ UpSeconds float64 } }
		if err := json.Unmarshal(text.Bytes(), &report); err != nil {
			return err
		}
		right := 0
		for _, line := range report.Services {
			if line.UpSeconds == year.Seconds() {
				right++
			}
		}
		b.table.judge("a year's report with no raw history", e.name,
			fmt.Sprintf("%s of %s right, in %.1f s", whole(right), whole(services), ran.took.Seconds()), "all right", right == services)
		return nil
	})
}
