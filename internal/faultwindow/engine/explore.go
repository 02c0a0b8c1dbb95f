package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/reduce"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
)

// How often an exploration begins again, after a guess proved wrong, before it samples instead.
const (
	maxRestarts          = 20
	maxElaborateRestarts = 2
)

// elaborateTime is the budget among frameworks, whose every schedule takes seconds, unless one is given.
const elaborateTime = 2 * time.Minute

// tree is the state of an exploration.
type tree struct {
	reducer *reduce.Search // nil if every order is run
	leads   map[*reduce.Lead]*job
	unsound bool // so every order has to be
	bounded bool // a schedule was left out for its switches
	warmed  bool // the exploration has begun again for the sake of the app's caches
}

// explore queues the plainest schedule, from which all others branch.
func (s *search) explore() {
	if text := s.guesses.Summary().AppMeddle; text != "" {
		s.fallBack(fmt.Sprintf("the app runs %.80q on a timer of its own, and that conflicts with the experiment's steps", text))
		return
	}
	if s.elaborate && s.exp.MaxTime == 0 && s.exp.MaxSchedules == experiment.DefaultMaxSchedules {
		s.exp.MaxTime = elaborateTime
	}
	if s.bounded = false; !s.exp.Reduce || s.unsound {
		s.branch(0, 0, nil, nil)
		return
	}
	s.reducer = reduce.New(len(s.exp.Actors)+1, s.exp.MaxFaults, s.maxSwitches())
	s.followLeads()
}

func (s *search) maxSwitches() int { return *cmp.Or(s.exp.MaxSwitches, new(math.MaxInt)) }

// branch queues the schedule that repeats the decisions of stem, then makes the decision fork if
// there is one, and from there on switches only when it must. Every other way to go on from there
// becomes a branch in turn, so that each schedule runs exactly once.
func (s *search) branch(switches, mishaps int, stem []schedule.Decision, fork *schedule.Decision) {
	if switches > s.maxSwitches() {
		s.bounded = true
		return
	}
	s.push(switches+mishaps, &job{plan: schedule.Branch(stem, fork), confirm: true, branch: true, rooted: fork != nil, epoch: s.epoch, expand: func(t trial) {
		from := 0
		if fork != nil {
			from = len(stem) + 1
		}
		for i := from; i < len(t.Trail); i++ {
			for _, other := range t.Trail[i].Options {
				if other != t.Trail[i].Choice {
					s.branch(switches+schedule.Switches(t.Trail, i, other), mishaps+other.Mishaps(), t.Trail[:i], new(t.Trail[i].Instead(other)))
				}
			}
		}
	}})
}

// followLeads makes the queue what the reduction wants to run next. A lane may be at work on one
// that it no longer wants, whose result is then never looked at.
func (s *search) followLeads() {
	reducer, jobs := s.reducer, map[*reduce.Lead]*job{}
	s.dropJobs()
	for _, lead := range reducer.Next(2*s.exp.Parallel - 1) {
		if jobs[lead] = s.leads[lead]; jobs[lead] == nil {
			jobs[lead] = &job{
				plan: schedule.Follow(lead.Choices()), confirm: true, branch: true, rooted: s.result.Schedules > 0, epoch: s.epoch,
				expand: func(t trial) { s.learnFrom(lead, t) },
			}
		}
		s.push(0, jobs[lead])
	}
	s.reducer, s.leads, s.bounded = reducer, jobs, reducer.Bounded
}

func (s *search) learnFrom(lead *reduce.Lead, t trial) {
	switch err := s.reducer.Learn(lead, t.Turns); {
	case err == nil:
		delete(s.leads, lead)
		s.followLeads()
	case t.Outcome == history.Violated && !s.exp.KeepGoing:
		s.doubted = true
	default:
		s.distrust(err.Error())
	}
}

// distrust answers actors that did not do what a schedule needs. An app's first requests may have
// filled its caches. Or else the reduction has missed something, or else the actors do not repeat.
func (s *search) distrust(cause string) {
	switch {
	case s.exploring && s.exp.App != nil && !s.exp.RestartApp && !s.warmed:
		s.warmed = true
		s.note("the app did not repeat its first answers, as if it had filled a cache, so the search began again")
	case s.reducer != nil:
		s.unsound = true
		s.note("every order was run, also of steps that seem to commute, since %s", cause)
	default:
		s.fallBack(cause)
		return
	}
	s.beginAgain()
}

// restart drops the schedules so far, since they rest on a guess that has proved wrong.
func (s *search) restart() {
	s.restarts++
	if s.restarts > maxRestarts || s.elaborate && s.restarts > maxElaborateRestarts {
		s.fallBack("their timers keep changing which steps there are")
		return
	}
	s.beginAgain()
}

func (s *search) beginAgain() {
	s.dropJobs()
	s.leads, s.missed, s.result.Schedules, s.result.Violations, s.result.ServerOrdered = nil, 0, 0, 0, 0
	s.explore()
}

// noteCoverage says how far an exploration got before it had to stop.
func (s *search) noteCoverage() {
	level := slices.IndexFunc(s.levels, func(jobs []*job) bool { return len(jobs) > 0 })
	if s.reducer != nil {
		level = s.reducer.Level()
	}
	moves := "switches"
	if len(s.exp.Faults) > 0 || s.exp.Passes > 0 {
		moves = "switches and faults together"
	}
	if level > 0 && s.missed == 0 {
		s.note("that covers every schedule with at most %d %s", level-1, moves)
	} else {
		s.note("that does not yet cover every schedule with 0 %s", moves)
	}
}
