package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Acknowledgement is someone's taking on an incident.
type Acknowledgement struct {
	Service  string
	Incident int64
	// By is a subject, or with ByLink the channel that the link went to.
	By     string
	ByLink bool
}

// acknowledge stops an outage's steps and reminders. The first to do so stays on record,
// and one that comes after the incident's end changes nothing.
func (s *service) acknowledge(a Acknowledgement) {
	outage := s.state.Outage
	if outage == nil || outage.Incident != a.Incident || outage.Acknowledged() {
		return
	}
	outage.AcknowledgedAt = s.Now.UnixMicro()
	s.dropReminders(s.def.Name)
	s.log(outage, monitor.Entry{Kind: monitor.Acknowledged, By: a.By, ByLink: a.ByLink})

	var asking []string
	for _, route := range s.Catalog.RoutesFor(s.def, monitor.OnAcknowledged) {
		if e := escalationOf(outage, route); e != nil {
			asking = append(asking, s.reachedBy(outage, route, e)...)
		} else if !route.Asks(monitor.OnDown) && route.Hours.Covers(s.Now) {
			asking = append(asking, s.Catalog.Resolve(route.Steps[0].To, s.Now)...)
		}
	}
	// PagerDuty has an escalation of its own, which must stop too.
	paging := slices.DeleteFunc(s.Catalog.Existing(outage.Told), func(name string) bool { return s.Catalog.Channels[name].PagerDuty == "" })
	channels := union(s.Catalog.Existing(asking), paging)
	if len(channels) == 0 {
		return
	}
	event := s.event(monitor.ServiceAcknowledged, outage, "", s.Now)
	event.By, event.ByLink = a.By, a.ByLink
	if len(asking) == 0 { // Other receivers would see a gap in the sequence, and PagerDuty has none.
		s.state.Sequence--
		event.Sequence--
	}
	s.dispatch(event, channels...)
}

// reachedBy are the channels that a route has told of an outage, in any round.
func (s *service) reachedBy(outage *monitor.Episode, route *monitor.Route, e *monitor.Escalation) []string {
	if e.Round == 0 {
		return e.Heard
	}
	others := without(outage.Told, s.Catalog.AnyOnCall(route.Targets()))
	return union(e.Heard, without(outage.Told, others))
}

// lapsesAt is zero for an acknowledgement that lasts until the incident ends.
func (s *service) lapsesAt(outage *monitor.Episode) time.Time {
	if !outage.Acknowledged() || s.def.Alert.AcknowledgeFor == 0 {
		return time.Time{}
	}
	return fromMicros(outage.AcknowledgedAt).Add(s.def.Alert.AcknowledgeFor.Std())
}

// lapse ends an acknowledgement that has had its time. The service's own channels are
// reminded, and the routes start again from their first steps.
func (s *service) lapse() {
	outage := s.standing()
	if !s.isDue(s.lapsesAt(outage)) {
		return
	}
	outage.AcknowledgedAt = 0
	s.log(outage, monitor.Entry{Kind: monitor.Lapsed})
	for i := range outage.Escalations {
		e := &outage.Escalations[i]
		s.startRound(e)
		if route := s.Catalog.Routes[e.Route]; route != nil {
			e.Began = route.Hours.Earliest(s.Now)
		}
	}
	if told := without(s.audience(), s.untold()); len(told) > 0 {
		outage.ToldAt = s.Now
		s.remindSome(told)
	}
}
