package manage

import (
	"context"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
)

// ArchivedError refuses a new service the name of one that the caller could restore.
type ArchivedError struct{ Name string }

func (e *ArchivedError) Error() string {
	return fmt.Sprintf("the name %q is taken by an archived service: restore that, or choose another name", e.Name)
}

func (e *ArchivedError) Unwrap() error { return ErrConflict }

// ArchiveService takes a service out of use. Its history stays, and its name stays taken.
func (m *Manager) ArchiveService(ctx context.Context, p auth.Principal, name string, version int64) error {
	return m.changeService(ctx, p, name, version, func(_ *accessScope, stored *monitor.Service) error {
		return m.done(ctx, p, "archived", "service", name, m.store.ArchiveService(ctx, m.actor(p), name, stored.Meta.Version))
	})
}

// restores reports whether the service is archived, and the caller's to bring back. What
// the operator has taken out of the config file is not an owner's.
func (s *accessScope) restores(svc *monitor.Service) bool {
	return svc != nil && svc.Meta.Archived && (s.Admin || s.held(svc.Name) == monitor.Owner && svc.Meta.Source == monitor.FromAPI)
}

// RestoreService brings an archived service back, with its members.
func (m *Manager) RestoreService(ctx context.Context, p auth.Principal, name string) (Service, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return Service{}, err
	}
	svc := s.Services[name]
	if !s.restores(svc) {
		if _, err := s.need(name, monitor.Owner); err != nil {
			return Service{}, err
		}
		return Service{}, refuse(ErrConflict, "the service is not archived")
	}
	if rival, what := config.Rival(svc, s.Catalog); rival != "" {
		if !s.sees(rival) {
			rival = "another service"
		}
		return Service{}, refuse(ErrConflict, "its %s now belongs to %s: give that another first", what, rival)
	}
	if config.InCircle(svc, s.Catalog) {
		return Service{}, refuse(ErrConflict, "a service that it depends on now depends on it: take that dependency out first")
	}
	restore := m.store.RestoreService
	if !AbilitiesOf(p).Publish {
		// An admin may have archived it to take it off the status page.
		restore = m.store.RestorePrivately
	}
	if err := m.done(ctx, p, "restored", "service", name, restore(ctx, m.actor(p), name)); err != nil {
		return Service{}, err
	}
	return m.Service(ctx, p, name)
}

// withoutArchived leaves out the archived services that a definition named before. They
// are nobody's, and must not keep it from being saved.
func (s *accessScope) withoutArchived(names, before []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(before, name) && s.Services[name] != nil && s.Services[name].Meta.Archived
	})
}
