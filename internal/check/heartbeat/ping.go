package heartbeat

import (
	"cmp"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
)

// maxMessage bounds what a job says about its failure, in bytes.
const maxMessage = 1000

// ping is what a job reports, by whichever route.
type ping struct {
	// status is empty for the start of a run.
	status  monitor.Status
	message string
	// duration is monitor.NoDuration unless the job timed itself.
	duration time.Duration
}

// apply returns the timer after a ping, and the result that the ping is, unless it is a start.
func (p ping) apply(t store.Timer, svc *monitor.Service, now time.Time) (store.Timer, []monitor.Result) {
	t.Service = svc.Name
	if t.Schedule != scheduleOf(svc) {
		t = restart(t, svc, now)
	}
	if p.status == "" {
		return start(t, svc, now), nil
	}
	result := monitor.Result{Service: svc.Name, Status: p.status, CheckedAt: now, Duration: p.duration}
	if p.duration == monitor.NoDuration && !t.StartedAt.IsZero() && now.Sub(t.StartedAt) <= longestRun {
		result.Duration = max(0, now.Sub(t.StartedAt))
	}
	if p.status == monitor.Down {
		// A script that traces its commands prints its own URL.
		message := secret.HiderOf(svc).Hide(strings.TrimSpace(p.message), maxMessage)
		result.Reason = cmp.Or(probe.PrintableLines(message, maxMessage), "the job reported a failure")
	}
	return finish(t, svc, p.status, now), []monitor.Result{result}
}

// longestRun keeps a duration within what history can hold.
const longestRun = 24 * monitor.Day
