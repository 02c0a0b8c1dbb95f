package manage

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// This file decides what anyone may see, without signing in.

const (
	// PlannedAhead is how early maintenance is announced.
	PlannedAhead = 30 * monitor.Day
	// These bound what is told of incidents and of maintenance.
	ongoingShown, pastShown, plannedShown = 100, 30, 30
	pastOfEachShown                       = 3
	namesShown                            = 20
	noteBytesShown                        = 200 << 10
)

// PublicState is the one word for a service in the status page's headline, its row, the
// list of incidents, the feed and the badges.
type PublicState string

// The public states.
const (
	PublicUp          PublicState = "up"
	PublicDegraded    PublicState = "degraded"
	PublicDown        PublicState = "down"
	PublicMaintenance PublicState = "maintenance"
	PublicPaused      PublicState = "paused"
	PublicUnknown     PublicState = "unknown"
)

// publicState follows incidents, and not single checks. An outage stays one during a
// window, and is not vouched for while nobody checks. state is nil for a service that is simply up.
func publicState(svc *monitor.Service, state *monitor.State, inMaintenance bool, now time.Time) PublicState {
	switch {
	case svc.Paused:
		return PublicPaused
	case state != nil && state.Outage != nil:
		return PublicDown
	case inMaintenance:
		return PublicMaintenance
	case state == nil:
		return PublicUp
	}
	checks, _ := svc.Thresholds()
	switch status, since := state.Current(svc, now); {
	case status == monitor.Unknown:
		return PublicUnknown
	case status == monitor.Degraded && state.CheckedAt.Sub(since) > time.Duration(checks-1)*svc.Every()-svc.Every()/2:
		return PublicDegraded
	default:
		return PublicUp
	}
}

// PublicService is a service as anyone may know it.
type PublicService struct {
	Name, Label, Group string
	State              PublicState
}

// Public is the public services at one moment.
type Public struct {
	At time.Time
	// Services go by group and then by label.
	Services []PublicService

	store   *store.Store
	catalog *monitor.Catalog
	found   exceptions
	aliases map[string]string
}

// Public needs no caller.
func (m *Manager) Public(ctx context.Context) (*Public, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	p := &Public{At: time.Now(), store: m.store, catalog: catalog, aliases: map[string]string{}}
	p.found, err = m.exceptions(ctx, catalog)
	if err != nil {
		return nil, err
	}
	entries := m.rosterOf(catalog).byGroup
	p.Services = make([]PublicService, 0, len(entries))
	for _, e := range entries {
		if !e.def.Public {
			continue
		}
		p.Services = append(p.Services, p.show(e.def))
		for _, alias := range e.def.Aliases {
			p.aliases[alias] = e.Name
		}
	}
	return p, nil
}

func (p *Public) show(svc *monitor.Service) PublicService {
	return PublicService{svc.Name, svc.Label(), svc.Group, publicState(svc, p.found.states[svc.Name], p.catalog.Calendar().Covers(svc, p.At), p.found.readAt)}
}

func (p *Public) has(name string) bool {
	svc := p.catalog.Services[name]
	return svc != nil && svc.Public && !svc.Meta.Archived
}

// Named returns nil for a service that is private or missing.
func (p *Public) Named(name string) *PublicService {
	if !p.has(name) {
		return nil
	}
	return new(p.show(p.catalog.Services[name]))
}

// Aliased is Named for the key under which another monitor knew the service.
func (p *Public) Aliased(alias string) *PublicService { return p.Named(p.aliases[alias]) }

// Uptime returns the periods between the bounds for those of the services that are public.
func (p *Public) Uptime(ctx context.Context, names []string, bounds []time.Time, latency bool) (map[string][]monitor.Period, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.has(name) })
	return p.store.Uptime(ctx, store.UptimeQuery{Services: names, Bounds: bounds, Latency: latency})
}

// ResponseTime is that of a public service's last check if it was up, or else NoDuration.
func (p *Public) ResponseTime(ctx context.Context, name string) (time.Duration, error) {
	states, err := p.store.States(ctx, name)
	if state := states[name]; state != nil && p.has(name) {
		if status, _ := state.Current(p.catalog.Services[name], time.Now()); status.IsUp() {
			return state.Duration, err
		}
	}
	return monitor.NoDuration, err
}
