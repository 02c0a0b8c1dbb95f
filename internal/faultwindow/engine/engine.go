// Package engine searches the schedules of an experiment for one that its check refuses. It knows
// nothing of package testing. The packages below it have the other jobs: lane keeps the servers,
// schedule runs one schedule, reduce finds those that differ, idle decides when an actor has nothing to do, and serial is the default check.
//
// Explore, Script, Replay, Sample and Stress each return a history.Result and never an error:
// whatever goes wrong, a cancelled context included, is the outcome Broken. When they return,
// all that their backends made is gone.
package engine

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
)

// Explore runs every order of steps, with every placing of the experiment's faults. Each switch
// away from an actor that could have gone on costs one, as does each fault, and cheaper schedules
// go first. With Reduce, steps that commute are tried in one order only. If the actors do not repeat themselves, it samples instead.
func Explore(ctx context.Context, e experiment.Experiment) history.Result {
	return conduct(ctx, e, func(s *search) error {
		s.exploring = true
		if err := s.learn(ctx); err != nil {
			return err
		}
		s.aim()
		s.explore()
		return nil
	})
}

// Script runs the one schedule that moves describe.
func Script(ctx context.Context, e experiment.Experiment, moves []schedule.Move) history.Result {
	return conduct(ctx, e, func(s *search) error {
		plan, err := schedule.Script(s.exp, moves)
		if err != nil {
			return err
		}
		s.push(0, &job{plan: plan})
		return s.learn(ctx)
	})
}

// Replay runs the schedule of each token.
func Replay(ctx context.Context, e experiment.Experiment, token string, more ...string) history.Result {
	return conduct(ctx, e, func(s *search) error {
		s.replaying = true
		for _, token := range append([]string{token}, more...) {
			plan, err := schedule.Replay(token)
			if err != nil {
				return err
			}
			s.push(0, &job{plan: plan})
		}
		if s.exp.Check == nil { // the serial orders have no token to go by
			return s.learn(ctx)
		}
		return nil
	})
}

// Sample runs schedules drawn from a seed. With seed 0 it picks one, and reports it.
func Sample(ctx context.Context, e experiment.Experiment, runs int, seed uint64) history.Result {
	return draw(ctx, e, runs, seed, schedule.Stepwise)
}

// Stress is like Sample, but releases the steps of several actors together. Its schedules have no
// token: what happens inside the server cannot be replayed.
func Stress(ctx context.Context, e experiment.Experiment, runs int, seed uint64) history.Result {
	return draw(ctx, e, runs, seed, schedule.Together)
}

func draw(ctx context.Context, e experiment.Experiment, runs int, seed uint64, mode schedule.Mode) history.Result {
	for seed == 0 {
		seed = uint64(rand.Uint32()) //nolint:gosec // short enough to type, and exact in JSON
	}
	e.MaxSchedules = max(runs, 0)
	return conduct(ctx, e, func(s *search) error {
		if runs < 1 {
			return errors.New("the number of runs must be at least 1")
		}
		s.stress, s.result.Seed = mode == schedule.Together, seed
		if err := s.learn(ctx); err != nil {
			return err
		}
		if !s.stress && (s.elaborate || s.guesses.Summary().AppMeddle != "") {
			mode = schedule.Loose
			s.aim()
		}
		s.sample(mode, runs)
		return nil
	})
}

// conduct validates an experiment, lets plan queue the first jobs, and runs the search.
func conduct(ctx context.Context, e experiment.Experiment, plan func(*search) error) history.Result {
	s := &search{exp: &e, guesses: idle.New()}
	s.fired, s.acted, s.matched = map[history.Fault]bool{}, map[string]bool{}, map[string]bool{}
	err := e.Normalize()
	if err == nil {
		err = plan(s)
	}
	if err == nil {
		s.run(ctx)
	} else {
		s.result.Schedule = BrokenBy(err)
	}
	s.closeLanes(ctx)
	s.conclude()
	return s.result
}

// BrokenBy is the record of a schedule that err kept from starting.
func BrokenBy(err error) history.Schedule {
	return history.Schedule{Outcome: history.Broken, Reason: err.Error()}
}
