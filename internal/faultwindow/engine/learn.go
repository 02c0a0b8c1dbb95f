package engine

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// elaborateHabits is how many statements of its own mark a process as a framework, whose start is slow
// and whose timers are many.
const elaborateHabits = 4

// learn finds out what the workers and the app do when there is nothing to do. It lets the experiment
// run to its end, and then starts the workers again. A run that fails teaches nothing, and leaves
// it to the first schedule to say why.
func (s *search) learn(ctx context.Context) error {
	if !s.exp.HasWorkers() && s.exp.App == nil {
		return nil
	}
	w := s.runner(0)
	if err := w.lane.Prepare(ctx, false); err != nil {
		return err
	}
	var refusal error
	rehearse := func(withoutWork bool) (schedule.Record, bool) {
		w.lane.Database.Trace(true)
		rec, err := schedule.Execute(ctx, s.exp, w.lane, s.guesses, schedule.Rehearsal(s.exp, withoutWork))
		refusal = w.lane.Refusal(ctx)
		return rec, err == nil && refusal == nil
	}
	if !s.exp.HasWorkers() {
		if rec, ok := rehearse(true); !ok || len(rec.Sightings) == 0 {
			return refusal
		}
	}
	busy, ok := rehearse(false)
	if !ok {
		return refusal
	}
	if broker := w.lane.Broker; broker != nil {
		if err := broker.Purge(ctx); err != nil { // a message that always fails is still work
			return err
		}
	}
	quiet, ok := rehearse(true)
	if !ok {
		return refusal
	}
	var checked gate.Footprint
	if s.exp.Check != nil {
		checked = w.lane.Survey(ctx, busy.Schedule, s.exp.Check)
	}
	s.guesses.LearnHabits(busy.Sightings, quiet.Sightings, checked)
	s.elaborate = s.guesses.Summary().Habits >= elaborateHabits && quiet.Slow
	s.writes = writesOf(busy.Sightings, s.guesses, checked)
	return nil
}

// writesOf lists the labels of the experiment's own writes, first those to what the check reads.
func writesOf(sightings []idle.Sighting, g *idle.Guesses, checked gate.Footprint) []string {
	var first, rest []string
	for _, s := range sightings {
		switch {
		case !s.Wrote || s.Question == "" || g.IsHabit(s.Label) || slices.Contains(first, s.Label) || slices.Contains(rest, s.Label):
		case s.Touched.Conflicts(checked):
			first = append(first, s.Label)
		default:
			rest = append(rest, s.Label)
		}
	}
	return append(first, rest...)
}
