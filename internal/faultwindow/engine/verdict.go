package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// evidence is what shows that the schedules which held have tested something.
type evidence struct {
	fired    map[history.Fault]bool
	acted    map[string]bool
	matched  map[string]bool // of the unscheduled patterns
	stepped  bool
	compared bool // by the default check, of what was written
	masked   []string
	missed   int
	doubted  bool // a violation was seen and did not replay, or the search could not go on
}

func (s *search) weigh(t trial) {
	if t.Actors != nil {
		s.result.Schedules++
	}
	if t.Raced {
		s.result.ServerOrdered++
	}
	for _, step := range t.History {
		s.fired[step.Fault], s.stepped = true, true
	}
	for name, acted := range t.Acted {
		s.acted[name] = s.acted[name] || acted
	}
	for pattern, matched := range t.matched {
		s.matched[pattern] = s.matched[pattern] || matched
	}
	for _, note := range t.notes {
		s.note("%s", note)
	}
	if s.compared = s.compared || t.compared; t.masked != nil {
		s.masked = t.masked
	}
}

// spoil breaks an experiment that has held.
func (s *search) spoil(format string, args ...any) {
	if r := &s.result; r.Outcome == history.Held {
		r.Outcome, r.Reason, r.Token = history.Broken, fmt.Sprintf(format, args...), ""
	}
}

// conclude says what the verdict rests on, and takes back a "held" that tested nothing.
func (s *search) conclude() {
	r := &s.result
	if !s.replaying && r.Schedules > 0 {
		s.requireTesting()
		s.noteLimits()
	}
	if r.Notes = append(r.Notes, s.masked...); r.Outcome == history.Violated {
		r.Violations = max(r.Violations, 1) // a restart may have dropped it from the count
	}
	if s.reducer != nil && s.reducer.TooLarge() {
		s.note("stopped, since the steps that conflict have too many orders to keep track of")
		s.noteCoverage()
		s.doubted = true
	}
	if r.Reduced = s.reducer != nil; s.bounded && !s.sampling {
		r.MaxSwitches = s.exp.MaxSwitches
	}
	r.Complete = s.pending == 0 && s.missed == 0 && !s.sampling && !s.doubted && r.Outcome != history.Broken
	// A sample is all that was asked for, unless it stands in for an exploration.
	if r.Verdict = r.Outcome; r.Outcome == history.Held && !r.Complete && (s.exploring || !s.sampling || s.doubted) {
		r.Verdict = history.Incomplete
	}
}

func (s *search) requireTesting() {
	for _, a := range s.exp.Actors {
		switch ended := s.result.Actor(a.Name); {
		case a.MayIdle || s.acted[a.Name] && s.stepped:
		case ended.HTTPStatus != 0:
			s.spoil("%s took no step in any schedule, and was answered %d; does the app connect to the URLs that it is given? If that is as it should be, declare that it may idle", a.Name, ended.HTTPStatus)
		default:
			s.spoil("%s took no step in any schedule; does it connect to the URLs that it is given? If that is as it should be, declare that it may idle", a.Name)
		}
	}
	for _, fault := range s.exp.Faults {
		switch {
		case s.fired[fault] || s.result.Outcome != history.Held:
		case s.pending > 0:
			s.note("the fault %s has not fired yet", fault)
		default:
			s.spoil("the fault %s was asked for and never fired in any schedule", fault)
		}
	}
	if s.exp.Check == nil && !s.compared && s.pending == 0 {
		s.spoil("the default check compared nothing that was written; write a check, or leave less out")
	}
}

func (s *search) noteLimits() {
	const shown, many = 12, 50
	if s.result.Outcome != history.Broken {
		for _, pattern := range slices.Sorted(maps.Keys(s.matched)) {
			if !s.matched[pattern] {
				s.note("the unscheduled pattern %q matched nothing", pattern)
			}
		}
	}
	if passing := s.guesses.Summary().Passing; len(passing) > 0 {
		list := ""
		for _, text := range passing[:min(len(passing), shown)] {
			list += fmt.Sprintf("\n  %.100s", text)
		}
		if len(passing) > shown {
			list += fmt.Sprintf("\n  and %d more", len(passing)-shown)
		}
		s.note("background work passed unscheduled, as it conflicts with no step:%s", list)
	}
	if s.exploring && s.exp.Unreduced != "" && (s.pending > 0 || s.result.Schedules > many) && s.result.Outcome == history.Held {
		s.note("every order was run, since %s", s.exp.Unreduced)
	}
	if n := s.result.ServerOrdered; n > 0 && s.exploring {
		s.note("in %d schedules several waiters woke at once, and only the order that the server chose was tried", n)
	}
	if s.missed > 0 {
		s.note("%d schedules could not be run, because the server kept waking their waiters in another order", s.missed)
	}
	if s.sampling && !s.exploring {
		s.note("the schedules were drawn from seed %d", s.result.Seed)
	}
}
