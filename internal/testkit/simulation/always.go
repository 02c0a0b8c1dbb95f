package simulation

import (
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// This file has the promises that hold at every step.

// checkEffects looks at a decision before it is stored.
func (w *world) checkEffects(in alerting.Inputs, e *alerting.Effects) {
	for _, r := range in.Results {
		w.targets[r.Service].checkedFreely = !w.isMuted(w.db.catalog.Services[r.Service], r.CheckedAt)
	}
	w.checkIncidents(e)
	for _, state := range e.States {
		if before := w.db.states[state.Service]; state.Since.Before(before.Since) && !state.Since.IsZero() && before.Status != monitor.Unknown {
			w.fail("the time since which %s has its status moved back from %s to %s", state.Service, before.Since, state.Since)
		}
		if svc := w.db.catalog.Services[state.Service]; svc.Meta.Archived && state.Outage != nil {
			w.fail("%s is archived, and has an open incident", svc.Name)
		}
	}
	for _, d := range e.Dispatches {
		if d.Event.Problem == monitor.ChannelProblem && len(in.Resend) == 0 && len(in.Stuck) == 0 && d.Event.Type == monitor.ProblemRaised && slices.Contains(d.Channels, d.Event.About) {
			w.fail("a notice goes to the channel that it is about")
		}
		if d.Event.Problem == "" && int(d.Event.Sequence) > len(w.db.events[d.Event.Service]) {
			w.checkNewEvent(d.Event, in, e)
		}
	}
	if len(in.Resend)+len(in.Stuck) == 0 {
		w.checkSteps(e)
	}
}

// checkIncidents finds one that opens or closes twice, or too soon.
func (w *world) checkIncidents(e *alerting.Effects) {
	if len(e.Opened)+len(e.Closed) == 0 {
		return
	}
	latest := map[string]monitor.Incident{}
	for _, incident := range w.db.incidents {
		latest[incident.Service] = *incident
	}
	for _, closed := range e.Closed {
		w.note("  the incident of %s closes", closed.Service)
		open, svc := latest[closed.Service], w.db.catalog.Services[closed.Service]
		if open.ID != closed.ID || !open.EndedAt.IsZero() || closed.EndedAt.Before(open.StartedAt) {
			w.fail("incident %+v is closed as %+v", open, closed)
		}
		if len(svc.Locations) == 0 && !closed.Unwatched && w.now.Sub(w.targets[svc.Name].failedAt) < svc.Alert.RecoverFor.Std() {
			w.fail("the incident of %s closed before recover-for had passed", svc.Name)
		}
		open.EndedAt = closed.EndedAt
		latest[closed.Service] = open
	}
	for _, opened := range e.Opened {
		w.note("  an incident of %s opens", opened.Service)
		if last, known := latest[opened.Service]; known && (last.EndedAt.IsZero() || opened.StartedAt.Before(last.EndedAt)) {
			w.fail("incident %+v overlaps %+v", opened, last)
		}
		svc := w.db.catalog.Services[opened.Service]
		if len(svc.Locations) == 0 && w.db.catalog.Calendar().Covers(svc, w.now) {
			w.fail("an incident of %s opened during maintenance", svc.Name)
		}
		latest[opened.Service] = *opened
	}
}

func (w *world) checkNewEvent(event monitor.Event, in alerting.Inputs, e *alerting.Effects) {
	svc, earlier := w.db.catalog.Services[event.Service], w.db.events[event.Service]
	w.db.events[event.Service] = append(earlier, event)
	if int(event.Sequence) != len(earlier)+1 {
		w.fail("event %d of %s follows %d", event.Sequence, svc.Name, len(earlier))
	}
	if event.IsAside() {
		return
	}
	said := func(kind monitor.EventType) bool {
		return slices.ContainsFunc(earlier, func(old monitor.Event) bool { return old.Type == kind && old.Incident == event.Incident })
	}
	if event.Incident != 0 && (said(monitor.ServiceUp) || said(monitor.ServiceDown) == (event.Type == monitor.ServiceDown)) {
		w.fail("%s of %s is out of turn", event.Type, svc.Name)
	}
	if event.Ends() {
		return
	}
	if !isWatched(svc) || w.isMuted(svc, event.At) {
		w.fail("%s of %s was not held back", event.Type, svc.Name)
	}
	if event.Type != monitor.ServiceDown {
		return
	}
	if svc.Heartbeat == nil && !w.targets[svc.Name].checkedFreely && len(in.Results) == 0 {
		w.fail("%s is announced from a check that was made under a hold", svc.Name)
	}
	for _, name := range svc.DependsOn {
		parent, state := w.db.catalog.Services[name], w.db.states[name]
		status, _ := state.Current(parent, event.At)
		changed := slices.ContainsFunc(e.States, func(s *monitor.State) bool { return s.Service == name })
		if !changed && isWatched(parent) && status == monitor.Down && state.Outage != nil && len(w.db.catalog.Existing(state.Outage.Told)) > 0 {
			w.fail("%s is announced while people know that %s is down", svc.Name, name)
		}
	}
}

// checkArrival looks at an event that is about to reach its receiver.
func (w *world) checkArrival(d *delivery) {
	event := d.Event
	if event.Type == monitor.ServiceReminder {
		if outage := w.db.states[event.Service].Outage; outage == nil || outage.Incident != event.Incident || w.isAcknowledged(event.Incident) || w.db.catalog.Services[event.Service].Paused {
			w.fail("a reminder of %s arrives after its incident was acknowledged, paused or over", event.Service)
		}
	}
	if event.Type != monitor.ServiceUp {
		return
	}
	// Only a channel that stands in for another may get an end without its beginning.
	var began, standsIn bool
	for _, other := range w.db.outbox {
		if other.Event.Service == event.Service {
			c := w.db.catalog.Channels[other.Channel]
			began = began || other.Channel == d.Channel && other.ID < d.ID && !other.Event.Ends() && !other.Event.IsAside() &&
				(other.Event.Incident == event.Incident || event.EndsDegradation && other.Event.Type == monitor.ServiceDegraded)
			standsIn = standsIn || c == nil || other.standsIn && other.Channel == d.Channel
		}
	}
	if !began && !standsIn {
		w.fail("%s hears that %s is up, and never heard that it was not", d.Channel, event.Service)
	}
}
