package simulation

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// people are the channels that only routes name, so whatever one gets has come by a step.
var people = []string{"ann", "bob", "boss", "desk", "lead"}

// routing is what the world remembers to judge the steps by.
type routing struct {
	// edited is set once a route has changed, after which a step's place in it says little.
	edited bool
	// announcedAt is by incident, and taken by incident, round and step.
	announcedAt map[int64]time.Time
	taken       map[[3]int64]bool
}

// addRoutes gives most worlds a route that pages, and one for milder news.
func (w *world) addRoutes() {
	w.routing = routing{announcedAt: map[int64]time.Time{}, taken: map[[3]int64]bool{}}
	if w.chance(3) {
		return
	}
	c := w.db.catalog
	for _, name := range people {
		c.Channels[name] = &monitor.Channel{Name: name, Webhook: w.newAddress()}
	}
	c.Rotations["primary"] = &monitor.Rotation{Name: "primary", Members: []string{"ann", "bob"}, Start: w.now, Shift: monitor.Duration(7 * tick)}
	c.Routes["page"] = w.newRoute()
	if w.chance(2) {
		events := []monitor.RouteEvent{monitor.OnDegraded, monitor.OnMaintenance, monitor.OnAcknowledged}
		c.Routes["mild"] = &monitor.Route{Name: "mild", Events: events, Steps: []monitor.RouteStep{{To: []string{"desk"}}}}
	}
}

func (w *world) newRoute() *monitor.Route {
	after := func(options ...time.Duration) monitor.Duration { return monitor.Duration(oneOf(w, options...)) }
	route := &monitor.Route{Name: "page", RepeatEvery: after(0, 0, 9*tick), Steps: []monitor.RouteStep{
		{To: oneOf(w, []string{"primary"}, []string{"primary", "chat"})},
		{After: after(2*tick, 7*tick), To: []string{"lead"}},
		{After: after(8*tick, time.Hour), To: oneOf(w, []string{"boss"}, []string{"boss", "lead"})},
	}}
	if w.chance(3) {
		route.Match.Labels = map[string]string{"team": "ours"}
	}
	if w.chance(3) {
		route.Hours = oneOf(w, &monitor.Hours{From: "09:06", To: "18:00"}, &monitor.Hours{From: "22:00", To: "09:05"})
	}
	if w.chance(4) {
		route.Events = []monitor.RouteEvent{monitor.OnDown, monitor.OnDegraded}
	}
	w.note("the route is %+v, at %+v", *route, route.Hours)
	return route
}

func (w *world) changeRoute() {
	if len(w.db.catalog.Routes) > 0 {
		w.routing.edited = true
		w.edit(func(c *monitor.Catalog) { c.Routes["page"] = w.newRoute() })
	}
}

func (w *world) relabel() {
	w.editService(func(svc *monitor.Service) { svc.Labels = map[string]string{"team": oneOf(w, "ours", "theirs")} })
}

func (w *world) override() {
	if len(w.db.catalog.Routes) > 0 {
		o := &monitor.Override{Name: w.now.String(), Rotation: "primary", Member: oneOf(w, "ann", "bob"), From: w.now, Until: w.now.Add(5 * tick), CreatedAt: w.now}
		w.note("%s stands in", o.Member)
		w.edit(func(c *monitor.Catalog) { c.Overrides[o.Name] = o })
	}
}

// onCall works the rotation out apart from the code that is tested.
func (w *world) onCall() string {
	primary, newest := w.db.catalog.Rotations["primary"], time.Time{}
	member := primary.Members[w.now.Sub(primary.Start)/primary.Shift.Std()%2]
	for _, o := range w.db.catalog.Overrides {
		if w.now.Before(o.Until) && !o.From.Before(newest) {
			member, newest = o.Member, o.From
		}
	}
	return member
}

// checkSteps looks at a decision that is no redelivery.
func (w *world) checkSteps(e *alerting.Effects) {
	for _, entry := range e.Log {
		key := [3]int64{entry.Incident, int64(entry.Round), int64(entry.Step)}
		if entry.Kind == monitor.StepTaken && w.routing.taken[key] && !w.routing.edited {
			w.fail("step %d is taken twice in round %d", entry.Step, entry.Round)
		}
		w.routing.taken[key] = true
	}
	for _, d := range e.Dispatches {
		event := d.Event
		if event.Type == monitor.ServiceDown && w.routing.announcedAt[event.Incident].IsZero() {
			w.routing.announcedAt[event.Incident] = w.now
		}
		if event.Type == monitor.ServiceUp {
			w.checkEnd(d, e)
		}
		for _, channel := range d.Channels {
			had := w.db.where(func(old *delivery) bool { return old.Channel == channel && old.Event.ID == event.ID })
			switch {
			case event.IsAside() && channel != "desk":
				w.fail("%s gets %s, and no route asks for that", channel, event.Type)
			case !slices.Contains(people, channel):
			case len(had) > 0:
				w.fail("%s gets %s of %s twice", channel, event.Type, event.Service)
			case event.Type == monitor.ServiceDown, event.Type == monitor.ServiceReminder:
				w.checkStep(event, channel)
			}
		}
	}
}

