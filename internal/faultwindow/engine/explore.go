package engine

import (
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
)

// How often an exploration begins again, after a guess proved wrong, before it samples instead.
const (
	maxRestarts          = 20
	maxElaborateRestarts = 2
)

// elaborateTime is the budget among frameworks, whose every schedule takes seconds, unless one is given.
const elaborateTime = 2 * time.Minute

// explore queues the plainest schedule, from which all others branch.
func (s *search) explore() {
	if text := s.guesses.Summary().AppMeddle; text != "" {
		s.fallBack(fmt.Sprintf("the app runs %.80q on a timer of its own, and that conflicts with the experiment's steps", text))
		return
	}
	if s.elaborate && s.exp.MaxTime == 0 && s.exp.MaxSchedules == experiment.DefaultMaxSchedules {
		s.exp.MaxTime = elaborateTime
	}
	s.branch(0, nil, nil)
}

// branch queues the schedule that repeats the decisions of stem, then makes the decision fork if
// there is one, and from there on switches only when it must. Every other way to go on from there
// becomes a branch in turn, so that each schedule runs exactly once.
func (s *search) branch(cost int, stem []schedule.Decision, fork *schedule.Decision) {
	s.push(cost, &job{plan: schedule.Branch(stem, fork), confirm: true, branch: true, rooted: fork != nil, epoch: s.epoch, expand: func(t trial) {
		from := 0
		if fork != nil {
			from = len(stem) + 1
		}
		for i := from; i < len(t.Trail); i++ {
			for _, other := range t.Trail[i].Options {
				if other != t.Trail[i].Choice {
					s.branch(cost+schedule.Cost(t.Trail, i, other), t.Trail[:i], new(t.Trail[i].Instead(other)))
				}
			}
		}
	}})
}

// restart drops the schedules so far, since they rest on a guess that has proved wrong.
func (s *search) restart() {
	s.restarts++
	if s.restarts > maxRestarts || s.elaborate && s.restarts > maxElaborateRestarts {
		s.fallBack("their timers keep changing which steps there are")
		return
	}
	s.dropJobs()
	s.missed, s.result.Schedules, s.result.Violations, s.result.ServerOrdered = 0, 0, 0, 0
	s.explore()
}
