package manage

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// This file decides what anyone may see, without signing in.

const (
	// PlannedAhead is how early maintenance is announced.
	PlannedAhead = 30 * monitor.Day
	// These bound what is told of incidents and of maintenance.
	pastOfEachShown = 3
	namesShown      = 20
	noteBytesShown  = 200 << 10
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

// publicState follows incidents, and not single checks. An outage stays one during a window,
// and is not vouched for while nobody checks. A written incident can make a state worse, and
// never better. state is nil for a service that is simply up.
func publicState(svc *monitor.Service, state *monitor.State, written monitor.Impact, inMaintenance bool, now time.Time) PublicState {
	switch {
	case inOutage(svc, state) || written.Exceeds(monitor.ImpactMinor):
		return PublicDown
	case written == monitor.ImpactMinor:
		return PublicDegraded
	case svc.Paused:
		return PublicPaused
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

func inOutage(svc *monitor.Service, state *monitor.State) bool {
	return !svc.Paused && state != nil && state.Outage != nil
}

// PublicService is a service as anyone may know it.
type PublicService struct {
	Name, Label, Group string
	State              PublicState
	// Outage is set if its checks say that it is down, and Written is the worst that a person says.
	Outage  bool
	Written monitor.Impact
}

// Public is one status page at one moment. It knows of no service that the page does not show.
type Public struct {
	// Page has no name if it is the one at /status, which shows every public service.
	Page *monitor.StatusPage
	// Services go by group and then by label.
	Services []PublicService
	// Impact is the worst of the unresolved incidents that were written about the page as a whole.
	Impact monitor.Impact

	*publicReading
	impacts map[string]monitor.Impact
}

// publicReading is what all pages are made from.
type publicReading struct {
	At time.Time

	store      *store.Store
	catalog    *monitor.Catalog
	found      exceptions
	unresolved []monitor.WrittenIncident
	byGroup    []*monitor.Service
	aliases    map[string]string

	mu    sync.Mutex
	pages map[string]*Public
}

// Public returns the page at /status, which leads to the others. It needs no caller.
func (m *Manager) Public(ctx context.Context) (*Public, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	r := &publicReading{At: time.Now(), store: m.store, catalog: catalog, aliases: map[string]string{}}
	r.found, err = m.exceptions(ctx, catalog)
	if err != nil {
		return nil, err
	}
	r.unresolved, err = m.store.UnresolvedHeadings(ctx)
	if err != nil {
		return nil, err
	}
	for _, e := range m.rosterOf(catalog).byGroup {
		if !e.def.Public {
			continue
		}
		r.byGroup = append(r.byGroup, e.def)
		for _, alias := range e.def.Aliases {
			r.aliases[alias] = e.Name
		}
	}
	words := m.config().StatusPage
	main := r.view(&monitor.StatusPage{Title: cmp.Or(words.Title, "Status"), Description: words.Description})
	r.pages = map[string]*Public{"": main}
	return main, nil
}

// Other returns the page of a name at the same moment, or nil. The empty name is that of /status.
func (p *Public) Other(name string) *Public {
	p.mu.Lock()
	defer p.mu.Unlock()
	if page := p.catalog.StatusPages[name]; page != nil && p.pages[name] == nil {
		p.pages[name] = p.view(page)
	}
	return p.pages[name]
}

func (r *publicReading) view(page *monitor.StatusPage) *Public {
	p := &Public{Page: page, publicReading: r, impacts: map[string]monitor.Impact{}}
	for _, w := range r.unresolved {
		if !p.tells(w.Heading) {
			continue
		}
		if len(w.Services) == 0 && w.Impact.Exceeds(p.Impact) {
			p.Impact = w.Impact
		}
		for _, name := range w.Services {
			if w.Impact.Exceeds(p.impacts[name]) {
				p.impacts[name] = w.Impact
			}
		}
	}
	for _, svc := range r.byGroup {
		if page.Match.Covers(svc) {
			p.Services = append(p.Services, p.show(svc))
		}
	}
	return p
}

func (p *Public) show(svc *monitor.Service) PublicService {
	state, written := p.found.states[svc.Name], p.impacts[svc.Name]
	return PublicService{
		Name: svc.Name, Label: svc.Label(), Group: svc.Group, Outage: inOutage(svc, state), Written: written,
		State: publicState(svc, state, written, p.catalog.Calendar().Covers(svc, p.At), p.found.readAt),
	}
}

func (p *Public) has(name string) bool { return onPage(p.Page, p.catalog.Services[name]) }

func onPage(page *monitor.StatusPage, svc *monitor.Service) bool {
	return svc != nil && svc.Public && !svc.Meta.Archived && page.Match.Covers(svc)
}

// Opaque is a lasting id for a name, which does not give the name away.
func (p *Public) Opaque(kind, name string) string {
	return p.catalog.LinkKey.Sign(kind + "/" + p.Page.Name + "/" + name)[:12]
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
