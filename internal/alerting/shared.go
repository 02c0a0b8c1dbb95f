package alerting

import (
	"cmp"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// A channel with group-by has one alert for all outages that share a group or a label's
// value. No state's lock covers a group, so the store calls Share after Decide, under a
// lock that all shared alerts have in common.

// Sharer is a service's part in a shared alert.
type Sharer struct {
	Line
	Alert monitor.SharedAlert
	// EndedBy is the sequence of the event that ended its outage, and 0 until then.
	EndedBy int64
	// Undelivered is set while its channel is yet to get some event of the service.
	Undelivered bool
}

// SharingChannels lists the channels for which Share may change some dispatch: those that
// could have shared alerts, and those of them that open new ones.
func (e *Effects) SharingChannels(catalog *monitor.Catalog) (could []string, opens bool) {
	for _, d := range e.Dispatches {
		for _, name := range d.Channels {
			if c := catalog.Channels[name]; c != nil && c.PagerDuty != "" && !slices.Contains(could, name) {
				could, opens = append(could, name), opens || c.GroupBy != ""
			}
		}
	}
	return could, opens
}

// Share gives the dispatches their shared alerts. It takes all sharers of the channels, and
// returns those that are new or changed, and the ids of the alerts that are over.
func (e *Effects) Share(catalog *monitor.Catalog, channels []string, sharers []Sharer) (changed []Sharer, over []string) {
	s := sharing{catalog: catalog, sharers: map[Line]*Sharer{}, down: map[string]int{}, open: map[Line]monitor.SharedAlert{}, changed: map[Line]bool{}}
	for _, sharer := range sharers {
		s.add(sharer)
	}
	for _, d := range e.Dispatches {
		s.out = append(s.out, monitor.Dispatch{Event: d.Event, Channels: without(d.Channels, channels)})
		for _, channel := range d.Channels {
			if slices.Contains(channels, channel) {
				s.send(d.Event, channel)
			}
		}
	}
	e.Dispatches = s.out
	for line := range s.changed {
		if sharer := s.sharers[line]; sharer != nil {
			changed = append(changed, *sharer)
		}
	}
	return changed, s.over
}

type sharing struct {
	catalog *monitor.Catalog
	sharers map[Line]*Sharer
	// open has the alert of each name on each channel, and down counts the outages of each alert by id.
	open    map[Line]monitor.SharedAlert
	down    map[string]int
	changed map[Line]bool
	over    []string
	out     []monitor.Dispatch
}

func (s *sharing) add(sharer Sharer) {
	s.sharers[sharer.Line], s.open[Line{sharer.Alert.Name, sharer.Channel}] = &sharer, sharer.Alert
	if sharer.EndedBy == 0 {
		s.down[sharer.Alert.ID]++
	}
}

func (s *sharing) send(event monitor.Event, channel string) {
	line := Line{event.Service, channel}
	own := s.sharers[line]
	switch {
	case event.Problem != "" || event.Incident == 0 && !event.Restored:
	case event.Shared.ID != "": // It is being sent again.
		event.Shared.Continues = s.down[event.Shared.ID] > 0
	case own != nil && own.EndedBy == 0:
		event.Shared = own.Alert
		if event.Ends() {
			event.Shared.Continues = s.leave(own, event)
		}
	case event.Type == monitor.ServiceDown:
		event.Shared = s.join(line, event)
	}
	s.out = append(s.out, monitor.Dispatch{Event: event, Channels: []string{channel}})
}

// join returns no alert for a service that has nothing to share.
func (s *sharing) join(line Line, event monitor.Event) monitor.SharedAlert {
	by := s.catalog.Channels[line.Channel].GroupBy
	name := event.Labels[by]
	if by == "group" {
		name = event.Group
	}
	if name == "" {
		return monitor.SharedAlert{}
	}
	alert := cmp.Or(s.open[Line{name, line.Channel}], monitor.SharedAlert{ID: event.ID + "-" + line.Channel, Name: name})
	s.add(Sharer{Line: line, Alert: alert, Undelivered: true})
	s.changed[line] = true
	return alert
}

// leave ends a service's part, and reports whether the alert goes on without it.
func (s *sharing) leave(own *Sharer, end monitor.Event) (continues bool) {
	own.EndedBy, s.changed[own.Line] = end.Sequence, true
	if s.down[own.Alert.ID]--; s.down[own.Alert.ID] > 0 {
		return true
	}
	s.over = append(s.over, own.Alert.ID)
	delete(s.open, Line{own.Alert.Name, own.Channel})
	for line, other := range s.sharers {
		if other.Alert.ID != own.Alert.ID {
			continue
		}
		delete(s.sharers, line)
		// Each service has a line of its own, so its outage could arrive after this end and open the alert again.
		if other != own && other.Undelivered {
			s.out = append(s.out, monitor.Dispatch{Channels: []string{line.Channel}, Event: monitor.Event{
				ID: end.ID + "_" + line.Subject, Type: monitor.ServiceUp, At: end.At, Service: line.Subject, Sequence: other.EndedBy, Shared: own.Alert,
			}})
		}
	}
	return false
}
