package alerting

import (
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// A certificate's end is warned of when its check first degrades, and again with
// this much time left.
var certificateWarnings = []time.Duration{7 * monitor.Day, monitor.Day}

// tell sends the bad news that is due, unless something holds it back. Reminders and
// degradations go only with a check, and so does news that was held.
func (s *service) tell(at time.Time, checked bool) {
	news, untold := s.due(at, checked), s.untold()
	if news == "" && len(untold) == 0 {
		return
	}
	hold, outage := s.hold(at), s.state.Outage
	if news == monitor.ServiceDown && s.def.Heartbeat == nil {
		outage.Recheck = hold.lasts || outage.Recheck && !checked
	}
	s.out.CheckNow = append(s.out.CheckNow, hold.awaits...)
	switch {
	case hold.lasts || len(hold.awaits) > 0:
		return
	case news == monitor.ServiceDown && outage.Recheck:
		s.out.CheckNow = append(s.out.CheckNow, s.def.Name)
		return
	}
	if len(untold) > 0 && (news == "" || news == monitor.ServiceReminder) {
		s.repeatAnnouncement(untold)
	}
	switch news {
	case monitor.ServiceDown:
		s.announceOutage(at, hold.unheard)
	case monitor.ServiceDegraded:
		s.announceDegradation(at)
	case monitor.ServiceReminder:
		s.remind(at)
	}
}

func (s *service) due(at time.Time, checked bool) monitor.EventType {
	switch {
	case s.isUnannounced():
		return monitor.ServiceDown
	case !checked:
		return ""
	case s.state.Outage == nil && s.degradationIsNews(at):
		return monitor.ServiceDegraded
	case remindsAt(s.def, s.state, at) && !s.state.Outage.Acknowledged():
		return monitor.ServiceReminder
	default:
		return ""
	}
}

func (s *service) isUnannounced() bool {
	return s.state.Outage != nil && !s.state.Outage.Announced() && s.state.Status == monitor.Down
}

func (s *service) degradationIsNews(at time.Time) bool {
	if s.state.Status != monitor.Degraded {
		return false
	}
	checks, _ := s.def.Thresholds()
	warning := s.certificateWarning(at)
	if warning > 0 && s.def.Every() >= time.Hour { // Waiting for more checks would use up the days that are left.
		checks = 1
	}
	if !s.isSteady(monitor.Degraded, checks) {
		return false
	}
	if known := s.state.Degradation; known != nil {
		return warning > known.CertificateWarning
	}
	return s.def.Alert.Degraded || warning > 0 || len(s.Catalog.RoutesFor(s.def, monitor.OnDegraded)) > 0
}

// certificateWarning numbers the warning that is due at a time, and is 0 for none.
func (s *service) certificateWarning(at time.Time) (warning int) {
	for _, l := range s.state.Locations {
		if l.CertificateEnds == 0 || at.Sub(fromMicros(l.CheckedAt)) > s.def.Validity() {
			continue
		}
		due := 1
		for _, left := range certificateWarnings {
			if fromMicros(l.CertificateEnds).Sub(at) <= left {
				due++
			}
		}
		warning = max(warning, due)
	}
	return warning
}

func (s *service) isSteady(status monitor.Status, checks int) bool {
	return s.state.Status == status &&
		slices.ContainsFunc(s.state.Locations, func(l monitor.LocationState) bool { return l.Status == status && l.Run >= checks })
}

func (s *service) announceOutage(at time.Time, unheardParents []string) {
	outage, reason := s.state.Outage, s.state.Reason
	if degradation := s.state.Degradation; degradation != nil {
		// The outage takes the degradation over, so that one service.up ends both.
		outage.Told, outage.Degraded, s.state.Degradation = degradation.Told, true, nil
		outage.Owed, outage.Escalations = degradation.Owed, degradation.Escalations
	}
	if len(unheardParents) > 0 {
		reason += " (it depends on " + strings.Join(unheardParents, " and ") + ", down too)"
	}
	s.announce(outage, s.event(monitor.ServiceDown, outage, reason, at))
}

func (s *service) announceDegradation(at time.Time) {
	if s.state.Degradation == nil {
		s.state.Degradation = &monitor.Episode{Since: s.state.Since}
	}
	degradation := s.state.Degradation
	degradation.CertificateWarning = s.certificateWarning(at)
	degradation.RoutesOnly = !s.def.Alert.Degraded && degradation.CertificateWarning == 0
	s.announce(degradation, s.event(monitor.ServiceDegraded, degradation, s.state.Reason, at))
}

func (s *service) announce(episode *monitor.Episode, event monitor.Event) {
	own := s.audienceOf(episode)
	if len(episode.Escalations)+len(s.Catalog.Routes) > 0 { // The routes start again, with their own hours and steps.
		routed := without(episode.Told, own)
		episode.Told, episode.Owed, episode.Escalations = without(episode.Told, routed), union(episode.Owed, routed), nil
	}
	// Those who heard of it while it was less bad are owed its end, so they get this too.
	channels := union(own, s.Catalog.Existing(episode.Told))
	episode.Announcement, episode.ToldAt, episode.Told = &event, event.At, union(episode.Told, channels)
	s.publish(event, channels)
}

func (s *service) clearDegradation(at time.Time) {
	_, successes := s.def.Thresholds()
	if s.state.Degradation != nil && s.state.Outage == nil && s.isSteady(monitor.Up, successes) {
		s.endDegradation(s.state.Since, at, "")
	}
}

func (s *service) endDegradation(ended, at time.Time, reason string) {
	degradation := s.state.Degradation
	s.state.Degradation = nil
	s.announceEnd(degradation, later(ended, degradation.Since), at, reason)
}

// announceEnd tells the channels that heard of an episode, even if the service has
// since been given others. Nothing holds back good news.
func (s *service) announceEnd(episode *monitor.Episode, ended, at time.Time, reason string) {
	event := s.event(monitor.ServiceUp, episode, reason, at)
	event.Until, event.EndsDegradation, event.Interrupted = ended, episode.Degraded, episode.Interrupted
	s.publish(event, s.reachable(union(episode.Told, episode.Owed)))
}

// event makes the service's next event.
func (s *service) event(kind monitor.EventType, episode *monitor.Episode, reason string, at time.Time) monitor.Event {
	s.state.Sequence++
	s.state.Restored = s.state.Restored && kind != monitor.ServiceDown && kind != monitor.ServiceUp
	labels := s.def.Labels
	if episode.Announcement != nil {
		labels = episode.Announcement.Labels
	} else if degradation := s.state.Degradation; degradation != nil { // An outage's end also ends that one's alert.
		episode.AnnouncedAs = degradation.AnnouncedAs
	}
	return monitor.Event{
		ID: s.NewEventID(), Type: kind, At: at, Service: s.def.Name, Title: s.def.Title, Group: s.def.Group, Labels: labels, Runbook: s.def.Runbook,
		Sequence: s.state.Sequence, Incident: episode.Incident, Reason: reason, Since: episode.Since, AnnouncedAs: episode.AnnouncedAs,
	}
}

// publish sends a service's new event, which the broker gets too.
func (d *decision) publish(event monitor.Event, channels []string) {
	if d.Catalog.Publish {
		channels = append(slices.Clip(channels), monitor.BrokerChannel)
	}
	d.dispatch(event, channels...)
}

func (d *decision) dispatch(event monitor.Event, channels ...string) {
	d.out.Dispatches = append(d.out.Dispatches, monitor.Dispatch{Event: event, Channels: channels})
}
