package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
)

const daysOfHistory = 90

// seed stores the services with their past. targets is where the scene is served.
func (s scene) seed(ctx context.Context, database, targets string) (err error) {
	st, err := store.Open(ctx, database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()

	now, made := time.Now(), monitor.Meta{Source: monitor.FromAPI}
	err = errors.Join(
		st.CreateChannel(ctx, monitor.Actor{}, &monitor.Channel{Name: "on-call", Webhook: secret.Text(targets), Meta: made}),
		st.CreateWindow(ctx, monitor.Actor{}, &monitor.Window{
			Name: "upgrade", Title: "Database upgrade", Services: []string{"api", "checkout"},
			Start: now.Truncate(day).Add(3*day + 2*hour), Duration: monitor.Duration(hour), Meta: made,
		}),
	)
	for i := 0; i < len(s) && err == nil; i++ {
		err = errors.Join(st.CreateService(ctx, monitor.Actor{}, s[i].service(targets)), s[i].seed(ctx, st, now))
	}
	return err
}

// seed gives yesterday and today every check, and the days before a summary each.
// Outages are recorded check by check, so their incidents are real ones.
func (t *target) seed(ctx context.Context, st *store.Store, now time.Time) error {
	random := rand.New(rand.NewPCG(uint64(t.usual), 0)) //nolint:gosec // The pictures should not change from run to run.
	yesterday := now.Truncate(day).Add(-day)
	var results []monitor.Result
	days := make([]store.Summary, daysOfHistory)
	for i := range days {
		days[i] = store.Summary{Grain: uptime.Daily, Start: yesterday.Add(-time.Duration(i+1) * day), Up: day, Checks: 1440, Latency: t.usual}
	}
	for ago := daysOfHistory * day; ago > 0; ago -= minute {
		at, down := now.Add(-ago), t.wasDown(ago)
		if down || !at.Before(yesterday) || t.wasDown(ago+2*minute) {
			results = append(results, t.result(at, ago, random))
		}
		if down && at.Before(yesterday) {
			summary := &days[yesterday.Sub(at)/day]
			summary.Up, summary.Down = summary.Up-minute, summary.Down+minute
		}
	}
	if _, err := st.Record(ctx, store.Batch{Results: results}); err != nil {
		return err
	}
	return errors.Join(st.RollUp(ctx), st.ImportSummaries(ctx, t.name, days), t.addNotes(ctx, st))
}

func (t *target) result(at time.Time, ago time.Duration, random *rand.Rand) monitor.Result {
	// Busy in the afternoon, with a long tail.
	load := 1 + 0.18*math.Sin(2*math.Pi*(at.Sub(at.Truncate(day)).Hours()-9)/24)
	took := time.Duration(float64(t.usual) * load * (0.88 + 0.14*random.ExpFloat64()))
	r := monitor.Result{Service: t.name, Status: monitor.Up, CheckedAt: at, Duration: took}
	switch {
	case t.wasDown(ago):
		r.Status, r.Reason = monitor.Down, "[STATUS] (503) == 200; [BODY].db (DOWN) == UP"
		r.Detail.Conditions = []monitor.Observation{{Condition: "[STATUS] == 200", Value: "503"}, {Condition: "[BODY].db == UP", Value: "DOWN"}}
	case ago <= t.slowFor:
		r.Status, r.Duration, r.Reason = monitor.Degraded, slow, fmt.Sprintf("[RESPONSE_TIME] (%d) < 500", slow/ms)
	}
	return r
}

func (t *target) addNotes(ctx context.Context, st *store.Store) error {
	incidents, err := st.Incidents(ctx, t.name, 0, len(t.outages))
	slices.Reverse(incidents)
	for i, incident := range incidents {
		if text := t.outages[i].note; text != "" {
			err = errors.Join(err, st.AddNote(ctx, &store.Note{Incident: incident.ID, Author: "admin", Text: text, Public: true}))
		}
	}
	return err
}
