package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// maxDeploy ends the hold of a command that hangs.
	maxDeploy = monitor.Day
	// Response times are the median of up to so many checks.
	timedChecks = 20
)

// BeginDeploy holds the alerts of some services, and of the caller's services in a group, all of which they must own.
func (m *Manager) BeginDeploy(ctx context.Context, p auth.Principal, services []string, group, comment string) (monitor.Deploy, error) {
	d := monitor.Deploy{Services: slices.Clone(services), Comment: comment, CreatedBy: p.Subject}
	s, err := m.scope(ctx, p)
	if err := cmp.Or(err, pace(m.paces.changes, p), checkText("comment", comment, maxComment)); err != nil {
		return d, err
	}
	for svc := range s.visible {
		if group != "" && svc.Group == group {
			d.Services = append(d.Services, svc.Name)
		}
	}
	if group != "" && len(d.Services) == len(services) {
		return d, invalid("group", "no service is in the group %.60q", group)
	} else if len(d.Services) == 0 {
		return d, invalid("services", "name some services, or a group")
	}
	d.Services = slices.Compact(slices.Sorted(slices.Values(d.Services)))
	for _, name := range d.Services {
		if !s.sees(name) || s.Services[name].Meta.Archived {
			return d, refuse(ErrNotFound, "there is no service %.60q", name)
		}
		if err := allow(s.role(name), monitor.Owner); err != nil {
			return d, fmt.Errorf("%s: %w", name, err)
		}
	}
	err = m.store.BeginDeploy(ctx, &d)
	return d, m.done(ctx, p, "began", "deploy", fmt.Sprint(d.ID), err)
}

// Verdict is how a service has been since a deploy's command ended.
type Verdict struct {
	Service string
	// Up is set once it has passed after-successes checks in a row. One that nobody can ask
	// to be checked, a job or a paused service, is up unless it is known to be down.
	Up     bool
	Checks int
	Reason string
	// Before and After are response times, or monitor.NoDuration.
	Before, After time.Duration
}

// RenewDeploy gives the caller's deploy another lease. With verify its command has ended, and
// those of its services that are not yet up are checked out of turn.
func (m *Manager) RenewDeploy(ctx context.Context, p auth.Principal, id int64, verify bool) (verdicts []Verdict, _ error) {
	s, d, err := m.ownDeploy(ctx, p, id)
	if err != nil {
		return nil, err
	}
	if time.Since(d.StartedAt) > maxDeploy {
		return nil, refuse(ErrConflict, "a deploy holds alerts for at most %s", monitor.Duration(maxDeploy))
	}
	for _, name := range d.Services {
		if err := allow(s.role(name), monitor.Owner); err != nil && !s.Services[name].Meta.Archived {
			return nil, err
		}
	}
	var awaited []string
	if verify {
		d.RanAt = cmp.Or(d.RanAt, time.Now())
		verdicts, err = m.verify(ctx, s.Catalog, d)
		if err != nil {
			return nil, err
		}
		for _, v := range verdicts {
			if !v.Up {
				awaited = append(awaited, v.Service)
			}
		}
	}
	return verdicts, deployOver(m.store.RenewDeploy(ctx, id, d.RanAt, awaited))
}

// EndDeploy ends the hold of the caller's deploy.
func (m *Manager) EndDeploy(ctx context.Context, p auth.Principal, id int64, outcome monitor.DeployOutcome) error {
	if _, _, err := m.ownDeploy(ctx, p, id); err != nil {
		return err
	}
	return m.done(ctx, p, "ended", "deploy", fmt.Sprint(id), deployOver(m.store.EndDeploy(ctx, id, outcome)))
}

func deployOver(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return refuse(ErrConflict, "the deploy has ended")
	}
	return err
}

func (m *Manager) ownDeploy(ctx context.Context, p auth.Principal, id int64) (*accessScope, monitor.Deploy, error) {
	s, err := m.scope(ctx, p)
	if err := cmp.Or(err, pace(m.paces.changes, p)); err != nil {
		return nil, monitor.Deploy{}, err
	}
	d, err := m.store.Deploy(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && d.CreatedBy != p.Subject && !p.Admin {
		err = notFound("deploy")
	}
	return s, d, err
}

func (m *Manager) verify(ctx context.Context, catalog *monitor.Catalog, d monitor.Deploy) (verdicts []Verdict, _ error) {
	states, err := m.store.States(ctx, d.Services...)
	if err != nil {
		return nil, err
	}
	for _, name := range d.Services {
		svc := catalog.Services[name]
		_, successes := svc.Thresholds()
		before, _, errBefore := m.store.History(ctx, store.HistoryQuery{Service: name, To: &d.StartedAt, From: d.StartedAt.Add(-timedChecks * svc.Validity()), Size: timedChecks})
		after, _, errAfter := m.store.History(ctx, store.HistoryQuery{Service: name, From: d.RanAt, Size: max(timedChecks, successes*len(svc.CheckedFrom()))})
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		}
		status := statusOf(svc, states[name], time.Now())
		v := Verdict{Service: name, Checks: len(after), Reason: status.Reason, Before: medianTime(before), After: medianTime(after)}
		// The locations that have not passed must be too few to find it down.
		v.Up = status.Status.IsUp() && passesAt(after, successes) > len(svc.CheckedFrom())-svc.QuorumOf(len(svc.CheckedFrom()))
		if svc.Heartbeat != nil || svc.Paused || svc.Meta.Archived {
			v.Up = status.Status != monitor.Down
		}
		verdicts = append(verdicts, v)
	}
	return verdicts, nil
}

// passesAt counts the locations whose latest so many checks were all up. They are newest first.
func passesAt(checks []monitor.Result, successes int) (locations int) {
	run, broken := map[string]int{}, map[string]bool{}
	for _, check := range checks {
		broken[check.Location] = broken[check.Location] || !check.Status.IsUp()
		if !broken[check.Location] {
			run[check.Location]++
			if run[check.Location] == successes {
				locations++
			}
		}
	}
	return locations
}

func medianTime(checks []monitor.Result) time.Duration {
	var times []time.Duration
	for _, check := range checks {
		if check.Status.IsUp() && check.Duration >= 0 {
			times = append(times, check.Duration)
		}
	}
	if len(times) == 0 {
		return monitor.NoDuration
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// Deploys lists to a member those of a service in a span.
func (m *Manager) Deploys(ctx context.Context, p auth.Principal, name string, in monitor.Span) ([]monitor.Deploy, error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return nil, err
	}
	return m.store.DeploysDuring(ctx, store.Among{Services: []string{name}}, in)
}
