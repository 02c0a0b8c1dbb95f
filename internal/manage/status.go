package manage

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Status is how a service is now.
type Status struct {
	// Service has only the keys that describe it: name, title, group, public and paused.
	Service *monitor.Service
	// Status is Unknown once the last check is too old to speak for the service.
	Status monitor.Status
	// Since and CheckedAt are zero before the first check.
	Since, CheckedAt time.Time
	Reason           string
	// State is what is stored, for the locations and the open incident.
	State *monitor.State
}

// Statuses lists the status of each of the caller's services, by name.
func (m *Manager) Statuses(ctx context.Context, p auth.Principal) ([]Status, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	var names []string
	for svc := range s.visible {
		names = append(names, svc.Name)
	}
	if len(names) == 0 {
		return nil, nil
	}
	slices.Sort(names)
	only := names
	if p.Admin {
		only = nil
	}
	states, err := m.store.States(ctx, only...)
	if err != nil {
		return nil, err
	}
	statuses, now := make([]Status, len(names)), time.Now()
	for i, name := range names {
		statuses[i] = statusOf(s.Services[name], states[name], now)
	}
	return statuses, nil
}

// Status returns the status of one service.
func (m *Manager) Status(ctx context.Context, p auth.Principal, name string) (Status, error) {
	svc, err := m.need(ctx, p, name, monitor.Viewer)
	if err != nil {
		return Status{}, err
	}
	states, err := m.store.States(ctx, name)
	return statusOf(svc, states[name], time.Now()), err
}

func statusOf(svc *monitor.Service, state *monitor.State, now time.Time) Status {
	if state == nil {
		state = &monitor.State{}
	}
	status := Status{
		Service:   &monitor.Service{Name: svc.Name, Title: svc.Title, Group: svc.Group, Public: svc.Public, Paused: svc.Paused, Meta: svc.Meta},
		CheckedAt: state.CheckedAt, State: state,
	}
	if status.Status, status.Since = state.Current(svc, now); status.Status == state.Status {
		status.Reason = state.Reason
	}
	return status
}
