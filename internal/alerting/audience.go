package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// hasChannel reports whether the service names some channel that exists, or has a stand-in.
func hasChannel(catalog *monitor.Catalog, def *monitor.Service) bool {
	named := def.Alert.Channels
	return slices.ContainsFunc(named, catalog.IsTarget) || len(named) > 0 && slices.ContainsFunc(catalog.Notices, catalog.IsTarget)
}

// isAudible reports whether somebody would hear of the service's outage now.
func (d *decision) isAudible(def *monitor.Service) bool {
	return hasChannel(d.Catalog, def) || slices.ContainsFunc(d.Catalog.RoutesFor(def, monitor.OnDown), func(route *monitor.Route) bool {
		return route.Hours.Covers(d.Now) && len(d.Catalog.Reachable(route.Steps[0].To, d.Now)) > 0
	})
}

// audience are the service's own channels, as they get its bad news now.
func (s *service) audience() []string {
	return s.reachable(s.Catalog.Resolve(s.def.Alert.Channels, s.Now))
}

// audienceOf is audience, unless the episode is for routes alone.
func (s *service) audienceOf(episode *monitor.Episode) []string {
	if episode.RoutesOnly && !s.def.Alert.Degraded {
		return nil
	}
	return s.audience()
}

// noticeChannels are those that hear of tocsin's own problems now.
func (d *decision) noticeChannels() []string { return d.Catalog.Reachable(d.Catalog.Notices, d.Now) }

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
	named := s.Catalog.Resolve(s.def.Alert.Channels, s.Now)
	present := s.Catalog.Existing(named)
	if len(present) > 0 && !slices.Contains(named, gone) {
		return present
	}
	return union(present, s.noticeChannels())
}

// announced is the episode that the channels last heard of, or nil if that has ended.
func (s *service) announced() *monitor.Episode {
	if s.state.Outage.Announced() {
		return s.state.Outage
	}
	return s.state.Degradation
}

// standing is the announced episode while the last check still bears it out, and otherwise nil.
func (s *service) standing() *monitor.Episode {
	episode := s.announced()
	if episode == s.state.Outage && s.state.Status == monitor.Down || s.state.Outage == nil && s.state.Status == monitor.Degraded {
		return episode
	}
	return nil
}

// untold are the channels that were attached after the announcement, while it still holds.
// So is whoever has come on call since, unless the outage has been taken on.
func (s *service) untold() []string {
	episode := s.standing()
	if episode == nil {
		return nil
	}
	if episode.Acknowledged() {
		named := slices.DeleteFunc(slices.Clone(s.def.Alert.Channels), func(name string) bool { return s.Catalog.Rotations[name] != nil })
		return without(s.reachable(named), episode.Told)
	}
	return without(s.audienceOf(episode), episode.Told)
}

// handsOverAt is when a rotation among the service's own channels may next leave someone
// untold, and zero for never. A job's next result may be a day away.
func (s *service) handsOverAt() (at time.Time) {
	if episode := s.standing(); episode == nil || episode.Acknowledged() {
		return at
	}
	for _, name := range s.def.Alert.Channels {
		if rotation := s.Catalog.Rotations[name]; rotation != nil {
			at = earlier(at, s.Catalog.OnCall(rotation, s.Now).Until)
		}
	}
	return at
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
