package alerting

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// changesAlerts reports whether an edit has any effect before the service's next result.
func changesAlerts(c monitor.Change[monitor.Service]) bool {
	return c.Before != nil && (startsOver(c) || c.Before.Paused != c.After.Paused || c.Before.Validity() != c.After.Validity() ||
		c.Before.Alert.RecoverFor != c.After.Alert.RecoverFor || !slices.Equal(c.Before.Alert.Channels, c.After.Alert.Channels) ||
		c.Before.Alert.AcknowledgeFor != c.After.Alert.AcknowledgeFor || c.Before.Group != c.After.Group || !maps.Equal(c.Before.Labels, c.After.Labels))
}

// startsOver is true of an edit after which the results so far say nothing.
func startsOver(c monitor.Change[monitor.Service]) bool {
	return c.Before.Meta.Archived != c.After.Meta.Archived || (c.Before.Heartbeat == nil) != (c.After.Heartbeat == nil) || monitor.TakesOver(c)
}

// followServices announces no bad news. A service that has some to tell is left Waiting.
func (d *decision) followServices(changes []monitor.Change[monitor.Service]) {
	for _, c := range changes {
		if !changesAlerts(c) {
			continue
		}
		switch s := d.service(c.Name); {
		case s == nil:
		case c.After.Meta.Archived:
			s.startOver("the service was removed from monitoring")
		case startsOver(c):
			s.startOver("the service now watches something else")
		case c.Before.Paused != c.After.Paused:
			s.forgetResults()
		default:
			s.changed = true // What is stored beside the state depends on the definition.
		}
	}
}

// followChannels touches every state, so that one with a channel to tell is left Waiting.
func (d *decision) followChannels(renames map[string]string) {
	rename := func(episode *monitor.Episode) {
		if episode == nil {
			return
		}
		lists := []*[]string{&episode.Told, &episode.Owed}
		for i := range episode.Escalations {
			lists = append(lists, &episode.Escalations[i].Heard, &episode.Escalations[i].Awaited)
		}
		for _, list := range lists {
			for i, name := range *list {
				(*list)[i] = cmp.Or(renames[name], name)
			}
			*list = union(*list)
		}
	}
	for name := range d.States {
		if s := d.service(name); s != nil {
			rename(s.state.Outage)
			rename(s.state.Degradation)
			rename(s.state.Maintenance)
		}
	}
	for _, notice := range d.Notices.Standing {
		rename(&notice.Episode)
	}
}

func (s *service) startOver(reason string) {
	if outage := s.state.Outage; outage != nil {
		s.endOutage(later(s.Now, outage.Since), s.Now, reason)
	}
	if s.state.Degradation != nil {
		s.endDegradation(s.Now, s.Now, reason)
	}
	s.endMaintenance()
	*s.state = monitor.State{Service: s.def.Name, Status: monitor.Unknown, Sequence: s.state.Sequence, RecoveredAt: s.state.RecoveredAt}
}

// forgetResults makes the status unknown, as it is across a pause. An incident stays
// open until the service is seen to be up.
func (s *service) forgetResults() {
	st := s.state
	if status, since := st.Current(s.def, s.Now); status != monitor.Unknown {
		st.Since = s.Now
	} else {
		st.Since = since
	}
	st.Status, st.Reason, st.Duration, st.WatchedSince = monitor.Unknown, "", monitor.NoDuration, time.Time{}
	for i, l := range st.Locations {
		st.Locations[i] = monitor.LocationState{
			Location: l.Location, Status: monitor.Unknown, CheckedAt: l.CheckedAt, Order: l.Order, Slot: l.Slot,
			Failing: l.Failing && st.Outage != nil,
		}
	}
	s.dropReminders(s.def.Name)
}
