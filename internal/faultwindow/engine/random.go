package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// Sample runs schedules drawn from a seed. With seed 0 it picks one, and reports it.
func Sample(ctx context.Context, e Experiment, runs int, seed uint64) history.Result {
	return draw(ctx, e, runs, seed, false)
}

// Stress is like Sample, but releases the steps of several actors together. Its schedules have no
// token: what happens inside the server cannot be replayed.
func Stress(ctx context.Context, e Experiment, runs int, seed uint64) history.Result {
	return draw(ctx, e, runs, seed, true)
}

func draw(ctx context.Context, e Experiment, runs int, seed uint64, stress bool) history.Result {
	for seed == 0 {
		seed = uint64(rand.Uint32()) //nolint:gosec // short enough to type, and exact in JSON
	}
	e.MaxSchedules = max(runs, 0)
	s := conduct(ctx, e, func(s *search) error {
		if runs < 1 {
			return errors.New("the number of runs must be at least 1")
		}
		s.stress, s.later = stress, runs
		var queue func(trial)
		queue = func(trial) {
			if s.later == 0 {
				return
			}
			stream := uint64(runs - s.later)
			s.later--
			s.push(0, &job{expand: queue, drive: func(r *run) error {
				return r.wander(rand.New(rand.NewPCG(seed, stream))) //nolint:gosec // must be repeatable
			}})
		}
		for range 2 * s.exp.Parallel {
			queue(trial{})
		}
		return nil
	})
	s.result.Seed, s.result.Complete = seed, false
	s.note("the schedules were drawn from seed %d", seed)
	s.requireFaults()
	return s.result
}

// wander runs a random schedule. Each run has its own taste for switches and faults, since a bug
// may need one early switch, or many, or a fault near the end.
func (r *run) wander(random *rand.Rand) error {
	stay, strike := random.Float64(), random.Float64()/2
	for {
		options, err := r.options()
		if err != nil || len(options) == 0 {
			return err
		}
		plain := slices.DeleteFunc(slices.Clone(options), func(c choice) bool { return c.fault != "" })
		c := plain[random.IntN(len(plain))]
		if len(r.trail) > 0 && random.Float64() < stay*stay {
			c = r.defaultChoice(plain)
		}
		faulty := slices.DeleteFunc(slices.Clone(options), func(o choice) bool { return o.fault == "" || o.actor != c.actor })
		if len(faulty) > 0 && random.Float64() < strike {
			c = faulty[random.IntN(len(faulty))]
		}
		if r.stress {
			err = r.releaseTogether(c, plain, random)
		} else {
			err = r.take(c, options)
		}
		if err != nil {
			return err
		}
	}
}

// releaseTogether releases a chosen step and, most of the time, the other actors' steps with it.
func (r *run) releaseTogether(c choice, plain []choice, random *rand.Rand) error {
	var others []*actor
	for _, o := range plain {
		switch a := r.actors[o.actor]; {
		case len(a.held) == 0 || a.flight != nil:
		case a.held[0].Step.Kind == history.Prepare: // it is the executions that have to meet
			return r.take(o, nil)
		case o.actor != c.actor && random.IntN(8) > 0:
			others = append(others, a)
		}
	}
	if a := r.actors[c.actor]; len(a.held) == 0 || a.flight != nil {
		others = nil
	}
	first := len(r.history)
	for _, other := range others {
		if err := r.release(other, ""); err != nil {
			return err
		}
	}
	err := r.take(c, nil)
	for slot := first + 1; slot < len(r.history); slot++ {
		r.history[slot].Together = true
	}
	return err
}
