package engine

import (
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
)

// How much an exploration samples when it cannot go on, unless it has been given a time.
const (
	fallbackRuns = 100
	fallbackTime = time.Minute
)

// sample queues random schedules. The first shows how many steps the others can expect.
func (s *search) sample(mode schedule.Mode, runs int) {
	s.sampling, s.later = true, runs
	d := schedule.Draw{Mode: mode, Seed: s.result.Seed}
	var queue func(trial)
	queue = func(t trial) {
		ahead := 1
		if d.Steps == 0 && d.Stream > 0 {
			d.Steps, ahead = max(len(t.Trail), 1), 2*s.exp.Parallel
		}
		for range min(ahead, s.later) {
			s.push(1, &job{plan: d.Plan(), confirm: mode != schedule.Together, expand: queue})
			d.Stream++
			s.later--
		}
	}
	queue(trial{})
}

// fallBack turns to loose sampling, which needs no two runs to be alike.
func (s *search) fallBack(cause string) {
	s.dropJobs()
	runs := s.exp.MaxSchedules - s.result.Schedules
	if s.exploring {
		s.note("the actors are not repeatable, so schedules were sampled instead: %s", cause)
		if s.result.Seed = 1; s.exp.MaxTime == 0 {
			runs, s.deadline = min(runs, fallbackRuns), time.Now().Add(fallbackTime)
		}
	}
	s.sample(schedule.Loose, runs)
}

// aim queues a few loose schedules in each of which one write waits for everything else. That finds
// a lost update among elaborate workers long before a search would, whose every schedule costs seconds.
func (s *search) aim() {
	const maxAims = 2
	if !s.elaborate {
		return
	}
	for i, label := range s.writes[:min(len(s.writes), maxAims)] {
		s.push(0, &job{plan: schedule.Draw{Mode: schedule.Loose, Seed: 1, Stream: uint64(i), Delay: label}.Plan(), confirm: true, extra: s.exploring})
	}
}
