package manage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
)

// Service is a copy of a service that is safe to show to the caller.
type Service struct {
	*monitor.Service
	// Role is the caller's. An admin's is always Owner.
	Role monitor.Role
	May  ServiceRights
	// Warnings are the ways in which an outage could tell nobody.
	Warnings []string
}

func (s *accessScope) show(svc *monitor.Service, role monitor.Role) Service {
	shown := Service{Service: secret.Masked(svc), Role: role, May: rightsOn(svc, role)}
	for _, warning := range config.Warnings(svc, s.Catalog) {
		shown.Warnings = append(shown.Warnings, warning.Message)
	}
	// A body may be a login. It is shown only to those who need it to make an edit.
	if svc.Body != "" && (role != monitor.Owner || Changeable(svc.Meta, AnyVersion) != nil) {
		shown.Body = Mask
	}
	maskSteps(shown.Steps, svc, role)
	if role != monitor.Owner {
		shown.Service = secret.WithoutKeys(shown.Service)
	}
	shown.DependsOn = slices.DeleteFunc(slices.Clone(svc.DependsOn), func(name string) bool { return !s.sees(name) })
	return shown
}

// Services lists the caller's services by name: those in use, or else the archived ones that they may restore.
// That is all of them, unless paging has a size.
func (m *Manager) Services(ctx context.Context, p auth.Principal, archived bool, paging Paging) (page Page[Service], _ error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return page, err
	}
	entries, err := m.rosterOf(s.Catalog).pageByName(paging, func(e *Entry) bool {
		return archived && s.restores(e.def) || !archived && !e.def.Meta.Archived && s.sees(e.Name)
	})
	page.Next = entries.Next
	for _, e := range entries.Items {
		page.Items = append(page.Items, s.show(e.def, cmp.Or(s.role(e.Name), s.held(e.Name))))
	}
	return page, err
}

// Service returns one service. An admin also gets one that is archived.
func (m *Manager) Service(ctx context.Context, p auth.Principal, name string) (Service, error) {
	s, err := m.scopeOf(ctx, p, name)
	if err != nil {
		return Service{}, err
	}
	svc, err := s.need(name, monitor.Viewer)
	if err != nil {
		return Service{}, err
	}
	shown := s.show(svc, s.role(name))
	shown.Warnings, err = m.warnings(ctx, s.Catalog, svc)
	return shown, err
}

// Warnings lists the ways in which an outage of a draft could tell nobody.
func (m *Manager) Warnings(ctx context.Context, draft *monitor.Service) ([]string, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return m.warnings(ctx, catalog, draft)
}

func (m *Manager) warnings(ctx context.Context, catalog *monitor.Catalog, svc *monitor.Service) (warnings []string, err error) {
	for _, warning := range config.Warnings(svc, catalog) {
		warnings = append(warnings, warning.Message)
	}
	if gap := config.Unattended(svc, catalog); gap != "" && !svc.Paused {
		warnings = append(warnings, gap)
	}
	remote := slices.DeleteFunc(slices.Clone(svc.Locations), func(l string) bool { return l == monitor.Local || !svc.IsProbedFrom(l) })
	if len(remote) == 0 {
		return warnings, nil
	}
	served, err := m.store.ServedLocations(ctx)
	for _, location := range remote {
		if !slices.Contains(served, location) {
			warnings = append(warnings, fmt.Sprintf("no agent serves the location %.60q, so nothing is checked from there", location))
		}
	}
	return warnings, err
}

// ServiceToEdit is Service for a form. It refuses a caller who does not own the service.
func (m *Manager) ServiceToEdit(ctx context.Context, p auth.Principal, name string) (Service, error) {
	svc, err := m.Service(ctx, p, name)
	if err != nil {
		return Service{}, err
	}
	return svc, allow(svc.Role, monitor.Owner)
}

