package heartbeat

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	sweepEvery   = time.Second
	sweepSize    = 2000
	sweepTimeout = 30 * time.Second
)

// sweeper is what one instance remembers between sweeps.
type sweeper struct {
	*Watcher
	// armed are the jobs that all have their timers.
	armed *jobs
	// size is how many timers the next sweep judges. It is halved after a failure,
	// so that a machine too busy for a whole sweep still gets through the late jobs.
	size int
}

func newSweeper(w *Watcher) *sweeper { return &sweeper{Watcher: w, size: sweepSize} }

// Run declares late jobs down until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() { backoff.Repeat(ctx, w.log, listenEvery, "listen for pings", w.listen) })
	s := newSweeper(w)
	backoff.Repeat(ctx, w.log, sweepEvery, "look for late heartbeats", func(ctx context.Context) (err error) {
		for more := true; more && err == nil; {
			more, err = s.sweep(ctx)
		}
		return err
	})
}

// sweep judges the timers that are due, and reports whether more are.
func (s *sweeper) sweep(ctx context.Context) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	d, err := s.directory(ctx)
	if err != nil {
		return false, err
	}
	if err := s.arm(ctx, d); err != nil || !d.timed {
		return false, err
	}
	timers, err := s.store.DueTimers(ctx, s.size)
	if err != nil || len(timers) == 0 {
		return false, err
	}
	var offline time.Time
	if slices.ContainsFunc(timers, func(t store.Timer) bool { return !t.Late }) {
		offline = s.lastOffline(ctx)
	}
	m := moment{calendar: d.Calendar()}
	m.now, err = s.store.Now(ctx)
	if err != nil {
		return false, err
	}
	heard := s.listening.Load()
	if heard == nil || heard.since.IsZero() || time.Since(heard.saidAt) > hitch {
		return false, nil // Whether the pings could have come is not known yet.
	}
	m.listening, m.steady = heard.since, time.Since(heard.steadySince)
	if online := m.now.Add(-time.Since(offline)); online.After(m.listening) { // By the database's clock.
		m.listening = online
	}
	if err := s.judgeAll(ctx, d, timers, m); err != nil {
		s.size = max(len(timers)/2, 1)
		return false, err
	}
	more, s.size = len(timers) == s.size, min(2*s.size, sweepSize)
	return more, nil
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
	var results []monitor.Result
	for i, t := range timers {
		m.state = states[t.Service]
		next, made := judge(t, d.Services[t.Service], m)
		timers[i], results = next, append(results, made...)
	}
	// A timer is not stored if a ping, or another instance, came first.
	_, err = s.store.SetTimers(ctx, timers, results)
	return err
}

// arm restarts the timer of each service that is new, resumed or rescheduled, and
// stops the timers of those that are no longer watched.
func (s *sweeper) arm(ctx context.Context, d *directory) error {
	if s.armed == d.jobs {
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
	stored := byService(timers)
	var changed []store.Timer
	for name, svc := range d.Services {
		if t := stored[name]; t.Schedule != scheduleOf(svc) {
			t.Service = name
			changed = append(changed, restart(t, svc, now))
		}
	}
	if len(changed) == 0 {
		s.armed = d.jobs // Until then, the next sweep sees whether every change was stored.
		return nil
	}
	_, err = s.store.SetTimers(ctx, changed, nil)
	return err
}
