package manage

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// formerOf returns the service whose past a draft asks for, or nil if it asks for none.
func (s *accessScope) formerOf(draft, stored *monitor.Service) (*monitor.Service, error) {
	if archived := s.Services[draft.Name]; stored == nil && s.restores(archived) {
		stored = archived // Its key may have acted already.
	}
	name := monitor.Renamed(monitor.Change[monitor.Service]{Before: stored, After: draft})
	switch former := s.Services[name]; {
	case name == "" || name == draft.Name:
		return nil, nil //nolint:nilnil // Most drafts rename nothing.
	case s.restores(former):
		return former, nil
	case !s.sees(name):
		return nil, invalid("renamed-from", "there is no service %.60q", name)
	default:
		return former, mayEdit(former, s.role(name), AnyVersion)
	}
}

// RenameService gives a service another name, with its history, incidents and members.
func (m *Manager) RenameService(ctx context.Context, p auth.Principal, name, to string) (Service, error) {
	stored, err := m.ServiceToEdit(ctx, p, name)
	if err != nil {
		return Service{}, err
	}
	if to == name {
		return Service{}, invalid("name", "that is its name now")
	}
	s, err := m.scope(ctx, p)
	if err != nil {
		return Service{}, err
	}
	// The key would not act again, and both would be in use.
	if archived := s.Services[to]; s.restores(archived) && archived.RenamedFrom == name {
		return Service{}, &ArchivedError{to}
	}
	stored.Name, stored.RenamedFrom = to, name
	return m.PutNewService(ctx, p, stored.Service)
}
