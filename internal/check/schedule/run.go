package schedule

import (
	"container/heap"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	// grace is how long checks in flight may go on once the scheduler stops.
	grace = 5 * time.Second
	// spareWorkers wait for the next tick with their stacks already grown.
	spareWorkers = 256
)

// task is one check about to run.
type task struct {
	entry     *entry
	name      string
	slot, due time.Time
	order     monitor.Order
	opening   bool
}

// Run checks until ctx ends, and then waits briefly for the checks in flight.
func (s *Scheduler) Run(ctx context.Context) {
	checks, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var workers sync.WaitGroup
	var idle atomic.Int32
	work := make(chan task)
	worker := func(t task) {
		for more := true; more; idle.Add(-1) {
			for again := true; again && ctx.Err() == nil; {
				s.check(checks, t)
				t, again = s.finish(t)
			}
			more = idle.Add(1) <= spareWorkers
			if more {
				t, more = <-work
			}
		}
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	var due []task
	for ctx.Err() == nil {
		var wait time.Duration
		due, wait = s.takeDue(due[:0])
		timer.Reset(wait)
		for i, t := range due {
			select {
			case work <- t:
			default:
				workers.Go(func() { worker(t) })
			}
			if i%stride == stride-1 {
				s.yieldCPU()
			}
		}
		select {
		case <-timer.C:
		case <-s.changed:
		case <-ctx.Done():
		}
	}
	close(work)
	defer time.AfterFunc(grace, abandon).Stop()
	workers.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		e.checker.Close()
	}
}

// takeDue appends the checks to start now, and says how long until the next.
func (s *Scheduler) takeDue(due []task) ([]task, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for len(s.dueQueue) > 0 {
		e := s.dueQueue[0]
		if e.due.After(now) {
			return due, e.due.Sub(now)
		}
		every := e.Service.Every()
		// After a pause of the process only the latest slot is checked.
		if behind := int64(now.Sub(e.slot) / every); behind > 0 {
			s.metrics.late.Add(float64(behind))
			e.slot = e.slot.Add(time.Duration(behind) * every)
			e.due = e.slot
		}
		t := task{entry: e, name: e.Service.Name, slot: e.slot, due: e.due, opening: e.opening}
		e.slot, e.opening = e.slot.Add(every), false
		e.due = e.slot
		heap.Fix(&s.dueQueue, 0)

		if !s.running[t.name] {
			due = append(due, s.start(t))
			continue
		}
		if e.overdue != nil {
			s.metrics.busy.Inc()
		}
		e.overdue = new(t)
	}
	return due, time.Hour
}

func (s *Scheduler) start(t task) task {
	s.running[t.name] = true
	s.started++
	t.order = monitor.Order{Epoch: t.entry.Epoch, N: s.started}
	return t
}

func (s *Scheduler) check(ctx context.Context, t task) {
	s.metrics.delay.Observe(time.Since(t.due).Seconds())
	result, _ := t.entry.checker.Check(ctx)
	if ctx.Err() != nil {
		return
	}
	result.Order, result.Slot, result.Opening = t.order, t.slot.Round(0), t.opening
	s.metrics.checks[result.Status].Inc()
	s.emit(ctx, result)
}

// finish ends a task, and returns the service's next if that came due meanwhile
// and is still nearer to its own slot than to the one after.
func (s *Scheduler) finish(done task) (task, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, done.name)
	e := s.entries[done.name]
	if e != done.entry {
		// It may have kept a connection after Assign closed it.
		done.entry.checker.Close()
	}
	if e == nil || e.overdue == nil {
		return task{}, false
	}
	t := *e.overdue
	e.overdue = nil
	if !t.opening && !done.due.Equal(done.slot) {
		// A check that was brought forward stands for the slot that it ran into.
		// Else a target that hangs for its whole interval would stay late for long.
		return task{}, false
	}
	if !t.opening && (time.Since(t.due) > e.Service.Every()/2 || s.crowded()) {
		s.metrics.busy.Inc()
		return task{}, false
	}
	return s.start(t), true
}
