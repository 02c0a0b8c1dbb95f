package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// A step whose channels have all failed for this long is followed by the next at once.
const stepFailsAfter = 2 * time.Minute

// routes are those that carry the episode's kind of news.
func (s *service) routes(episode *monitor.Episode) []*monitor.Route {
	if episode == s.state.Outage {
		return s.Catalog.RoutesFor(s.def, monitor.OnDown)
	}
	return s.Catalog.RoutesFor(s.def, monitor.OnDegraded)
}

// escalationOf is nil until the route has begun.
func escalationOf(episode *monitor.Episode, route *monitor.Route) *monitor.Escalation {
	if i := slices.IndexFunc(episode.Escalations, func(e monitor.Escalation) bool { return e.Route == route.Name }); i >= 0 {
		return &episode.Escalations[i]
	}
	return nil
}

func turnOf(step monitor.RouteStep, target string) string { return step.After.String() + " " + target }

// nextStep is the place of the first step with a target that has not had its turn, or -1.
func nextStep(route *monitor.Route, e *monitor.Escalation) int {
	return slices.IndexFunc(route.Steps, func(step monitor.RouteStep) bool {
		return slices.ContainsFunc(step.To, func(target string) bool { return !slices.Contains(e.Taken, turnOf(step, target)) })
	})
}

// escalatesAt is when escalate next has something to do, and zero for never.
func (s *service) escalatesAt() (due time.Time) {
	episode := s.standing()
	switch {
	case episode == nil:
		return due
	case episode.Acknowledged():
		return s.lapsesAt(episode)
	}
	for _, route := range s.routes(episode) {
		if at := s.dueAt(episode, route); !at.IsZero() {
			due = earlier(due, route.Hours.Earliest(later(at, s.Now)))
		}
	}
	return due
}

// dueAt is escalatesAt for one route, whatever its hours.
func (s *service) dueAt(episode *monitor.Episode, route *monitor.Route) time.Time {
	e := escalationOf(episode, route)
	if e == nil || e.Began.After(s.Now) {
		return s.Now
	}
	if next := nextStep(route, e); next >= 0 {
		return earlier(e.Began.Add(route.Steps[next].After.Std()), s.failsAt(e))
	}
	return s.repeatsAt(episode, route, e)
}

// repeatsAt is zero for a degradation, since a reminder says that a service is down.
func (s *service) repeatsAt(episode *monitor.Episode, route *monitor.Route, e *monitor.Escalation) time.Time {
	if route.RepeatEvery == 0 || episode != s.state.Outage {
		return time.Time{}
	}
	return e.Began.Add(route.RepeatEvery.Std())
}

// failsAt is when the last step has failed, if no channel has taken it by then.
func (s *service) failsAt(e *monitor.Escalation) (at time.Time) {
	for _, channel := range e.Awaited {
		at = later(at, e.AwaitedSince.Add(stepFailsAfter+groupWait(s.Catalog.Channels[channel])))
	}
	return at
}

func (s *service) isDue(at time.Time) bool { return !at.IsZero() && !at.After(s.Now) }

// escalate acts on what the routes have due, unless something holds it back.
func (s *service) escalate() {
	if !s.isDue(s.escalatesAt()) {
		return
	}
	hold := s.hold(s.Now)
	s.out.CheckNow = append(s.out.CheckNow, hold.awaits...)
	if !hold.lasts && len(hold.awaits) == 0 {
		s.lapse()
		s.takeSteps()
	}
}

func (s *service) takeSteps() {
	episode := s.standing()
	if episode.Acknowledged() {
		return
	}
	var first, again []string
	for _, route := range s.routes(episode) {
		if !route.Hours.Covers(s.Now) {
			continue
		}
		if escalationOf(episode, route) == nil {
			episode.Escalations = append(episode.Escalations, monitor.Escalation{Route: route.Name, Began: s.Now})
		}
		e := escalationOf(episode, route)
		e.Began = earlier(e.Began, s.Now) // The clock may have stepped back, or the hours been moved.
		for {
			channels := s.advance(episode, route, e)
			first = append(first, without(channels, episode.Told)...)
			if e.Round > 0 {
				again = append(again, channels...)
			}
			if nextStep(route, e) >= 0 || !s.isDue(s.repeatsAt(episode, route, e)) {
				break
			}
			s.startRound(e)
		}
	}
	if len(first) > 0 {
		s.repeatAnnouncement(union(first))
	}
	if again = union(without(again, first)); len(again) > 0 {
		s.remindSome(again)
	}
}

