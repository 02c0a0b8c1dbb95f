package alerting

import (
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// This file tells the store what a Snapshot must hold for some inputs.

// Services lists those whose states must be locked, by name.
func (in Inputs) Services() []string {
	names := slices.Concat(in.Restored, in.Replanned, in.Held, in.Review)
	for _, a := range in.Acknowledgements {
		names = append(names, a.Service)
	}
	for i := range in.Results {
		names = append(names, in.Results[i].Service)
	}
	for _, c := range in.Changes.Services {
		if changesAlerts(c) {
			names = append(names, c.Name)
		}
	}
	for _, delivery := range slices.Concat(in.Stuck, in.Resend) {
		if delivery.Event.Problem == "" {
			names = append(names, delivery.Event.Service)
		}
	}
	return union(names)
}

// NeedTold reports whether every state that has told some channel, or has an outage, must be locked too,
// since who should hear may have changed for any of them.
func (in Inputs) NeedTold() bool {
	comesOrGoes := func(c monitor.Change[monitor.Channel]) bool { return c.Before == nil || c.After == nil }
	return in.Changes.Notices || len(in.Changes.Routes)+len(in.Changes.Rotations)+len(in.Changes.Overrides) > 0 ||
		slices.ContainsFunc(in.Changes.Channels, comesOrGoes)
}

// NeedNotices reports whether the notices must be locked.
func (in Inputs) NeedNotices() bool {
	isNotice := func(d Delivery) bool { return d.Event.Problem != "" }
	return in.Troubles != nil || in.NeedTold() || slices.ContainsFunc(in.Stuck, isNotice) || slices.ContainsFunc(in.Resend, isNotice)
}

// Troubled lists the services that could have bad news, and so need their Holds.
// While all is well there are none, and a batch reads nothing but its states.
func (in Inputs) Troubled(states map[string]*monitor.State) []string {
	names := slices.Clone(in.Review)
	for i := range in.Results {
		r := &in.Results[i]
		if state := states[r.Service]; state != nil && (r.Status != monitor.Up || state.Status != monitor.Up || state.Outage != nil || state.Degradation != nil || len(state.Locations) > 1) {
			names = append(names, r.Service)
		}
	}
	return union(names)
}

// Parents lists the services whose states can hold back the news of the named ones.
func Parents(catalog *monitor.Catalog, names []string) []string {
	parents := map[string]bool{}
	for todo := slices.Clone(names); len(todo) > 0; todo = todo[1:] {
		svc := catalog.Services[todo[0]]
		if svc == nil {
			continue
		}
		for _, name := range svc.DependsOn {
			parent := catalog.Services[name]
			if parent == nil || parents[name] {
				continue
			}
			parents[name] = true
			if !hasChannel(catalog, parent) { // Then its own parents may account for it.
				todo = append(todo, name)
			}
		}
	}
	return slices.Sorted(maps.Keys(parents))
}

// Awaiting lists those of the services for which it matters by now what became of a step.
func (s Snapshot) Awaiting(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !s.awaitsDeliveries(name) })
}

// awaitsDeliveries is true once a step may have failed, or a reminder may follow it.
func (s Snapshot) awaitsDeliveries(name string) bool {
	def, state := s.Catalog.Services[name], s.States[name]
	if def == nil || state == nil {
		return false
	}
	awaits := func(episode *monitor.Episode) bool {
		return episode != nil && !episode.Acknowledged() && slices.ContainsFunc(episode.Escalations, func(e monitor.Escalation) bool {
			return len(e.Awaited) > 0 && (s.Now.Sub(e.AwaitedSince) >= stepFailsAfter || remindsAt(def, state, s.Now) || s.anotherRepeats(episode, e))
		})
	}
	return awaits(state.Outage) || awaits(state.Degradation)
}

// anotherRepeats reports whether a route other than e's may send reminders now.
func (s Snapshot) anotherRepeats(episode *monitor.Episode, e monitor.Escalation) bool {
	return slices.ContainsFunc(episode.Escalations, func(other monitor.Escalation) bool {
		route := s.Catalog.Routes[other.Route]
		return route != nil && other.Route != e.Route &&
			(other.Round > 0 || route.RepeatEvery > 0 && s.Now.Sub(other.Began) >= route.RepeatEvery.Std())
	})
}
