package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// A server reviews a held alert every second, which for a hold of days would be most of a replay's work.
// What lifts a hold mostly wakes the member anyway, and a probe's alert then waits for its next check.
const reviewJobEvery, reviewProbeEvery = 5 * time.Second, 70 * time.Second

// extraCheckWithin is how soon a server has stored an extra check that an alert asked for.
const extraCheckWithin = 10 * time.Second

// world is a family under one config. It does in memory what the store does around Decide.
type world struct {
	*family
	config *monitor.Catalog
	// catalog is the config as it applies now, and nil once that is out of date.
	catalog *monitor.Catalog
	states  map[string]*monitor.State
	// troubled has the members whose next checks can matter, with when each is next reviewed.
	troubled map[string]time.Time
	outages  map[string][]Outage
	// asking has since when each member's announcement has waited for an extra check.
	asking map[string]time.Time
}

func newWorld(f *family, config *monitor.Catalog) *world {
	w := &world{
		family: f, config: config, states: map[string]*monitor.State{},
		troubled: map[string]time.Time{}, outages: map[string][]Outage{}, asking: map[string]time.Time{},
	}
	for _, m := range f.members {
		w.states[m.name] = &monitor.State{Service: m.name, Status: monitor.Unknown}
	}
	return w
}

// definitionAt is the config's, with the pace and the places that the checks of that time had.
// It is nil if the config has no such service.
func (w *world) definitionAt(m *member, at time.Time) *monitor.Service {
	declared := w.config.Services[m.name]
	if declared == nil || declared.Meta.Archived || declared.IsPlaceholder() {
		return nil
	}
	svc := *declared
	if era := m.life.At(at); !era.IsPlaceholder() {
		svc.Interval, svc.Timeout, svc.Locations, svc.Heartbeat = era.Interval, era.Timeout, era.Locations, era.Heartbeat
	}
	svc.Paused = m.paused
	return &svc
}

func (w *world) present() *monitor.Catalog {
	if w.catalog != nil {
		return w.catalog
	}
	c := w.config
	w.catalog = &monitor.Catalog{
		Services: map[string]*monitor.Service{}, Routes: map[string]*monitor.Route{},
		Channels: c.Channels, Rotations: c.Rotations, Overrides: c.Overrides, Notices: c.Notices,
	}
	for _, m := range w.members {
		if svc := w.definitionAt(m, w.now); svc != nil {
			w.catalog.Services[m.name] = svc
			for _, route := range c.RoutesFor(svc, monitor.OnDown) {
				outagesOnly := *route
				outagesOnly.Events = nil
				w.catalog.Routes[route.Name] = &outagesOnly
			}
		}
	}
	w.catalog.Windows = slices.DeleteFunc(slices.Clone(c.Windows), func(window *monitor.Window) bool { return window.Meta.Source != monitor.FromFile })
	for _, era := range w.planned {
		if !era.Since.After(w.now) && (era.Until.IsZero() || era.Until.After(w.now)) {
			w.catalog.Windows = append(w.catalog.Windows, era.Window)
		}
	}
	return w.catalog
}

func (w *world) redefine(name string) {
	before := w.present().Services[name]
	w.catalog = nil
	if after := w.present().Services[name]; after != nil {
		w.decide(w.now, alerting.Inputs{Changes: monitor.Changes{Services: []monitor.Change[monitor.Service]{{Name: name, Before: before, After: after}}}})
	}
}

// check reports whether the config has no use for the check's location.
func (w *world) check(r monitor.Result) (stray bool) {
	effects := w.decide(w.now, alerting.Inputs{Results: []monitor.Result{r}})
	w.noteAsking(r.Service, w.now, effects.CheckNow)
	w.wake(r.Service)
	return effects.History[0].Detail.Stray
}

// acknowledge takes on whichever outage is open at the time when someone did.
func (w *world) acknowledge(name string) {
	if outage := w.states[name].Outage; outage != nil {
		w.decide(w.now, alerting.Inputs{Acknowledgements: []alerting.Acknowledgement{{Service: name, Incident: outage.Incident}}})
	}
}