func (s *service) startRound(e *monitor.Escalation) {
	*e = monitor.Escalation{Route: e.Route, Began: s.Now, Round: e.Round + 1}
}

// advance takes a route's steps that are due, and returns the channels that are new to the round.
func (s *service) advance(episode *monitor.Episode, route *monitor.Route, e *monitor.Escalation) (fresh []string) {
	failed := s.lastStepFailed(e)
	var reached, awaited []string
	for next := nextStep(route, e); next >= 0; next = nextStep(route, e) {
		step := route.Steps[next]
		early := !s.isDue(e.Began.Add(step.After.Std()))
		if early && !failed {
			break
		}
		targets := slices.DeleteFunc(slices.Clone(step.To), func(target string) bool { return slices.Contains(e.Taken, turnOf(step, target)) })
		for _, target := range targets {
			e.Taken = append(e.Taken, turnOf(step, target))
		}
		channels := s.reachable(s.Catalog.Resolve(targets, s.Now))
		s.log(episode, monitor.Entry{Kind: monitor.StepTaken, Route: route.Name, Step: next + 1, Round: e.Round, Early: early, Channels: channels})
		reached, failed = union(reached, channels), false
		if len(targets) == len(step.To) { // If an edit has only added to the step, the others may have it.
			awaited = union(awaited, channels)
		}
	}
	if len(awaited) > 0 {
		e.Awaited, e.AwaitedSince = awaited, s.Now
	}
	if nextStep(route, e) < 0 {
		e.Awaited, e.AwaitedSince = nil, time.Time{}
	}
	fresh = without(reached, e.Heard)
	e.Heard = union(e.Heard, reached)
	return fresh
}

// lastStepFailed looks once at what became of the last step, when its time is up.
func (s *service) lastStepFailed(e *monitor.Escalation) bool {
	if !s.isDue(s.failsAt(e)) {
		return false
	}
	failed := !s.lastStepArrived(e)
	e.Awaited, e.AwaitedSince = nil, time.Time{}
	return failed
}

func (s *service) lastStepArrived(e *monitor.Escalation) bool {
	return slices.ContainsFunc(e.Awaited, func(channel string) bool {
		return s.Holds.Undelivered[Line{s.def.Name, channel}] < s.announcement().Sequence
	})
}

// noteArrivals stops awaiting the steps that have arrived. It comes before a reminder,
// which on its way would look the same as a step that has not.
func (s *service) noteArrivals() {
	if !s.awaitsDeliveries(s.def.Name) {
		return
	}
	for i := range s.state.Outage.Escalations {
		// The Holds know nothing of a step that this decision has taken.
		if e := &s.state.Outage.Escalations[i]; e.AwaitedSince.Before(s.Now) && s.lastStepArrived(e) {
			e.Awaited, e.AwaitedSince = nil, time.Time{}
		}
	}
}

// routed are the channels that the routes within their hours have told in this round.
func (s *service) routed(episode *monitor.Episode) (channels []string) {
	if len(episode.Escalations) == 0 {
		return nil
	}
	for _, route := range s.routes(episode) {
		if e := escalationOf(episode, route); e != nil && route.Hours.Covers(s.Now) {
			channels = append(channels, e.Heard...)
		}
	}
	return s.Catalog.Existing(channels)
}

// log adds to the log of the episode's incident, if it has one.
func (s *service) log(episode *monitor.Episode, entry monitor.Entry) {
	if episode.Incident != 0 {
		entry.Incident, entry.At = episode.Incident, s.Now
		s.out.Log = append(s.out.Log, entry)
	}
}
