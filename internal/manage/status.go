package manage

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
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

// BriefStatus is a Status without what only one service's page shows.
type BriefStatus struct {
	Service          string
	Status           monitor.Status
	Since, CheckedAt time.Time
}

// Statuses lists the status of the caller's services by name: all, unless paging has a size.
func (m *Manager) Statuses(ctx context.Context, p auth.Principal, paging Paging) (page Page[BriefStatus], _ error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return page, err
	}
	entries, err := m.rosterOf(s.Catalog).pageByName(paging, func(e *Entry) bool { return !e.def.Meta.Archived && s.sees(e.Name) })
	if err != nil || len(entries.Items) == 0 {
		return page, err
	}
	page = Page[BriefStatus]{make([]BriefStatus, len(entries.Items)), entries.Next}
	names := make([]string, len(entries.Items))
	for i, e := range entries.Items {
		names[i], page.Items[i] = e.Name, BriefStatus{Service: e.Name, Status: monitor.Unknown}
	}
	now := time.Now()
	fill := func(state *monitor.State) {
		if i, listed := slices.BinarySearch(names, state.Service); listed {
			item := &page.Items[i]
			item.Status, item.Since = state.Current(entries.Items[i].def, now)
			item.CheckedAt = state.CheckedAt
		}
	}
	if len(names) > maxListSize {
		return page, m.store.Briefs(ctx, store.All, fill)
	}
	states, err := m.store.States(ctx, names...)
	for _, state := range states {
		fill(state)
	}
	return page, err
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
	status.Status, status.Since = state.Current(svc, now)
	if status.Status == state.Status {
		status.Reason = state.Reason
	}
	return status
}
