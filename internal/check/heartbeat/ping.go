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
	signal monitor.Signal
	// run is the id that ties a start to its end. It may be empty.
	run string
	// message is the reason of a failure.
	message string
	// output is fit to store.
	output string
	// duration is monitor.NoDuration unless the job timed itself.
	duration time.Duration
	// webhook, unless nil, decides the signal and the message.
	webhook *webhook
}

// apply returns the timer after a ping, and the result that the ping is, if it is one.
func (p ping) apply(t store.Timer, svc *monitor.Service, calendar *monitor.Calendar, now time.Time) (store.Timer, []monitor.Result) {
	t.Service = svc.Name
	if t.Schedule != scheduleOf(svc) {
		t = restart(t, svc, now)
	}
	if p.output != "" {
		t.NewOutput = append(t.NewOutput, monitor.Output{At: now, Signal: p.signal, Run: p.run, Body: p.output})
	}
	if p.webhook != nil {
		t.Firing = p.webhook.apply(t.Firing, svc, now)
		p.signal, p.message = outcome(t.Firing)
	} else if p.signal == monitor.SignalSuccess {
		t.Firing = nil
	}
	switch p.signal {
	case monitor.SignalLog:
		return t, nil
	case monitor.SignalStart:
		return start(t, svc, p.run, now), nil
	}
	result := monitor.Result{Service: svc.Name, Status: monitor.Up, CheckedAt: now, Duration: p.duration}
	if began, ok := startOf(t.Runs, p.run); ok && p.duration == monitor.NoDuration && now.Sub(began) <= monitor.LongestRun {
		result.Duration = max(0, now.Sub(began))
	}
	next := finish(t, svc, p.run, now)
	if p.signal == monitor.SignalFailure {
		// A script that traces its commands prints its own URL.
		message := secret.HiderOf(svc).Hide(strings.TrimSpace(p.message), maxMessage)
		result.Status, result.Reason = monitor.Down, cmp.Or(probe.PrintableLines(message, maxMessage), "the job reported a failure")
		next.LookAt = earlier(next.LookAt, now.Add(repeatEvery(svc)))
		next = excuseFailure(next, t.Excuse, svc, calendar, now)
	}
	return next, []monitor.Result{result}
}
