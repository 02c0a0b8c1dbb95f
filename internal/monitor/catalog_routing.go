package monitor

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// routing has a catalog's routes by the news that they ask for, and its overrides by rotation.
type routing struct {
	routes    map[RouteEvent][]*Route
	overrides map[string][]*Override
}

func (c *Catalog) findRouting() routing {
	r := routing{map[RouteEvent][]*Route{}, map[string][]*Override{}}
	for _, name := range slices.Sorted(maps.Keys(c.Routes)) {
		for _, kind := range RouteEvents() {
			if c.Routes[name].Asks(kind) {
				r.routes[kind] = append(r.routes[kind], c.Routes[name])
			}
		}
	}
	older := func(a, b *Override) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Name, b.Name)) }
	for _, o := range slices.SortedFunc(maps.Values(c.Overrides), older) {
		r.overrides[o.Rotation] = append(r.overrides[o.Rotation], o)
	}
	return r
}

// RoutesAsking lists, by name, the routes that carry a kind of news.
func (c *Catalog) RoutesAsking(kind RouteEvent) []*Route {
	if len(c.Routes) == 0 {
		return nil
	}
	return c.routing.get(c.findRouting).routes[kind]
}

// RoutesFor is RoutesAsking for those that match a service.
func (c *Catalog) RoutesFor(svc *Service, kind RouteEvent) (routes []*Route) {
	for _, route := range c.RoutesAsking(kind) {
		if route.Match.Covers(svc) {
			routes = append(routes, route)
		}
	}
	return routes
}

// OverridesOf lists those of a rotation in the order in which they were made.
func (c *Catalog) OverridesOf(rotation string) []*Override {
	return c.routing.get(c.findRouting).overrides[rotation]
}

// IsTarget reports whether a name is that of a channel or of a rotation.
func (c *Catalog) IsTarget(name string) bool {
	return c.Channels[name] != nil || c.Rotations[name] != nil
}

// Resolve replaces each rotation among the names with the member who is on call at a time.
func (c *Catalog) Resolve(names []string, at time.Time) []string {
	channels := slices.Clone(names)
	for i, name := range names {
		if rotation := c.Rotations[name]; rotation != nil {
			channels[i] = c.OnCall(rotation, at).Member
		}
	}
	return channels
}

// AnyOnCall replaces each rotation among the names with all who are on call in it at some time.
func (c *Catalog) AnyOnCall(names []string) (channels []string) {
	for _, name := range names {
		rotation := c.Rotations[name]
		if rotation == nil {
			channels = append(channels, name)
			continue
		}
		channels = append(channels, rotation.Members...)
		for _, o := range c.OverridesOf(name) {
			channels = append(channels, o.Member)
		}
	}
	return channels
}

// Reachable is Resolve without the channels that are gone.
func (c *Catalog) Reachable(names []string, at time.Time) []string {
	return c.Existing(c.Resolve(names, at))
}

// Unattended finds the first stretch of the week after t in which only routes could tell
// of a service's outage, and all of them are outside their hours.
func (c *Catalog) Unattended(svc *Service, t time.Time) (gap Span, found bool) {
	routes := c.RoutesFor(svc, OnDown)
	if len(svc.Alert.Channels) > 0 || len(routes) == 0 {
		return gap, false
	}
	for end := t.Add(8 * Day); t.Before(end); {
		gap = Span{t, end}
		for _, route := range routes {
			if next := route.Hours.Next(t); next.From.After(t) {
				gap = gap.Within(gap.From, next.From)
			} else {
				t = next.To
			}
		}
		if t.Equal(gap.From) {
			return gap, true
		}
	}
	return Span{}, false
}
