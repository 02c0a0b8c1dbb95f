package manage

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Routes are for admins: one can name anyone's services.
func (m *Manager) Routes() Collection[monitor.Route] {
	return Collection[monitor.Route]{m: m, what: "route", table: m.store.Routes(), check: config.CheckRoute}
}

// RouteWarnings tells an admin, for each route by name, the ways in which it may tell nobody.
func (m *Manager) RouteWarnings(ctx context.Context, p auth.Principal) (map[string][]string, error) {
	catalog, err := m.adminCatalog(ctx, p)
	if err != nil {
		return nil, err
	}
	warnings := map[string][]string{}
	for name, problems := range config.RouteWarnings(catalog) {
		for _, problem := range problems {
			warnings[name] = append(warnings[name], problem.Message)
		}
	}
	return warnings, nil
}

// Explain tells a member who would hear of their service's news, if it were announced at a time.
func (m *Manager) Explain(ctx context.Context, p auth.Principal, name string, at time.Time) ([]alerting.Telling, error) {
	s, err := m.scopeOf(ctx, p, name)
	if err != nil {
		return nil, err
	}
	svc, err := s.need(name, monitor.Viewer)
	if err != nil {
		return nil, err
	}
	return alerting.Explain(s.Catalog, svc, at), invalidTime("at", at)
}

func invalidTime(key string, t time.Time) error {
	if year := t.UTC().Year(); year < 1970 || year > 2200 {
		return invalid(key, "use a year from 1970 to 2200")
	}
	return nil
}

// targetInUse refuses the deletion of a channel or a rotation that something names, whose
// alerts would then reach nobody.
func targetInUse(catalog *monitor.Catalog, name string) error {
	if users := usersOf(catalog)[name]; len(users) > 0 {
		return refuse(ErrConflict, "services still alert this channel: take it out of %s first", someNames(users))
	}
	for _, other := range catalog.Channels {
		if other.Fallback == name {
			return refuse(ErrConflict, "this channel is the fallback of %s: give that another first", other.Name)
		}
	}
	if users := routingUsers(catalog)[name]; len(users) > 0 {
		return refuse(ErrConflict, "%s still names it: take it out there first", users[0])
	}
	return nil
}

// routingUsers has the routes and rotations that name each channel or rotation, in words.
func routingUsers(catalog *monitor.Catalog) map[string][]string {
	users := map[string][]string{}
	add := func(user string, names ...string) {
		for _, name := range names {
			if !slices.Contains(users[name], user) {
				users[name] = append(users[name], user)
			}
		}
	}
	for _, route := range sortedValues(catalog.Routes) {
		add("the route "+route.Name, route.Targets()...)
	}
	for _, rotation := range sortedValues(catalog.Rotations) {
		add("the rotation "+rotation.Name, rotation.Members...)
	}
	for _, page := range sortedValues(catalog.StatusPages) {
		add("the status page "+page.Name, page.Subscribe.Mail)
	}
	for _, o := range sortedValues(catalog.Overrides) {
		if time.Now().Before(o.Until) {
			add("an override of "+o.Rotation, o.Member)
		}
	}
	return users
}

// RoutingUsers tells an admin which routes and rotations name each channel, in words.
func (m *Manager) RoutingUsers(ctx context.Context, p auth.Principal) (map[string][]string, error) {
	catalog, err := m.adminCatalog(ctx, p)
	if err != nil {
		return nil, err
	}
	return routingUsers(catalog), nil
}
