package heartbeat

import (
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// A job cannot be asked at the end of maintenance, as a probe is, so one that missed or
// failed a run in a window gets its next turn. It gets only one until it succeeds: a
// nightly job inside a nightly window would otherwise never be blamed.
const (
	// awaitsWindow is while the window lasts.
	awaitsWindow = "window"
	// hasTurn is from its end until the job reports, or is late.
	hasTurn = "turn"
	// turnUsed is after another failure.
	turnUsed = "used"
)

// excuseFailure returns t for a job that has just reported a failure, and had an excuse before that.
func excuseFailure(t store.Timer, before string, svc *monitor.Service, calendar *monitor.Calendar, now time.Time) store.Timer {
	end, inside := calendar.Until(svc, now)
	switch {
	case inside && svc.Heartbeat.IsScheduled() && (before == "" || before == awaitsWindow):
		t.Excuse, t.LookAt = awaitsWindow, earlier(t.LookAt, end)
	case before != "":
		t.Excuse = turnUsed
	}
	return t
}

// excuseSilence returns t for a job whose deadline has come, and reports whether a window excuses it.
func excuseSilence(t store.Timer, svc *monitor.Service, e expectation, m moment) (store.Timer, bool) {
	if t.Excuse != "" || !svc.Heartbeat.IsScheduled() {
		return t, false
	}
	if m.calendar.Covers(svc, m.now) {
		return awaitWindow(t, svc, m), true
	}
	if end, inside := m.calendar.Until(svc, e.due); inside {
		if end.Before(t.From) { // Other runs have reported since.
			end = t.From
		}
		return giveTurn(t, svc, end, m), true
	}
	return t, false
}

// awaitWindow looks again before the window's end too, since that may be brought forward.
func awaitWindow(t store.Timer, svc *monitor.Service, m moment) store.Timer {
	end, inside := m.calendar.Until(svc, m.now)
	if !inside {
		return giveTurn(t, svc, m.now, m)
	}
	t.Excuse, t.LookAt = awaitsWindow, earlier(end, m.now.Add(repeatEvery(svc)))
	return t
}

func giveTurn(t store.Timer, svc *monitor.Service, from time.Time, m moment) store.Timer {
	t = restart(t, svc, from)
	t.Excuse, t.LookAt = hasTurn, earlier(t.LookAt, m.now.Add(repeatEvery(svc)))
	return t
}
