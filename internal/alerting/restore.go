package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// followRestore has each service say again how it is, once it has been checked. The last
// that its channels heard may be from after the backup, and may be a down or an up.
func (d *decision) followRestore(names []string) {
	for _, name := range names {
		if s := d.service(name); s != nil {
			s.forgetResults()
			s.state.Restored, s.state.Degradation = true, nil
			s.oweRoutesTheEnd()
		}
	}
}

// everyStep are the channels of all the steps that could have told of the service's bad news.
func (s *service) everyStep() (channels []string) {
	for _, route := range slices.Concat(s.Catalog.RoutesFor(s.def, monitor.OnDown), s.Catalog.RoutesFor(s.def, monitor.OnDegraded)) {
		channels = append(channels, s.Catalog.Reachable(route.Targets(), s.Now)...)
	}
	return channels
}

// oweRoutesTheEnd is for the steps that were taken after the backup, and may not be again.
func (s *service) oweRoutesTheEnd() {
	if outage := s.state.Outage; outage != nil {
		outage.Owed = union(outage.Owed, s.everyStep())
	}
}

// restate follows a result. The next down or up clears Restored.
func (s *service) restate(from *monitor.LocationState, at time.Time) {
	if !s.state.Restored {
		return
	}
	_, successes := s.def.Thresholds()
	switch outage := s.state.Outage; {
	case outage != nil:
		outage.Degraded = true // So its end also ends a degradation that nobody remembers.
		s.oweRoutesTheEnd()
		if s.state.Status == monitor.Down {
			outage.ToldAt, outage.Announcement = time.Time{}, nil
		}
	case s.state.Status.IsUp() && !from.Down && from.Streak >= successes:
		event := s.event(monitor.ServiceUp, &monitor.Episode{}, "", at)
		event.Restored, s.state.Degradation = true, nil
		s.publish(event, union(s.audience(), s.everyStep()))
	}
}
