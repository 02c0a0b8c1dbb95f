package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
)

// flow is one run through a service's steps.
type flow struct {
	steps []*step
	// base is the service's URL.
	base   *url.URL
	stored map[string]string

	results      []monitor.StepResult
	observations []monitor.Observation
	// response is that of the first step to fail, or else, if it is wanted, of the last.
	response *monitor.Response
	// failure is the verdict of the first step to fail, and cause the error behind it, if any.
	failure  verdict
	cause    error
	warnings []string
}

var errStepFailed = errors.New("a step failed")

func exchangeFlow(steps []*step) exchange {
	return func(ctx context.Context, whole *attempt) error {
		f := &flow{steps: steps, base: whole.target, stored: map[string]string{}}
		whole.flow = f
		for _, s := range steps {
			result := monitor.StepResult{Name: s.written.Name, Reason: f.excuse(ctx, s)}
			if result.Reason == "" {
				result = f.run(ctx, whole, s)
			}
			f.results = append(f.results, result)
		}
		if f.failure.status != "" {
			return cmp.Or(f.cause, errStepFailed)
		}
		return nil
	}
}

// excuse says why a step is not run, if it is not.
func (f *flow) excuse(ctx context.Context, s *step) string {
	switch {
	case f.failure.status == "":
		return ""
	case !s.written.Always:
		return "an earlier step failed"
	case ctx.Err() != nil:
		return "the time was up"
	}
	for _, name := range s.uses {
		if _, ok := f.stored[name]; !ok {
			return "[STORE]." + name + " was not stored"
		}
	}
	return ""
}

// run makes a step's request and judges its response, which is not held beyond that.
func (f *flow) run(ctx context.Context, whole *attempt, s *step) monitor.StepResult {
	a := &attempt{
		Probe: s.Probe, flow: f, began: time.Now(), allowance: allowance{held: whole.held, share: whole.share},
		cookies: whole.cookies, learned: whole.learned, facts: condition.Facts{Stored: maps.Clone(f.stored)},
	}
	a.earlier = a.began.Sub(whole.began)
	defer a.hangUp()
	request, err := f.request(ctx, a, s)
	if err == nil {
		err = a.fetch(request)
	}
	a.finish(err)
	whole.absorb(a)

	var v verdict
	a.ponder(context.WithoutCancel(ctx), func() {
		// Storing comes first, so that no reason repeats a value, and an always step can undo a failed one.
		unstored := f.store(a, s)
		v = a.judge(err)
		if v.status.IsUp() && unstored != nil {
			v.status, v.reason = monitor.Down, strings.Join(unstored, "; ")
		}
	})
	for _, o := range v.observations {
		o.Step = s.written.Name
		f.observations = append(f.observations, o)
	}
	told := "step " + s.written.Name + ": " + v.reason
	switch {
	case f.failure.status != "":
	case !v.status.IsUp():
		f.failure, f.cause = verdict{status: v.status, reason: told}, err
		f.keepResponse(a, s, err)
	case whole.inspected && s == f.steps[len(f.steps)-1]:
		f.keepResponse(a, s, nil)
	}
	if v.status == monitor.Degraded {
		f.warnings = append(f.warnings, told)
	}
	whole.learned, whole.certificateWarned = a.learned, whole.certificateWarned || a.certificateWarned
	return monitor.StepResult{Name: s.written.Name, Status: v.status, HTTPStatus: a.facts.Status, DurationMs: a.facts.ResponseTime.Milliseconds(), Reason: v.reason}
}

func (f *flow) keepResponse(a *attempt, s *step, err error) {
	f.response = a.answer(err)
	if f.response != nil {
		f.response.Step = s.written.Name
	}
}

// store keeps the step's values, and says which are not in its response.
func (f *flow) store(a *attempt, s *step) (failures []string) {
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		value, err := s.sources[name].Extract(&a.facts)
		if len(value) > maxStoredValue {
			err = fmt.Errorf("larger than the limit of %d KiB", maxStoredValue>>10)
		}
		if err != nil {
			failures = append(failures, fmt.Sprintf("cannot store %s from %s (%v)", name, Printable(s.written.Store[name], maxValue), err))
			continue
		}
		f.stored[name] = strings.Clone(value) // A part of the body would keep all of it.
		a.learn(f.stored[name], inURL("", value), inXML("", value))
	}
	return failures
}

// absorb adds what a step has measured to the flow as a whole.
func (a *attempt) absorb(step *attempt) {
	a.cookies, a.detour = step.cookies, a.detour+step.detour
	a.held, a.used = step.held, max(a.used, step.used)
	keepEarlier(&a.facts.Certificate, step.facts.Certificate)
	keepEarlier(&a.overdue, step.overdue)
	step.overdue = condition.Expiry{} // It is told once, and not by every step.
	step.mu.Lock()
	defer step.mu.Unlock()
	a.watch.add(step.watch)
	a.connected, a.ip = a.connected || step.connected, cmp.Or(a.ip, step.ip)
	if a.flow.failure.status == "" {
		a.remote = step.remote
	}
}

// judge is the first failure, or else what the service's own conditions make of the whole.
func (f *flow) judge(ctx context.Context, whole *attempt) verdict {
	v, certificateWarned := f.failure, whole.certificateWarned
	if v.status == "" {
		whole.ponder(ctx, func() { v = whole.judge(nil) })
		whole.certificateWarned = whole.certificateWarned || certificateWarned
	}
	switch {
	case v.status == monitor.Degraded:
		v.reason = strings.Join(append(f.warnings, v.reason), "; ")
	case v.status == monitor.Up && f.warnings != nil:
		v.status, v.reason = monitor.Degraded, strings.Join(f.warnings, "; ")
	}
	v.observations = append(f.observations, v.observations...)
	f.hideLateSecrets(whole, &v)
	return v
}

// hideLateSecrets goes over all that is told once more, since a step may have shown a
// value that only a later one stored.
func (f *flow) hideLateSecrets(whole *attempt, v *verdict) {
	hide := func(text *string, limit int) { *text = PrintableLines(whole.learned.Hide(*text, limit), limit) }
	hide(&v.reason, maxReason)
	for i := range v.observations {
		hide(&v.observations[i].Value, maxValue)
	}
	for i := range f.results {
		hide(&f.results[i].Reason, maxValue)
	}
	if f.response != nil {
		hide(&f.response.Body, monitor.MaxKeptBody)
		for i := range f.response.Headers {
			hide(&f.response.Headers[i].Value, maxKeptHeader)
		}
	}
}
