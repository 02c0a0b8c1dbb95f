package alerting

import (
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// openIncident starts an outage if the result completes one. None starts during
// maintenance: a service that is still down afterwards opens one then.
func (s *service) openIncident(r *monitor.Result) {
	if r.Status != monitor.Down || r.Detail.Maintenance || !s.isFailing(r.CheckedAt, r.Location) {
		return
	}
	if r.CheckedAt.Before(s.state.RecoveredAt) && !s.state.RecoveredAt.After(s.Now) {
		return // It has come late, and is from before the last incident ended.
	}
	since := later(failingSince(s.state.From(r.Location)), s.state.RecoveredAt)
	if len(s.def.CheckedFrom()) > 1 { // One location may have failed long before the others.
		since = later(since, s.state.Since)
	}
	if since.After(s.state.CheckedAt) { // The clock has stepped back.
		since = s.state.CheckedAt
	}
	id := -int64(len(s.out.Opened) + 1)
	s.out.Opened = append(s.out.Opened, &monitor.Incident{ID: id, Service: s.def.Name, StartedAt: since, Reason: r.Reason, Evidence: r.Evidence()})
	s.state.Outage = &monitor.Episode{Incident: id, Since: since}
}

func (s *service) isFailing(at time.Time, from string) bool {
	return s.state.Status == monitor.Down &&
		s.poll(at, from).agrees(s.def, func(l *monitor.LocationState) bool { return l.Failing && l.Status == monitor.Down })
}

// failingSince is the first of the failures that count.
func failingSince(l *monitor.LocationState) time.Time {
	first := l.StreakAt
	for _, f := range l.Failures {
		if f.At != 0 {
			first = min(first, f.At)
		}
	}
	return fromMicros(first)
}

// closeIncident ends the outage if a location that sees the service up completes its
// recovery. Silence from the others alone is none, and nor is a late result from
// before the outage.
func (s *service) closeIncident(from *monitor.LocationState, at time.Time) {
	outage := s.state.Outage
	if from.Failing || at.Before(s.state.CheckedAt) && at.Before(outage.Since) {
		return
	}
	if s.poll(at, from.Location).agrees(s.def, func(l *monitor.LocationState) bool { return l.Failing }) {
		return
	}
	ended := fromMicros(from.StreakAt)
	if ended.Before(outage.Since) {
		ended = later(at, outage.Since)
	}
	s.endOutage(ended, at, "")
}

// endOutage closes the incident. A reason says why it is no longer watched.
func (s *service) endOutage(ended, at time.Time, reason string) {
	outage := s.state.Outage
	incident := &monitor.Incident{ID: outage.Incident, Service: s.def.Name}
	if outage.Incident < 0 {
		incident = s.out.Opened[-outage.Incident-1]
	} else {
		s.out.Closed = append(s.out.Closed, incident)
	}
	incident.EndedAt, incident.Unwatched = ended, reason != ""
	s.state.Outage, s.state.RecoveredAt = nil, ended
	if outage.Announced() {
		s.dropReminders(s.def.Name)
		s.announceEnd(outage, ended, at, reason)
	}
}

// review acts on the passing of time, for a service that has no new result.
func (s *service) review() {
	s.followMaintenance()
	if !s.isWatched() {
		return
	}
	if from := s.state.From(monitor.Local); s.awaitsRecovery() {
		applyThresholds(s.def, from, s.Now)
		s.closeIncident(from, s.Now)
	}
	if status, _ := s.state.Current(s.def, s.Now); status == monitor.Unknown {
		return
	}
	if s.awaitsIncident() && !s.Catalog.Calendar().Covers(s.def, s.Now) {
		s.out.CheckNow = append(s.out.CheckNow, s.def.Name)
	}
	s.tell(s.Now, false)
	s.escalate()
}

// awaitsRecovery is true of a job that has reported a success, while recover-for
// runs. Its next result may be a day away.
func (s *service) awaitsRecovery() bool {
	return s.def.Heartbeat != nil && s.state.Outage != nil && s.def.Alert.RecoverFor > 0 && s.state.Status.IsUp()
}

// awaitsIncident is true of a service that failed during maintenance, which one more
// failed check of ours would declare down.
func (s *service) awaitsIncident() bool {
	from := s.state.From(monitor.Local)
	return s.state.Outage == nil && s.def.Heartbeat == nil && from != nil && from.Status == monitor.Down &&
		s.isFailing(s.state.CheckedAt, monitor.Local)
}

// planReview notes whether, and from when, the state is to be reviewed without a result.
func (s *service) planReview() {
	due := s.maintenanceDueAt()
	switch {
	case !s.isWatched():
	case s.awaitsRecovery() || s.awaitsIncident() || s.isUnannounced() || len(s.untold()) > 0:
		due = s.Now
	default:
		due = earlier(earlier(due, s.escalatesAt()), s.handsOverAt())
	}
	s.state.Waiting, s.state.ReviewAt = !due.IsZero(), time.Time{}
	if due.After(s.Now) {
		s.state.ReviewAt = fromMicros(due.UnixMicro())
	}
}

// AwaitsResult reports whether a failure that a job reported must be restated, because
// only a result sends a reminder, or opens the incident that maintenance kept closed.
// Restating it any sooner would count one failed run as several.
func AwaitsResult(def *monitor.Service, state *monitor.State, now time.Time) bool {
	if state.Outage != nil {
		return remindsAt(def, state, now)
	}
	return len(state.Locations) > 0 && state.Locations[0].Failing
}
