package manage

import (
	"context"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// accessScope is the definitions as one caller may know them.
type accessScope struct {
	auth.Principal
	*monitor.Catalog
	// roles are those by membership.
	roles  map[string]monitor.Role
	byRule func(service string) monitor.Role
}

func newScope(p auth.Principal, catalog *monitor.Catalog) *accessScope {
	return &accessScope{Principal: p, Catalog: catalog, byRule: catalog.RolesByRule(func(rule *monitor.AccessRule) bool { return p.Subject != "" && isFor(rule, p) })}
}

// held is the highest role by any rule or membership, even on a service that is archived.
func (s *accessScope) held(name string) monitor.Role {
	role := s.byRule(name)
	if member := s.roles[name]; member != "" {
		role = role.Or(member)
	}
	if s.ReadOnly && role != "" {
		return monitor.Viewer
	}
	return role
}

// Admit begins a request from an address, and returns the context in which its changes are
// put down to the caller. It refuses a token that only reads, if the request changes anything.
func (m *Manager) Admit(r *http.Request, p auth.Principal, changes bool) (context.Context, auth.Principal, error) {
	p.Address = limit.ClientAddress(r, m.config().ExternalURL != "").String()
	ctx := store.WithActor(r.Context(), p.Actor())
	if changes && p.ReadOnly {
		return ctx, p, refuse(ErrForbidden, "a token with the scope %s changes nothing", auth.ScopeRead)
	}
	return ctx, p, nil
}

// scope reads memberships anew on each request, so that a removal holds at once.
func (m *Manager) scope(ctx context.Context, p auth.Principal) (*accessScope, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	s := newScope(p, catalog)
	if !p.Admin {
		s.roles, err = m.store.Roles(ctx, p.Subject)
	}
	return s, err
}

// role is empty for a service that is missing, or that the caller may not know of.
// Only an admin knows of an archived one.
func (s *accessScope) role(name string) monitor.Role {
	switch svc := s.Services[name]; {
	case svc == nil:
		return ""
	case s.Admin:
		return monitor.Owner
	case svc.Meta.Archived:
		return ""
	default:
		return s.held(name)
	}
}

func (s *accessScope) sees(name string) bool { return s.role(name) != "" }

// visible yields the caller's services that are not archived, in no order.
func (s *accessScope) visible(yield func(*monitor.Service) bool) {
	for name, svc := range s.Services {
		if !svc.Meta.Archived && s.sees(name) && !yield(svc) {
			return
		}
	}
}

// among has the services that the caller may know of, for the store to narrow a list by.
func (s *accessScope) among() store.Among {
	among := store.Among{All: s.Admin}
	if !s.Admin {
		for svc := range s.visible {
			among.Services = append(among.Services, svc.Name)
		}
	}
	return among
}

// need returns the service if the caller has the role, or a higher one.
func (s *accessScope) need(name string, role monitor.Role) (*monitor.Service, error) {
	if err := allow(s.role(name), role); err != nil {
		return nil, err
	}
	return s.Services[name], nil
}

// scopeOf is scope for a request about one service. It reads only the memberships of
// that one and of its dependencies, however many the caller has.
func (m *Manager) scopeOf(ctx context.Context, p auth.Principal, name string) (*accessScope, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	s := newScope(p, catalog)
	if svc := catalog.Services[name]; svc != nil && !p.Admin {
		s.roles, err = m.store.Roles(ctx, p.Subject, append([]string{name}, svc.DependsOn...)...)
	}
	return s, err
}

func (m *Manager) need(ctx context.Context, p auth.Principal, name string, role monitor.Role) (*monitor.Service, error) {
	s, err := m.scopeOf(ctx, p, name)
	if err != nil {
		return nil, err
	}
	return s.need(name, role)
}

func allow(held, needed monitor.Role) error {
	switch {
	case held == "":
		return notFound("service")
	case held.Includes(needed):
		return nil
	case needed == monitor.Responder:
		return refuse(ErrForbidden, "only an owner of the service, or a responder, may do this")
	default:
		return refuse(ErrForbidden, "only an owner of the service may do this")
	}
}

func needAdmin(p auth.Principal) error {
	if !p.Admin {
		return refuse(ErrForbidden, "only an admin may do this")
	}
	return nil
}
