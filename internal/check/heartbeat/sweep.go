package heartbeat

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	sweepEvery   = time.Second
	sweepSize    = 100
	sweepTimeout = 30 * time.Second
	// A silence this long from one instance is a hitch, and from all of them a
	// break in listening.
	hitch          = 5 * time.Second
	listeningBreak = 10 * time.Second
)

// sweeper is what one instance remembers between sweeps.
type sweeper struct {
	*Watcher
	// armed is the directory whose services all have their timers.
	armed              *directory
	steadySince, swept time.Time
}

// Run declares late jobs down until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	s := &sweeper{Watcher: w}
	for failing, wait := false, time.Duration(0); backoff.Sleep(ctx, wait); {
		limited, cancel := context.WithTimeout(ctx, sweepTimeout)
		more, err := s.sweep(limited)
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			w.log.Warn("cannot look for late heartbeats", "error", err)
		}
		if failing, wait, s.swept = err != nil, sweepEvery, time.Now(); failing {
			s.swept = time.Time{} // Pings were failing too.
		} else if more {
			wait = 0
		}
	}
}

// sweep judges the timers that are due, and reports whether more are.
func (s *sweeper) sweep(ctx context.Context) (more bool, err error) {
	d, err := s.directory(ctx)
	if err != nil {
		return false, err
	}
	var m moment
	if d.timed {
		if m.listening, err = s.store.Listen(ctx, listeningBreak); err != nil {
			return false, err
		}
	}
	if time.Since(s.swept) > hitch {
		s.steadySince = time.Now()
	}
	if err := s.arm(ctx, d); err != nil || !d.timed {
		return false, err
	}
	timers, err := s.store.DueTimers(ctx, sweepSize)
	if err != nil || len(timers) == 0 {
		return false, err
	}
	var offline time.Time
	if slices.ContainsFunc(timers, func(t store.Timer) bool { return !t.Late }) {
		offline = s.lastOffline(ctx)
	}
	if m.now, err = s.store.Now(ctx); err != nil {
		return false, err
	}
	m.steady = time.Since(s.steadySince)
	if online := m.now.Add(-time.Since(offline)); online.After(m.listening) { // By the database's clock.
		m.listening = online
	}
	return len(timers) == sweepSize, s.judgeAll(ctx, d, timers, m)
}

func (s *sweeper) judgeAll(ctx context.Context, d *directory, timers []store.Timer, m moment) error {
	names := make([]string, len(timers))
	for i, t := range timers {
		names[i] = t.Service
	}
	states, err := s.store.States(ctx, names...)
	if err != nil {
		return err
	}
	for _, t := range timers {
		m.state = states[t.Service]
		next, results := judge(t, d.Services[t.Service], m)
		// Stale means that a ping, or another instance, came first.
		if err := s.commit(ctx, next, results...); err != nil && !errors.Is(err, store.ErrStale) {
			return err
		}
	}
	return nil
}

// arm restarts the timer of each service that is new, resumed or rescheduled, and
// stops the timers of those that are no longer watched.
func (s *sweeper) arm(ctx context.Context, d *directory) error {
	if s.armed == d {
		return nil
	}
	timers, err := s.store.Timers(ctx)
	if err != nil {
		return err
	}
	now, err := s.store.Now(ctx)
	if err != nil {
		return err
	}
	stored, changed := make(map[string]store.Timer, len(timers)), map[string]store.Timer{}
	for _, t := range timers {
		stored[t.Service] = t
	}
	for name, svc := range d.Services {
		if t := stored[name]; t.Schedule != scheduleOf(svc) {
			t.Service = name
			changed[name] = restart(t, svc, now)
		}
	}
	if len(changed) == 0 {
		s.armed = d // Until then, the next sweep sees whether every change was stored.
		return nil
	}
	return s.store.SetTimers(ctx, changed)
}
