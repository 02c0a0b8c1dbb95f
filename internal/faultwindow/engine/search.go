package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/lane"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
)

// A job is a schedule to run.
type job struct {
	plan    schedule.Plan
	confirm bool // a violation counts only once it has replayed
	branch  bool // it is a part of the exploration's tree
	rooted  bool // it repeats decisions that were made under the guesses of epoch
	epoch   int
	extra   bool        // it counts only if it violates
	expand  func(trial) // queues the jobs that this one's run has revealed; may be nil
	started bool
	trial   *trial
}

// A search runs jobs on its lanes, cheapest first. Lanes may work ahead, but results are taken
// strictly in order, so the verdict and its token do not depend on how many lanes there are.
type search struct {
	exp      *experiment.Experiment
	guesses  *idle.Guesses
	runners  []*runner
	borrowed *lane.Lane // a stage's, which outlives the search

	exploring, sampling, replaying, stress bool

	elaborate bool     // the workers are frameworks
	writes    []string // the labels of the experiment's own writes

	tree
	levels   [][]*job // by cost
	pending  int
	later    int // jobs that expand will queue, whatever happens
	epoch    int // of the guesses that the tree rests on
	restarts int
	deadline time.Time

	result   history.Result
	reported atomic.Bool // a violation has been
	evidence
}

// runner returns the ith, which is made when it is first needed.
func (s *search) runner(i int) *runner {
	for len(s.runners) <= i {
		s.runners = append(s.runners, &runner{exp: s.exp, guesses: s.guesses, reported: &s.reported, lane: cmp.Or(s.borrowed, lane.New(s.exp, s.stress))})
	}
	return s.runners[i]
}

func (s *search) closeLanes(ctx context.Context) {
	if s.borrowed != nil {
		return
	}
	errs := make([]error, len(s.runners))
	var closing sync.WaitGroup
	for i, w := range s.runners {
		closing.Go(func() { errs[i] = w.lane.Close(ctx) })
	}
	closing.Wait()
	if err := errors.Join(errs...); err != nil {
		s.note("the clean-up failed, and `faultwindow clean` removes what is left: %v", err)
		s.spoil("the clean-up failed")
	}
}

func (s *search) push(cost int, j *job) {
	for len(s.levels) <= cost {
		s.levels = append(s.levels, nil)
	}
	s.levels[cost] = append(s.levels[cost], j)
	s.pending++
}

// dropJobs empties the queue, but for the extra jobs.
func (s *search) dropJobs() {
	var extra []*job
	if len(s.levels) > 0 {
		extra = slices.DeleteFunc(s.levels[0], func(j *job) bool { return !j.extra })
	}
	s.levels, s.pending, s.later, s.reducer = [][]*job{extra}, len(extra), 0, nil
}

// first returns the cheapest job for which keep is true, or nil.
func (s *search) first(keep func(*job) bool) *job {
	for _, level := range s.levels {
		if i := slices.IndexFunc(level, keep); i >= 0 {
			return level[i]
		}
	}
	return nil
}

func (s *search) pop() {
	i := slices.IndexFunc(s.levels, func(level []*job) bool { return len(level) > 0 })
	s.levels[i][0] = nil
	s.levels[i] = s.levels[i][1:]
	s.pending--
}

// run works until the queue is empty, the verdict is clear, or the budget is spent.
func (s *search) run(ctx context.Context) {
	type report struct {
		job   *job
		trial trial
	}
	work, cancel := context.WithCancel(ctx)
	jobs, reports := make(chan *job), make(chan report, s.exp.Parallel)
	var lanes sync.WaitGroup
	for i := range s.exp.Parallel {
		w := s.runner(i)
		lanes.Go(func() {
			for j := range jobs {
				reports <- report{j, w.try(work, j)}
			}
		})
	}
	defer func() {
		cancel()
		close(jobs)
		lanes.Wait()
	}()
	began, busy := time.Now(), 0
	for s.pending > 0 {
		head := s.first(func(*job) bool { return true })
		for head.trial == nil {
			for ; busy < s.exp.Parallel; busy++ {
				j := s.first(func(j *job) bool { return !j.started })
				if j == nil {
					break
				}
				j.started = true
				jobs <- j
			}
			done := <-reports
			done.job.trial, busy = &done.trial, busy-1
		}
		s.pop()
		if !s.accept(head) || s.result.Schedules > 0 && s.spent(time.Since(began)) {
			return
		}
	}
}

// accept takes a job's result, and reports whether to go on.
func (s *search) accept(j *job) bool {
	t, r := *j.trial, &s.result
	if t.doubt != "" {
		s.doubted = true
		s.note("%s", t.doubt)
	}
	switch epoch := s.guesses.Epoch(); {
	case t.Outcome == history.Violated:
	case j.extra:
		return true
	case j.branch && !t.hopeless && (t.epoch != epoch || j.rooted && j.epoch != epoch):
		s.restart()
		return true
	case t.missed && j.expand != nil && r.Schedules > 0 && s.reducer == nil:
		s.missed++
		return true
	case t.fluke && !t.missed:
		s.fallBack(t.Reason)
		return true
	case t.strayed && j.confirm && j.plan.Mode == schedule.Stepwise:
		s.distrust(t.Reason)
		return true
	}
	if j.branch {
		s.epoch = t.epoch
	}
	s.weigh(t)
	if t.Outcome == history.Broken || r.Outcome != history.Violated {
		r.Schedule = t.Schedule
	}
	if t.Outcome == history.Violated {
		s.reported.Store(true)
		if r.Violations++; r.Violations == 1 && t.Raced {
			s.note("in this schedule several waiters woke at once, so a replay may end differently")
		}
	}
	if j.expand != nil && t.Outcome != history.Broken {
		j.expand(t)
	}
	if s.exp.Progress != nil {
		s.exp.Progress(experiment.Progress{Schedules: r.Schedules, Pending: s.remaining(), Last: t.Schedule})
	}
	return t.Outcome == history.Held || t.Outcome == history.Violated && s.exp.KeepGoing
}

func (s *search) spent(elapsed time.Duration) bool {
	switch {
	case s.pending == 0:
		return false
	case s.sampling && s.result.Schedules >= s.exp.MaxSchedules, !s.deadline.IsZero() && time.Now().After(s.deadline):
	case s.result.Schedules >= s.exp.MaxSchedules:
		s.note("stopped at the budget of %d schedules, with at least %d more to run", s.exp.MaxSchedules, s.remaining())
	case s.exp.MaxTime > 0 && elapsed >= s.exp.MaxTime:
		s.note("stopped at the budget of %s, with at least %d more schedules to run", s.exp.MaxTime, s.remaining())
	default:
		return false
	}
	if s.exploring && !s.sampling {
		s.noteCoverage()
	}
	return true
}

// remaining is how many schedules are sure to be left. One run of a reduced search can settle many leads.
func (s *search) remaining() int {
	if s.reducer != nil {
		return min(s.pending, 1)
	}
	return s.pending + s.later
}

func (s *search) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.result.Notes, note) {
		s.result.Notes = append(s.result.Notes, note)
	}
}
