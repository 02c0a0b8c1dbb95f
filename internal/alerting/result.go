package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

func (d *decision) applyResult(r monitor.Result) {
	s := d.service(r.Service)
	if s == nil {
		d.out.History = append(d.out.History, r)
		return
	}
	from := s.state.From(r.Location)
	if from != nil && !r.Opening && !r.Slot.IsZero() && from.Slot == r.Slot.UnixMicro() {
		return
	}
	r.Detail.Maintenance = d.Catalog.Calendar().Covers(s.def, r.CheckedAt)
	r.Detail.Stray = !s.expects(&r)
	d.out.History = append(d.out.History, r)
	if r.Detail.Stray || from != nil && !r.Order.Follows(from.Order) {
		return
	}

	wasTroubled := s.state.Status != monitor.Up || s.state.Outage != nil
	s.observe(&r)
	if s.state.Outage == nil {
		s.openIncident(&r)
	} else if r.Status.IsUp() {
		s.closeIncident(s.state.From(r.Location), r.CheckedAt)
	}
	if wasTroubled || s.state.Status != monitor.Up {
		clear(d.accounted)
	}
	s.restate(s.state.From(r.Location), r.CheckedAt)
	s.clearDegradation(r.CheckedAt)
	s.tell(r.CheckedAt, true)
	s.escalate()
}

// expects is false for a check that was in flight while its service was edited.
func (s *service) expects(r *monitor.Result) bool {
	if s.def.Heartbeat != nil {
		return s.isWatched() && r.Order == monitor.Order{}
	}
	return s.def.IsProbedFrom(r.Location)
}

func (s *service) isWatched() bool { return !s.def.Paused && !s.def.Meta.Archived }

// observe folds a result into its location's state, and that into the service's.
func (s *service) observe(r *monitor.Result) {
	st, listed := s.state, s.def.CheckedFrom()
	st.Locations = slices.DeleteFunc(st.Locations, func(l monitor.LocationState) bool { return !slices.Contains(listed, l.Location) })
	if st.From(r.Location) == nil {
		st.Locations = append(st.Locations, monitor.LocationState{Location: r.Location})
	}
	from := st.From(r.Location)

	// A result that comes late tells of the past, and does not turn the service's time
	// back. Only a clock that has stepped back does.
	at := r.CheckedAt
	if at.UnixMicro() >= from.CheckedAt {
		at = later(at, st.CheckedAt)
	} else if st.RecoveredAt.After(at) {
		st.RecoveredAt = at
	}
	if len(listed) > 1 && (st.WatchedSince.IsZero() || at.Sub(st.CheckedAt) > s.def.Validity() || st.WatchedSince.After(at)) {
		st.WatchedSince = at
	}
	count(s.def, from, r)

	before, _ := st.Current(s.def, at)
	st.Status, st.CheckedAt, st.Duration = s.poll(at, r.Location).verdict(s.def), at, r.Duration
	if st.Outage != nil && (before == monitor.Unknown || r.Detail.Maintenance || before.IsUp() && st.Status == monitor.Down) {
		st.Outage.Interrupted = true
	}
	if st.Status != before || st.Since.IsZero() || st.Since.After(at) {
		st.Since = at
	}
	if s.def.Heartbeat != nil && r.Status.IsUp() {
		st.SucceededAt = r.CheckedAt
	}
	if st.Status == monitor.Up {
		st.Reason = ""
	} else if r.Status != monitor.Up {
		st.Reason = r.Reason
	}
	s.changed = true
}

// count adds a result to the runs of one location.
func count(def *monitor.Service, l *monitor.LocationState, r *monitor.Result) {
	at := r.CheckedAt.UnixMicro()
	if r.CheckedAt.Sub(fromMicros(l.CheckedAt)) > def.Validity() || l.Status == monitor.Unknown && l.Run > 2 {
		// Failures on both sides of a gap add up, but nobody saw the time between them.
		if l.Down {
			l.StreakAt = at
		}
		for i := range l.Failures {
			l.Failures[i].At = 0
		}
	}
	if r.Order != (monitor.Order{}) {
		l.Order = r.Order
	}
	if !r.Slot.IsZero() {
		l.Slot = r.Slot.UnixMicro()
	}
	if r.Status != l.Status {
		l.Run = 0
	}
	l.Status, l.CheckedAt, l.Run, l.CertificateEnds = r.Status, at, l.Run+1, 0
	if !r.CertificateEnds.IsZero() {
		l.CertificateEnds = r.CertificateEnds.UnixMicro()
	}
	if r.Status == monitor.Unknown {
		return
	}
	if down := r.Status == monitor.Down; down != l.Down || l.Streak == 0 || l.StreakAt > at {
		if down != l.Down {
			l.Streak = 0
		}
		l.Down, l.StreakAt = down, at
	}
	l.Streak++
	rememberFailures(def, l)
	applyThresholds(def, l, r.CheckedAt)
}

// rememberFailures keeps as many of the failures within out-of as the threshold needs.
func rememberFailures(def *monitor.Service, l *monitor.LocationState) {
	if def.Alert.OutOf == 0 {
		l.Failures = nil
		return
	}
	for i := range l.Failures {
		l.Failures[i].Age++
	}
	l.Failures = slices.DeleteFunc(l.Failures, func(f monitor.Failure) bool { return f.Age >= def.Alert.OutOf })
	if l.Down {
		l.Failures = append(l.Failures, monitor.Failure{At: l.CheckedAt})
	}
	needed, _ := def.Thresholds()
	l.Failures = l.Failures[max(0, len(l.Failures)-needed):]
}

// applyThresholds decides whether a location is failing at a time.
func applyThresholds(def *monitor.Service, l *monitor.LocationState, at time.Time) {
	failures, successes := def.Thresholds()
	switch {
	case l.Down && l.Streak >= failures, len(l.Failures) >= failures:
		l.Failing = true
	case !l.Down && l.Streak >= successes && at.Sub(fromMicros(l.StreakAt)) >= def.Alert.RecoverFor.Std():
		l.Failing = false
	}
}