// wake has the members that wait for a hold to lift reviewed now, as a server would within a second.
func (w *world) wake(except string) {
	for name, at := range w.troubled {
		if name != except && !at.IsZero() && !w.states[name].ReviewAt.After(w.now) {
			w.troubled[name] = w.now
		}
	}
}

// reviewUntil runs the timers that are due by a time, in order.
func (w *world) reviewUntil(end time.Time) {
	for {
		name, due := "", end
		for candidate, at := range w.troubled {
			if !at.IsZero() && (at.Before(due) || at.Equal(due) && candidate > name) {
				name, due = candidate, at
			}
		}
		if name == "" {
			return
		}
		w.noteAsking(name, due, w.decide(due, alerting.Inputs{Review: []string{name}}).CheckNow)
		w.note(name, due)
	}
}

func (w *world) decide(now time.Time, in alerting.Inputs) alerting.Effects {
	snapshot := alerting.Snapshot{Now: now, Catalog: w.present(), States: w.states, NewEventID: func() string { return "" }}
	for target, count := range w.silenced {
		if count > 0 {
			if snapshot.Holds.Silenced == nil {
				snapshot.Holds.Silenced = map[alerting.Target]bool{}
			}
			snapshot.Holds.Silenced[target] = true
		}
	}
	effects := alerting.Decide(snapshot, in)
	for _, closed := range effects.Closed {
		w.outages[closed.Service][closed.ID-1].To = closed.EndedAt
	}
	// An incident's id is its place in its service's list, from 1.
	ids := make([]int64, len(effects.Opened))
	for i, opened := range effects.Opened {
		outage := Outage{Span: monitor.Span{From: opened.StartedAt, To: cmp.Or(opened.EndedAt, w.Span.To)}, Told: map[string]time.Time{}}
		w.outages[opened.Service] = append(w.outages[opened.Service], outage)
		ids[i] = int64(len(w.outages[opened.Service]))
	}
	effects.NumberIncidents(ids)
	for _, d := range effects.Dispatches {
		if d.Event.Type == monitor.ServiceDown {
			for _, channel := range w.config.Existing(d.Channels) {
				w.outages[d.Event.Service][d.Event.Incident-1].Told[channel] = now
			}
		}
	}
	for _, state := range effects.States {
		w.states[state.Service] = state
		w.note(state.Service, now)
	}
	return effects
}

// note keeps troubled up to date with a member's state.
func (w *world) note(name string, now time.Time) {
	state, svc := w.states[name], w.present().Services[name]
	unsettled := func(l monitor.LocationState) bool { return l.Down || l.Failing || len(l.Failures) > 0 }
	switch status, _ := state.Current(svc, now); {
	case state.Outage == nil && !slices.ContainsFunc(state.Locations, unsettled):
		delete(w.troubled, name)
	case !state.Waiting || status == monitor.Unknown:
		w.troubled[name] = time.Time{}
	case state.ReviewAt.After(now):
		w.troubled[name] = state.ReviewAt
	case svc.Heartbeat != nil:
		w.troubled[name] = now.Add(reviewJobEvery)
	default:
		w.troubled[name] = now.Add(reviewProbeEvery)
	}
}

// noteAsking marks a member's last outage if it has waited for an extra check that the history does not have.
func (w *world) noteAsking(name string, now time.Time, checkNow []string) {
	since, asked := w.asking[name]
	if asked && now.Sub(since) > extraCheckWithin {
		w.outages[name][len(w.outages[name])-1].Unchecked = true
	}
	isLocal := func(name string) bool { return w.present().Services[name].IsProbedFrom(monitor.Local) }
	if outage := w.states[name].Outage; outage == nil || outage.Announced() || !slices.ContainsFunc(checkNow, isLocal) {
		delete(w.asking, name)
	} else if !asked {
		w.asking[name] = now
	}
}