// CreateService adds a service, with the caller as its owner. If it made up a
// heartbeat's token, the result shows that token, this once.
func (m *Manager) CreateService(ctx context.Context, p auth.Principal, draft *monitor.Service) (Service, error) {
	return m.addService(ctx, p, draft, false)
}

// PutNewService is CreateService, and also takes the name of an archived service that the
// caller could restore.
func (m *Manager) PutNewService(ctx context.Context, p auth.Principal, draft *monitor.Service) (Service, error) {
	return m.addService(ctx, p, draft, true)
}

func (m *Manager) addService(ctx context.Context, p auth.Principal, draft *monitor.Service, takesBack bool) (Service, error) {
	if err := pace(m.paces.changes, p); err != nil {
		return Service{}, err
	}
	s, err := m.scope(ctx, p)
	if err != nil {
		return Service{}, err
	}
	archived := s.Services[draft.Name]
	if s.restores(archived) && !takesBack {
		return Service{}, &ArchivedError{draft.Name}
	}
	if takesBack && archived != nil && !s.restores(archived) { // A precondition comes before any fault of the draft.
		return Service{}, m.done(ctx, p, "created", "service", draft.Name, store.ErrExists)
	}
	if draft.RenamedFrom == "" {
		draft = withDefaults(draft, &m.config().Defaults)
	}
	svc, err := s.prepare(draft, nil)
	if err != nil {
		return Service{}, err
	}
	if s.restores(archived) {
		if err := s.gainsNobodyARole(svc, archived, nil); err != nil {
			return Service{}, err
		}
		err = m.store.ReviveService(ctx, m.actor(p), svc, archived.Meta.Version)
	} else {
		err = m.store.CreateService(ctx, m.actor(p), svc)
	}
	if err := m.done(ctx, p, "created", "service", svc.Name, err); err != nil {
		return Service{}, err
	}
	return s.showSaved(svc, draft), nil
}

// UpdateService replaces the service of the draft's name. A Mask keeps the secret
// in its place, unless the check would then take that secret somewhere else.
func (m *Manager) UpdateService(ctx context.Context, p auth.Principal, draft *monitor.Service, version int64) (shown Service, err error) {
	err = m.changeService(ctx, p, draft.Name, version, func(s *accessScope, stored *monitor.Service) error {
		svc, err := s.prepare(draft, stored)
		if err != nil {
			return err
		}
		err = m.store.UpdateService(ctx, m.actor(p), svc, stored.Meta.Version)
		shown = s.showSaved(svc, draft)
		return m.done(ctx, p, "changed", "service", svc.Name, err)
	})
	return shown, err
}

// PauseService stops the checks of a service, or starts them again.
func (m *Manager) PauseService(ctx context.Context, p auth.Principal, name string, paused bool) (shown Service, err error) {
	err = m.changeService(ctx, p, name, AnyVersion, func(s *accessScope, stored *monitor.Service) error {
		svc, action := *stored, "resumed"
		svc.Paused = paused
		if paused {
			action = "paused"
		} else if svc.URL == "" && svc.Heartbeat == nil {
			return refuse(ErrConflict, "the service came from a history file, and has nothing to check: give it a url or a heartbeat")
		}
		var err error
		if stored.Paused != paused {
			err = m.done(ctx, p, action, "service", name, m.store.UpdateService(ctx, m.actor(p), &svc, stored.Meta.Version))
		}
		shown = s.show(&svc, monitor.Owner)
		return err
	})
	return shown, err
}

func (m *Manager) changeService(ctx context.Context, p auth.Principal, name string, version int64, change func(*accessScope, *monitor.Service) error) error {
	if err := pace(m.paces.changes, p); err != nil {
		return err
	}
	return guarded(version, func() error {
		s, err := m.scope(ctx, p)
		if err != nil {
			return err
		}
		stored := s.Services[name]
		if err := mayEdit(stored, s.role(name), version); err != nil {
			return err
		}
		return change(s, stored)
	})
}
