package manage

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Location is a place that agents check from, or should.
type Location struct {
	store.Location
	// Services counts those that are to be checked from there.
	Services int
}

// Locations lists, by name, those that a service or a token names, or that an agent serves.
func (m *Manager) Locations(ctx context.Context, p auth.Principal) ([]*Location, error) {
	tokens, err := m.AgentTokens(ctx, p)
	if err != nil {
		return nil, err
	}
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	heard, err := m.store.Locations(ctx)
	if err != nil {
		return nil, err
	}
	all := map[string]*Location{}
	named := func(name string) *Location {
		if all[name] == nil {
			all[name] = &Location{Location: store.Location{Name: name}}
		}
		return all[name]
	}
	for _, token := range tokens {
		named(token.Location)
	}
	for _, svc := range catalog.Services {
		for _, name := range svc.Locations {
			if name != monitor.Local && svc.IsProbedFrom(name) {
				named(name).Services++
			}
		}
	}
	for _, location := range heard {
		if location.Served || all[location.Name] != nil {
			named(location.Name).Location = location
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *Location) int { return strings.Compare(a.Name, b.Name) }), nil
}

// AgentTokens lists those of every location.
func (m *Manager) AgentTokens(ctx context.Context, p auth.Principal) ([]store.AgentToken, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	return m.store.AgentTokens(ctx)
}

// CreateAgentToken is for admins, since the token reads the secrets of the location's services.
func (m *Manager) CreateAgentToken(ctx context.Context, p auth.Principal, location, label string) (text string, record store.AgentToken, err error) {
	if err := needAdmin(p); err != nil {
		return "", record, err
	}
	grant := hub.Grant{Location: location, Label: label, By: p.Issuer()}
	if key, err := grant.Check(); err != nil {
		return "", record, invalid(key, "%v", err)
	}
	text, record, err = hub.IssueToken(ctx, m.store, grant)
	return text, record, m.done(ctx, p, "issued", "agent token", record.ID, err)
}

// RevokeAgentToken holds from the agent's next request.
func (m *Manager) RevokeAgentToken(ctx context.Context, p auth.Principal, id string) error {
	if err := needAdmin(p); err != nil {
		return err
	}
	if monitor.CheckName(id) != nil {
		return notFound("agent token")
	}
	return m.done(ctx, p, "revoked", "agent token", id, m.store.RevokeAgentToken(ctx, id))
}
