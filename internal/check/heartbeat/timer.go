package heartbeat

import (
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// scheduleOf spells what a service's timer depends on. It is empty for a service
// that is not being watched.
func scheduleOf(svc *monitor.Service) string {
	if svc == nil || svc.Heartbeat == nil || svc.Paused || svc.Meta.Archived {
		return ""
	}
	h := svc.Heartbeat
	schedule := fmt.Sprint(h.Every, "|", h.Cron, "|", h.Timezone, "|", h.Grace)
	if h.MaxRuntime != 0 {
		schedule += "|" + h.MaxRuntime.String()
	}
	return schedule
}

// restart returns t with the silence counted from at.
func restart(t store.Timer, svc *monitor.Service, at time.Time) store.Timer {
	t = store.Timer{Service: t.Service, Version: t.Version, Schedule: scheduleOf(svc), From: at, Firing: t.Firing, NewOutput: t.NewOutput}
	if t.Schedule != "" {
		t.LookAt = expect(t, svc.Heartbeat).deadline
	}
	return t
}

// expectation is when the next ping should come. It is all zero if none need.
type expectation struct {
	// earliest is when it may first be expected, and so when listening matters.
	earliest, due, deadline time.Time
	// complaint is the reason if it does not come.
	complaint string
}

func expect(t store.Timer, h *monitor.Heartbeat) (e expectation) {
	if due, ok := h.Due(t.From); ok {
		// A job that runs "every 24h" rarely keeps to the minute, in either direction.
		leeway := min(max(h.Allowance(), h.Every.Std()/10), h.Every.Std()/2)
		e = expectation{due.Add(-leeway), due, due.Add(h.Allowance()), "no ping: one was due at " + stamp(due)}
	} else if h.Cron != "" { // It was stored under looser rules, and must not go unwatched.
		e = expectation{t.From, t.From, t.From.Add(h.Allowance()), "the job's cron expression is not valid: correct it"}
	}
	if len(t.Runs) == 0 || runLimit(h) == 0 {
		return e
	}
	began := t.Runs[0].Start()
	// The start was heard, so no break can have ended in the moments after it.
	run := expectation{began.Add(store.ListeningBreak), began, began.Add(runLimit(h)), "the job started at " + stamp(began) + " and has not finished"}
	// With max-runtime, grace is for the start alone.
	if h.MaxRuntime == 0 {
		run.deadline = earlier(e.deadline, run.deadline)
	}
	return run
}

// moment is what a verdict depends on, beside the timer.
type moment struct {
	now time.Time
	// listening is since when a ping would have reached us.
	listening time.Time
	// steady is how long this instance has run without a hitch.
	steady   time.Duration
	state    *monitor.State
	calendar *monitor.Calendar
}

// longestSettling bounds the wait after a hitch too short to count as a break in
// listening. A frequent job has had another turn by then.
const longestSettling = time.Minute

// judge returns the next state of a timer that is due, and the result that goes
// with it, if there is one.
func judge(t store.Timer, svc *monitor.Service, m moment) (store.Timer, []monitor.Result) {
	if t.Schedule != scheduleOf(svc) || t.Schedule == "" || t.From.After(svc.Heartbeat.CountsFrom(m.now)) && !t.Late {
		return restart(t, svc, m.now), nil
	}
	if t.Excuse == awaitsWindow {
		return awaitWindow(t, svc, m), nil
	}
	result := func(status monitor.Status, reason string) []monitor.Result {
		return []monitor.Result{{Service: svc.Name, Status: status, Reason: reason, CheckedAt: m.now, Duration: monitor.NoDuration}}
	}
	e, again := expect(t, svc.Heartbeat), m.now.Add(repeatEvery(svc))
	settling := min(e.deadline.Sub(t.From), longestSettling) - m.steady
	switch {
	case t.Late:
	case e.deadline.IsZero() || m.now.Before(e.deadline):
		t.LookAt = e.deadline
		if m.state == nil || m.state.Status != monitor.Down {
			return t, nil
		}
		t.LookAt = earlier(e.deadline, again)
		if t.Excuse == hasTurn && m.state.Outage == nil || !alerting.AwaitsResult(svc, m.state, m.now) {
			return t, nil
		}
		return t, result(monitor.Down, m.state.Reason)
	case m.listening.After(e.earliest):
		return restart(t, svc, m.listening), result(monitor.Unknown, "tocsin could not be reached when the ping was due")
	case settling > 0:
		t.LookAt = m.now.Add(settling)
		return t, nil
	default:
		if excused, ok := excuseSilence(t, svc, e, m); ok {
			return excused, nil
		}
	}
	t.Late, t.LookAt = true, again
	return t, result(monitor.Down, e.complaint)
}

// repeatEvery is how often a job that is down is looked at again.
func repeatEvery(svc *monitor.Service) time.Duration {
	if every := svc.Heartbeat.Every.Std(); every > 0 {
		return min(every, svc.Every())
	}
	return svc.Every()
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
