package manage

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// The types here tell beforehand what would be refused, so that a page offers only
// what the caller may do, without knowing the rules. Each asks the rule that refuses.

// Abilities are the rights that do not depend on any service.
type Abilities struct {
	// Channels covers changing and testing them, seeing what waits for each, and routes and rotations.
	Channels bool
	People   bool
	// Locations covers seeing the agents, and making and revoking their tokens.
	Locations bool
	// AdminTokens is making a token with the admin's scope, or for someone else.
	AdminTokens bool
	Aliases     bool
	// Publish is putting a service on the public status page.
	Publish bool
	// HoldGroups is silencing a group, and planning maintenance for one or for everything.
	HoldGroups bool
	// Correct is counting a span of the past as maintenance.
	Correct bool
	// AllServices is seeing every service, with no membership.
	AllServices bool
}

// AbilitiesOf returns the caller's.
func AbilitiesOf(p auth.Principal) Abilities {
	admin := needAdmin(p) == nil
	return Abilities{Channels: admin, People: admin, Locations: admin, AdminTokens: admin, Aliases: admin, Publish: admin, HoldGroups: admin, Correct: admin, AllServices: admin}
}

// ServiceRights is what the caller may do with one service.
type ServiceRights struct {
	// Responds covers silences, incidents and deliveries.
	Responds bool
	// Owns covers members and maintenance.
	Owns bool
	// Edits covers changing, pausing and archiving its definition.
	Edits bool
}

func rightsOn(svc *monitor.Service, role monitor.Role) ServiceRights {
	return ServiceRights{
		Responds: allow(role, monitor.Responder) == nil && !svc.Meta.Archived,
		Owns:     allow(role, monitor.Owner) == nil && !svc.Meta.Archived,
		Edits:    mayEdit(svc, role, AnyVersion) == nil,
	}
}

// mayEdit says why someone with the role may not change the service's definition.
func mayEdit(svc *monitor.Service, role monitor.Role, version int64) error {
	if err := allow(role, monitor.Owner); err != nil {
		return err
	}
	if svc.Meta.Archived {
		return refuse(ErrNotFound, "the service is archived: restore it first")
	}
	return Changeable(svc.Meta, version)
}

// Rights are the caller's on windows and silences.
type Rights struct{ scope *accessScope }

// Rights returns the caller's, as they are now.
func (m *Manager) Rights(ctx context.Context, p auth.Principal) (Rights, error) {
	s, err := m.scope(ctx, p)
	return Rights{s}, err
}

// ChangesWindow reports whether the caller may edit and delete a window.
func (r Rights) ChangesWindow(name string) bool {
	return slices.ContainsFunc(r.scope.Windows, func(w *monitor.Window) bool {
		return w.Name == name && r.scope.mayChangeWindow(w, AnyVersion) == nil
	})
}

// EndsSilence reports whether the caller may end a silence.
func (r Rights) EndsSilence(silence monitor.Silence) bool { return r.scope.maySilence(silence) == nil }
