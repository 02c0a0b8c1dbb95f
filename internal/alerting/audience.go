package alerting

import (
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// hasChannel reports whether the service's news would go to some channel that exists.
func hasChannel(catalog *monitor.Catalog, def *monitor.Service) bool {
	exists := func(name string) bool { return catalog.Channels[name] != nil }
	named := def.Alert.Channels
	return slices.ContainsFunc(named, exists) || len(named) > 0 && slices.ContainsFunc(catalog.Notices, exists)
}

// audience are the channels that get the service's bad news now.
func (s *service) audience() []string { return s.reachable(s.def.Alert.Channels) }

// reachable replaces each channel that is gone with its stand-ins. One that has none
// stays, so that its deliveries are parked where people see them.
func (s *service) reachable(channels []string) []string {
	var reached []string
	for _, name := range channels {
		if s.Catalog.Channels[name] != nil {
			reached = append(reached, name)
		} else if standIns := s.standIns(name); len(standIns) > 0 {
			reached = append(reached, standIns...)
		} else {
			reached = append(reached, name)
		}
	}
	return union(reached)
}

// standIns take over from a channel that is gone: the service's present channels, and
// those of the notices unless the service has been given another in its place.
func (s *service) standIns(gone string) []string {
	present := s.Catalog.Existing(s.def.Alert.Channels)
	if len(present) > 0 && !slices.Contains(s.def.Alert.Channels, gone) {
		return present
	}
	return union(present, s.Catalog.Existing(s.Catalog.Notices))
}

// announced is the episode that the channels last heard of, or nil if that has ended.
func (s *service) announced() *monitor.Episode {
	if s.state.Outage.Announced() {
		return s.state.Outage
	}
	return s.state.Degradation
}

// untold are the channels that were attached after the announcement, while it still holds.
func (s *service) untold() []string {
	switch episode := s.announced(); {
	case episode == nil:
		return nil
	case episode == s.state.Outage && s.state.Status == monitor.Down, s.state.Outage == nil && s.state.Status == monitor.Degraded:
		return without(s.audience(), episode.Told)
	default:
		return nil
	}
}

func (s *service) repeatAnnouncement(channels []string) {
	episode := s.announced()
	episode.Told = union(episode.Told, channels)
	s.dispatch(s.announcement(), channels...)
}

// announcement is the event of the announced episode. A state that was stored at schema
// version 6 has none, and gets one that says the same.
func (s *service) announcement() monitor.Event {
	episode := s.announced()
	if episode.Announcement == nil {
		kind := monitor.ServiceDegraded
		if episode == s.state.Outage {
			kind = monitor.ServiceDown
		}
		episode.Announcement = new(s.event(kind, episode, s.state.Reason, episode.ToldAt))
	}
	return *episode.Announcement
}
