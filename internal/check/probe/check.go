package probe

import (
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Check runs the probe once, within the service's timeout. It returns the result,
// and each condition with the value that it saw. The status is Unknown if the
// fault was ours: ctx ended, or the machine ran out of sockets.
func (p *Probe) Check(ctx context.Context) (monitor.Result, []monitor.Observation) {
	return p.check(ctx, false)
}

// Inspect is Check for a person who is watching: it gathers the evidence whatever the verdict.
func (p *Probe) Inspect(ctx context.Context) (monitor.Result, *monitor.Evidence) {
	result, observations := p.check(ctx, true)
	result.Detail.Conditions = observations
	return result, result.Evidence()
}

func (p *Probe) check(ctx context.Context, inspected bool) (monitor.Result, []monitor.Observation) {
	a, err := p.try(ctx, p.lastBody.Load(), inspected)
	if errors.Is(err, errNoRoom) {
		a.hangUp()
		a.release()
		a, err = p.try(ctx, mostBody, inspected)
	}
	defer a.release()
	defer a.hangUp()
	p.lastBody.Store(a.used + a.used/16)
	if p.domain != nil && err == nil {
		a.facts.Domain = p.domain.expiry(ctx, p)
	}

	var v verdict
	switch {
	case err != nil && ctx.Err() != nil:
		v = verdict{status: monitor.Unknown, reason: "the check was cancelled"}
	case a.flow != nil:
		v = a.flow.judge(ctx, a)
	default:
		a.ponder(ctx, func() { v = a.judge(err) })
	}
	result := monitor.Result{
		Service: p.service.Name, Location: monitor.Local, CheckedAt: a.began, Duration: a.facts.ResponseTime,
		Status: v.status, Reason: v.reason, Readings: a.readings(),
	}
	if v.status == monitor.Degraded && a.certificateWarned {
		result.CertificateEnds = time.Unix(result.Readings.CertificateExpires, 0)
	}
	if v.status != monitor.Up {
		result.Detail.Conditions = monitor.Abridge(v.observations)
	}
	if inspected || v.status == monitor.Down || v.status == monitor.Degraded {
		a.addEvidence(&result, err)
	}
	return result, v.observations
}

// try waits until there is room for a body of the expected size, and then speaks with the target.
func (p *Probe) try(ctx context.Context, expected int64, inspected bool) (*attempt, error) {
	a := &attempt{Probe: p, inspected: inspected}
	a.share = p.memberShare
	err := a.reserve(ctx, expected)
	a.began = time.Now()
	if err == nil {
		ctx, a.cancel = context.WithDeadline(ctx, a.deadline())
		err = p.exchange(ctx, a)
	}
	a.finish(err)
	return a, err
}

func (a *attempt) readings() monitor.Readings {
	ends := func(e condition.Expiry) int64 {
		if e.Of == "" {
			return 0
		}
		return e.At.Unix()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return monitor.Readings{Phases: a.watch.phases(), CertificateExpires: ends(a.facts.Certificate), DomainExpires: ends(a.facts.Domain)}
}

func (a *attempt) addEvidence(result *monitor.Result, err error) {
	result.Detail.Trace = a.trace(err)
	switch {
	case a.flow != nil:
		result.Detail.Trace.Steps, result.Response = a.flow.results, a.flow.response
	case a.inspected || result.Status == monitor.Down:
		result.Response = a.answer(err)
	}
}
