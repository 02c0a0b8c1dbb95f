package manage

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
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
	shown.DependsOn = slices.DeleteFunc(slices.Clone(svc.DependsOn), func(name string) bool { return !s.sees(name) })
	return shown
}

// Services lists the caller's services by name: those in use, or else the archived ones.
// That is all of them, unless paging has a size.
func (m *Manager) Services(ctx context.Context, p auth.Principal, archived bool, paging Paging) (page Page[Service], _ error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return page, err
	}
	entries, err := m.rosterOf(s.Catalog).pageByName(paging, func(e *Entry) bool { return e.def.Meta.Archived == archived && s.sees(e.Name) })
	page.Next = entries.Next
	for _, e := range entries.Items {
		page.Items = append(page.Items, s.show(e.def, s.role(e.Name)))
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
	return s.show(svc, s.role(name)), nil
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
	s, err := m.scope(ctx, p)
	if err != nil {
		return Service{}, err
	}
	svc, err := s.prepare(withDefaults(draft, &m.config().Defaults), nil)
	if err != nil {
		return Service{}, err
	}
	if err := m.done(ctx, p, "created", "service", svc.Name, m.store.CreateService(ctx, p.Actor(), svc)); err != nil {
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
		err = m.store.UpdateService(ctx, p.Actor(), svc, stored.Meta.Version)
		shown = s.showSaved(svc, draft)
		return m.done(ctx, p, "changed", "service", svc.Name, err)
	})
	return shown, err
}

// PauseService stops the checks of a service, or starts them again.
func (m *Manager) PauseService(ctx context.Context, p auth.Principal, name string, paused bool) (shown Service, err error) {
	err = m.changeService(ctx, p, name, AnyVersion, func(s *accessScope, stored *monitor.Service) error {
		svc, action := *stored, "resumed"
		if svc.Paused = paused; paused {
			action = "paused"
		} else if svc.URL == "" && svc.Heartbeat == nil {
			return refuse(ErrConflict, "the service came from a history file, and has nothing to check: give it a url or a heartbeat")
		}
		var err error
		if stored.Paused != paused {
			err = m.done(ctx, p, action, "service", name, m.store.UpdateService(ctx, p.Actor(), &svc, stored.Meta.Version))
		}
		shown = s.show(&svc, monitor.Owner)
		return err
	})
	return shown, err
}

// ArchiveService takes a service out of use. Its history stays, and its name stays taken.
func (m *Manager) ArchiveService(ctx context.Context, p auth.Principal, name string, version int64) error {
	return m.changeService(ctx, p, name, version, func(_ *accessScope, stored *monitor.Service) error {
		return m.done(ctx, p, "archived", "service", name, m.store.ArchiveService(ctx, p.Actor(), name, stored.Meta.Version))
	})
}

// RestoreService brings an archived service back, with its members.
func (m *Manager) RestoreService(ctx context.Context, p auth.Principal, name string) (Service, error) {
	if err := needAdmin(p); err != nil {
		return Service{}, err
	}
	svc, err := m.need(ctx, p, name, monitor.Owner)
	if err != nil {
		return Service{}, err
	}
	if !svc.Meta.Archived {
		return Service{}, refuse(ErrConflict, "the service is not archived")
	}
	if err := m.done(ctx, p, "restored", "service", name, m.store.RestoreService(ctx, p.Actor(), name)); err != nil {
		return Service{}, err
	}
	return m.Service(ctx, p, name)
}

func (m *Manager) changeService(ctx context.Context, p auth.Principal, name string, version int64, change func(*accessScope, *monitor.Service) error) error {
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
