// Package schedule runs each assigned service's check in its slots: spread over
// the interval, without drift, never overlapping itself, and each on a goroutine
// of its own, so that a hanging target delays no other. The server and the agent
// both use it.
package schedule

import (
	"container/heap"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
)

// firstCheckWithin is the longest that a newly assigned service waits for its first check.
const firstCheckWithin = 3 * time.Second

// Job is a service to check, and the epoch that its results carry.
type Job struct {
	Service *monitor.Service
	Epoch   int64
}

// Assignment is everything that a Scheduler should be checking.
type Assignment struct {
	Jobs   []Job
	Policy probe.Policy
	// Opening says that nobody else was checking the jobs that are new here.
	// Their first results are then stored even for a slot that has one.
	Opening bool
	// Only, unless nil, names the services that the assignment is about. The others go on as they are.
	Only []string
}

// Scheduler runs checks.
type Scheduler struct {
	emit    func(context.Context, monitor.Result)
	compile func(*monitor.Service, probe.Policy) (checker, error)
	crowded func() bool
	metrics metrics
	changed chan struct{}

	mu       sync.Mutex
	entries  map[string]*entry
	dueQueue dueQueue
	policy   probe.Policy
	// running has the services with a check in flight. It outlives their entries.
	running map[string]bool
	started int64
}

type checker interface {
	Check(ctx context.Context) (monitor.Result, []monitor.Observation)
	Close()
}

type entry struct {
	Job
	checker checker
	// slot is the next one to be checked, and due when that starts, which differ
	// for a check that is brought forward. Both follow the monotonic clock.
	slot, due time.Time
	opening   bool
	// overdue is a check that came due while the last one was still in flight.
	overdue *task
	index   int
}

// New returns a Scheduler that hands each result to emit, on the goroutine of its
// check. Metrics may be nil.
func New(emit func(context.Context, monitor.Result), metrics prometheus.Registerer) *Scheduler {
	return &Scheduler{
		emit:    emit,
		compile: func(svc *monitor.Service, policy probe.Policy) (checker, error) { return probe.New(svc, policy) },
		crowded: cpuIsCrowded,
		metrics: newMetrics(metrics),
		changed: make(chan struct{}, 1),
		entries: map[string]*entry{},
		running: map[string]bool{},
	}
}

// Assign replaces what is checked. A job whose Meta.Version is unchanged keeps its
// place; a new or edited one is checked within seconds. Calls must not overlap.
func (s *Scheduler) Assign(a Assignment) {
	fresh := s.outdated(a)
	for _, e := range fresh {
		e.checker = s.prepare(e.Service, a.Policy)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.policy = a.Policy
	assigned := make(map[string]bool, len(a.Jobs))
	for _, job := range a.Jobs {
		assigned[job.Service.Name] = true
		if e := s.entries[job.Service.Name]; e != nil {
			e.Job = job
		}
	}
	now, spread := time.Now(), min(firstCheckWithin, time.Duration(len(fresh))*time.Millisecond)
	for _, e := range fresh {
		e.opening = s.drop(e.Service.Name) || a.Opening
		e.begin(now, spread)
		s.entries[e.Service.Name] = e
		heap.Push(&s.dueQueue, e)
	}
	concerned := maps.Keys(s.entries)
	if a.Only != nil {
		concerned = slices.Values(a.Only)
	}
	for name := range concerned {
		if !assigned[name] {
			s.drop(name)
		}
	}
	s.metrics.services.Set(float64(len(s.entries)))
	s.wake()
}

// drop stops checking a service, and reports whether it was being checked.
func (s *Scheduler) drop(name string) bool {
	e := s.entries[name]
	if e == nil {
		return false
	}
	delete(s.entries, name)
	heap.Remove(&s.dueQueue, e.index)
	e.checker.Close()
	return true
}

// outdated returns an entry for each job that needs a new probe.
func (s *Scheduler) outdated(a Assignment) (fresh []*entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	samePolicy := slices.Equal(a.Policy.Allow, s.policy.Allow)
	for _, job := range a.Jobs {
		old, meta := s.entries[job.Service.Name], job.Service.Meta
		if old == nil || old.Service.Meta.Version != meta.Version || meta.Restricted && !samePolicy {
			fresh = append(fresh, &entry{Job: job})
		}
	}
	return fresh
}

func (s *Scheduler) prepare(svc *monitor.Service, policy probe.Policy) checker {
	if (svc.Deadline() - svc.Every()).Abs() < tick {
		// A check that timed out at the very moment of the next would push it back.
		shorter := *svc
		shorter.Timeout = monitor.Duration(svc.Every() - tick)
		svc = &shorter
	}
	c, err := s.compile(svc, policy)
	if err != nil {
		return unusable{svc.Name, err}
	}
	return c
}

// begin places the first check. Brought forward, it stands for the nearest slot,
// so the next comes at least half an interval later.
func (e *entry) begin(now time.Time, spread time.Duration) {
	every := e.Service.Every()
	e.slot = nextSlot(e.Service, now)
	e.due = now.Add(offset(e.Service.Name, spread))
	switch {
	case e.slot.Before(e.due), !e.opening && e.slot.Sub(now) <= firstCheckWithin:
		e.due = e.slot
	case e.slot.Sub(e.due) > every/2:
		e.slot = e.slot.Add(-every)
	}
}

// CheckNow gives a service one extra check now, unless it has one coming anyway.
func (s *Scheduler) CheckNow(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, now := s.entries[name], time.Now()
	if e == nil || s.running[name] || e.due.Sub(now) <= firstCheckWithin {
		return
	}
	e.slot, e.due, e.opening = e.slot.Add(-e.Service.Every()), now, true
	heap.Fix(&s.dueQueue, e.index)
	s.wake()
}

func (s *Scheduler) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// unusable stands in for a service that this version cannot check, such as one
// that a newer instance stored. Its history then says why.
type unusable struct {
	service string
	cause   error
}

func (u unusable) Check(context.Context) (monitor.Result, []monitor.Observation) {
	return monitor.Result{
		Service: u.service, Location: monitor.Local, Status: monitor.Unknown, CheckedAt: time.Now(),
		Duration: monitor.NoDuration, Reason: "this version of tocsin cannot check the service: " + u.cause.Error(),
	}, nil
}

func (unusable) Close() {}
