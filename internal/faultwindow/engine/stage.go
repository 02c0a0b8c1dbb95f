package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/lane"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A Stage keeps one app running through many explorations, each from a state that its database was
// once in. Its methods are for one goroutine at a time.
type Stage struct {
	Env experiment.Env // of the app

	exp     experiment.Experiment
	lane    *lane.Lane
	guesses *idle.Guesses
}

// OpenStage runs the set-up of an experiment that has no actors yet, and starts its app.
func OpenStage(ctx context.Context, e experiment.Experiment) (s *Stage, err error) {
	if e.Timeouts, err = e.Timeouts.Layered(); err != nil {
		return nil, err
	}
	e.RestartApp, e.Parallel = false, 1
	s = &Stage{exp: e, guesses: idle.New()}
	s.lane = lane.New(&s.exp, false)
	if err = s.lane.Prepare(ctx, false); err == nil {
		s.Env, err = s.lane.EnvFor(gate.Shared)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	s.lane.Pinned = true
	return s, nil
}

// Close stops the app, and removes its database.
func (s *Stage) Close(ctx context.Context) error { return s.lane.Close(ctx) }

// Save returns the database's present state. It takes a change of schema, such as a new partition, as it comes.
func (s *Stage) Save(ctx context.Context) (backend.State, error) {
	state, err := s.lane.Database.Save(ctx)
	if !errors.Is(err, backend.ErrInexact) {
		return state, err
	}
	if err := s.lane.Database.Mark(ctx); err != nil {
		return nil, err
	}
	return s.lane.Database.Save(ctx)
}

// Rewind returns to a saved state, from which the schedules then start. The schema stays as it is now.
func (s *Stage) Rewind(ctx context.Context, to backend.State) error {
	err := s.rewind(ctx, to)
	if errors.Is(err, backend.ErrInexact) && s.lane.Database.Mark(ctx) == nil {
		return s.rewind(ctx, to)
	}
	return err
}

func (s *Stage) rewind(ctx context.Context, to backend.State) error {
	if err := s.lane.Database.Adopt(ctx, to); err != nil {
		return err
	}
	return s.lane.Prepare(ctx, false)
}

// Watch returns the steps that the app takes during do, and until it is quiet afterwards. Its
// background work is left out.
func (s *Stage) Watch(ctx context.Context, do func()) (seen []idle.Sighting, err error) {
	inbox, done := gate.NewInbox(), make(chan struct{})
	s.lane.Database.Trace(true)
	s.lane.Gate.Attach(inbox)
	go func() {
		defer close(done)
		do()
	}()
	busy := map[*gate.Conn]bool{}
	collect := func() (stirred bool) {
		for _, event := range inbox.Take() {
			switch event := event.(type) {
			case gate.Held:
				event.Op.Pass()
				if !s.guesses.IsHabit(event.Op.Label) {
					busy[event.Op.Conn], stirred = true, true
				}
			case gate.Finished:
				op := event.Op
				stirred, busy[op.Conn] = stirred || busy[op.Conn], busy[op.Conn] && op.Result.Open
				if step := op.Result.Step; !op.Ends && !op.Lookup && step.Kind != history.Prepare && !s.guesses.IsHabit(op.Label) {
					seen = append(seen, idle.Sighting{Label: op.Label, Text: step.Text(), Args: step.Args, Touched: op.Result.Touched, Wrote: op.Result.Wrote})
				}
			case error:
				err = cmp.Or(err, event)
			}
		}
		return stirred
	}
	var quiet, limit <-chan time.Time
	for running, over := done, false; !over; {
		select {
		case <-inbox.Ready:
			if collect() && running == nil {
				quiet = time.After(s.exp.Timeouts.Quiet)
			}
		case <-running:
			running, quiet, limit = nil, time.After(s.exp.Timeouts.Quiet), time.After(s.exp.Timeouts.Patience)
		case <-quiet:
			over = true
			for conn, isBusy := range busy {
				over = over && (!isBusy || conn.IsGone())
			}
		case <-limit:
			over = true
		}
	}
	s.lane.Gate.Attach(nil)
	inbox.Close()
	collect()
	return seen, cmp.Or(context.Cause(ctx), s.lane.Refusal(ctx), err)
}

// Idle leaves the app alone for a while. Whatever it does then is background work, and never a step.
func (s *Stage) Idle(ctx context.Context, d time.Duration) error {
	seen, err := s.Watch(ctx, func() { _ = gate.Pause(ctx, d) }) // Watch returns the context's error.
	s.guesses.Tolerate(seen)
	s.guesses.ForgetPauses() // They may have been waits for that work.
	return err
}

// HasLateSteps reports whether the app has sent something long after a request seemed to be over.
func (s *Stage) HasLateSteps() bool { return s.guesses.LongestPause() > s.exp.Timeouts.Patience }

// Experiment returns what was given to OpenStage, to be filled in for Explore.
func (s *Stage) Experiment() experiment.Experiment { return s.exp }

// Explore is like the function of that name, but with the running app and from the present state.
func (s *Stage) Explore(ctx context.Context, e experiment.Experiment) history.Result {
	return conduct(ctx, e, func(search *search) error {
		search.exploring, search.borrowed, search.guesses = true, s.lane, s.guesses
		search.explore()
		return nil
	})
}

// IsBackground reports whether Idle has seen the app do this.
func (s *Stage) IsBackground(step idle.Sighting) bool { return s.guesses.IsHabit(step.Label) }