// checkStep wants a reason why a person is told of an outage now.
func (w *world) checkStep(event monitor.Event, person string) {
	route, svc := w.db.catalog.Routes["page"], w.db.catalog.Services[event.Service]
	step := slices.IndexFunc(route.Steps, func(s monitor.RouteStep) bool {
		return slices.Contains(s.To, person) || s.To[0] == "primary" && (person == "ann" || person == "bob")
	})
	switch {
	case step < 0 || !route.Match.Covers(svc) || !route.Hours.Covers(w.now):
		w.fail("%s is told of %s, and no route says so now", person, svc.Name)
	case w.isAcknowledged(event.Incident), w.isMuted(svc, w.now) && (event.Type == monitor.ServiceDown || w.isMuted(svc, event.At)), !isWatched(svc):
		w.fail("%s is told of %s, which is acknowledged or held", person, svc.Name)
	case event.Type == monitor.ServiceReminder:
		if route.RepeatEvery+svc.Alert.RemindEvery+svc.Alert.AcknowledgeFor == 0 && !w.routing.edited {
			w.fail("%s is reminded of %s, and nothing asks for that", person, svc.Name)
		}
	case step == 0 && person != w.onCall():
		w.fail("%s is told of %s, and is not on call", person, svc.Name)
	case w.now.Before(w.routeBegan(route, event.Incident).Add(route.Steps[step].After.Std())) && !w.hasFailed(event.Incident, route.Steps[step-1].To):
		w.fail("step %d of %s comes early", step+1, svc.Name)
	}
}

func (w *world) routeBegan(route *monitor.Route, incident int64) time.Time {
	if w.routing.edited {
		return w.routing.announcedAt[incident]
	}
	return route.Hours.Earliest(w.routing.announcedAt[incident])
}

// hasFailed reports whether bad news of an incident is waiting for a step's first target, two minutes after the announcement or later.
func (w *world) hasFailed(incident int64, to []string) bool {
	if to[0] == "primary" {
		to = []string{"ann", "bob"}
	}
	return w.now.Sub(w.routing.announcedAt[incident]) >= 2*time.Minute && len(w.db.where(func(d *delivery) bool {
		return d.Event.Incident == incident && d.isUndelivered() && slices.Contains(to, d.Channel)
	})) > 0
}

// checkEnd wants an end to go to exactly the people who were given its beginning.
func (w *world) checkEnd(end monitor.Dispatch, e *alerting.Effects) {
	began := func(event monitor.Event) bool {
		return event.Service == end.Event.Service && !event.Ends() && !event.IsAside() && event.Sequence < end.Event.Sequence &&
			!slices.ContainsFunc(w.db.events[event.Service][event.Sequence:end.Event.Sequence-1], monitor.Event.Ends)
	}
	for _, person := range people {
		heard := len(w.db.where(func(d *delivery) bool { return d.Channel == person && began(d.Event) })) > 0 ||
			slices.ContainsFunc(e.Dispatches, func(d monitor.Dispatch) bool { return slices.Contains(d.Channels, person) && began(d.Event) })
		if told := slices.Contains(end.Channels, person); told != heard {
			w.fail("%s was given the beginning of %s: %t, and its end: %t", person, end.Event.Service, heard, told)
		}
	}
}

// checkStepsAreTaken runs for an outage that has stood still, and that nothing holds back.
func (w *world) checkStepsAreTaken(svc *monitor.Service, incident int64) {
	route := w.db.catalog.Routes["page"]
	if _, taken := w.db.acknowledged[incident]; route == nil || !route.Match.Covers(svc) || !route.Hours.Covers(w.now) || len(svc.DependsOn) > 0 {
		return
	} else if taken {
		if svc.Alert.AcknowledgeFor > 0 && w.db.states[svc.Name].Outage.Acknowledged() {
			w.fail("the acknowledgement of %s has not lapsed", svc.Name)
		}
		return
	}
	given := func(kind monitor.EventType, channels ...string) []*delivery {
		return w.db.where(func(d *delivery) bool {
			return d.Event.Incident == incident && d.Event.Type == kind && slices.Contains(channels, d.Channel)
		})
	}
	lead := given(monitor.ServiceDown, "lead")
	leadFailed := len(lead) == 1 && !lead[0].arrived && w.now.Sub(lead[0].queuedAt) > 6*tick && !w.routing.edited
	switch bossIsDue := route.Steps[2].After.Std() < time.Hour; {
	case len(given(monitor.ServiceDown, "ann", "bob")) == 0, len(lead) == 0:
		w.fail("a step of %s was never taken", svc.Name)
	case (bossIsDue || leadFailed) && len(given(monitor.ServiceDown, "boss")) == 0:
		w.fail("the last step of %s was never taken", svc.Name)
	case bossIsDue && route.RepeatEvery > 0 && len(given(monitor.ServiceReminder, "ann", "bob"))+len(given(monitor.ServiceDown, "ann", "bob")) < 2:
		w.fail("the steps of %s never started again", svc.Name)
	}
}

// checkMaintenanceIsTold wants the last word on each service's maintenance to be true.
func (w *world) checkMaintenanceIsTold() {
	for _, name := range w.names {
		svc, last := w.db.catalog.Services[name], monitor.MaintenanceEnded
		for _, d := range w.db.outbox {
			if d.Event.Service == name && (d.Event.Type == monitor.MaintenanceStarted || d.Event.Type == monitor.MaintenanceEnded) {
				last = d.Event.Type
			}
		}
		inside := w.db.catalog.Routes["mild"] != nil && !svc.Meta.Archived && w.db.catalog.Calendar().Covers(svc, w.now)
		if inside != (last == monitor.MaintenanceStarted) {
			w.fail("%s is in maintenance: %t, and the last word is %s", name, inside, last)
		}
	}
}

func (w *world) isAcknowledged(incident int64) bool { return w.now.Before(w.db.acknowledged[incident]) }
