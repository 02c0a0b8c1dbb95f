package audit

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// Steps compares the steps of harness.ConfigWith's route with the history, and with what
// their channels got. It also counts those that were taken after a first.
func (r Record) Steps(ctx context.Context, from *harness.Instance, receiver *harness.Receiver, after ...time.Duration) (findings []Finding, escalations int, _ error) {
	taken := map[string]int{}
	for _, incident := range r.Incidents {
		steps, err := from.Steps(ctx, r.Service, incident.ID)
		if err != nil {
			return nil, 0, err
		}
		taken[incident.ID], escalations = len(steps), escalations+max(len(steps)-1, 0)
		for i, step := range steps {
			if step.Step != i+1 || !step.Early && step.At.Sub(steps[0].At) < after[i] {
				findings = append(findings, r.found(WrongStep, "incident %s has the steps %v", incident.ID, steps))
				break
			}
		}
		if len(steps) == 0 || len(steps) < len(after) && r.failsAfter(incident, steps[0].At.Add(after[len(steps)])) {
			findings = append(findings, r.found(WrongStep, "incident %s has only the steps %v", incident.ID, steps))
		}
	}
	for i := range after {
		findings = append(findings, r.alerts(receiver.ArrivalsAt(harness.StepChannel(i+1)), func(id string) bool { return taken[id] > i })...)
	}
	return findings, escalations, nil
}

// failsAfter reports whether the incident has two failed checks from after a time. One alone
// may have been overtaken by a newer result, when its lease changed hands.
func (r Record) failsAfter(incident harness.Incident, due time.Time) bool {
	failed := 0
	for _, row := range r.Rows {
		if row.Status == monitor.Down && row.CheckedAt.After(due) && (incident.EndedAt.IsZero() || row.CheckedAt.Before(incident.EndedAt)) {
			failed++
		}
	}
	return failed >= 2
}
