package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	maxRouteSteps = 20
	// MaxRoutes bounds the routes, and the rotations, since each failed check goes through all.
	MaxRoutes = 1000
)

// CheckRoute lists what is wrong with a route that is to join the catalog.
func CheckRoute(route *monitor.Route, catalog *monitor.Catalog) []Problem {
	return newIndex(catalog).checkRoute(route)
}

func (x *index) checkRoute(r *monitor.Route) []Problem {
	p := oversized(r)
	if p != nil {
		return p
	}
	p.name(r.Name)
	p.room("routes", len(x.Routes), x.Routes[r.Name] != nil)
	p.match(r.Match)
	for i, kind := range r.Events {
		if !slices.Contains(monitor.RouteEvents(), kind) {
			p.add(item("events", i), "%.40q is not an event: use down, degraded, maintenance or acknowledged", kind)
		}
	}
	if h := r.Hours; h != nil {
		p.hours(h)
	}
	p.between("repeat-every", r.RepeatEvery, second, maxInterval)
	if len(r.Steps) == 0 || len(r.Steps) > maxRouteSteps {
		p.add("steps", "a route has 1 to %d steps, as in [{to: [ops]}]", maxRouteSteps)
		return p
	}
	for i, step := range r.Steps {
		key := item("steps", i)
		p.between(key+".after", step.After, 0, maxInterval)
		if i > 0 && step.After < r.Steps[i-1].After {
			p.add(key+".after", "this counts from the announcement, so it cannot be less than the %s of the step before", r.Steps[i-1].After)
		}
		if len(step.To) == 0 {
			p.add(key+".to", "name the channels or rotations to tell")
		}
		p.list(key+".to", step.To, maxListItems, func(key, name string) { x.needChannel(&p, key, name) })
	}
	return p
}

// room refuses a definition past MaxRoutes of its kind. counted says that it is among the others.
func (p *problems) room(kind string, others int, counted bool) {
	if others > MaxRoutes || others == MaxRoutes && !counted {
		p.add("", "there can be at most %d %s", MaxRoutes, kind)
	}
}

func (p *problems) hours(h *monitor.Hours) {
	for i, day := range h.Days {
		_, err := monitor.ParseWeekday(day)
		p.check(item("hours.days", i), err)
	}
	_, err := monitor.ParseClock(h.From)
	p.check("hours.from", err)
	_, err = monitor.ParseClock(h.To)
	p.check("hours.to", err)
	_, err = monitor.LoadZone(h.Timezone)
	p.check("hours.timezone", err)
}

// RouteWarnings lists, by name, the ways in which each route may tell nobody, although it is valid.
func RouteWarnings(catalog *monitor.Catalog) map[string][]Problem {
	return newIndex(catalog).routeWarnings()
}

func (x *index) routeWarnings() map[string][]Problem {
	warnings := map[string][]Problem{}
	for name, route := range x.Routes {
		warnings[name] = append(x.matchWarnings(route.Match), x.stepWarnings(route)...)
	}
	if !slices.ContainsFunc(x.RoutesAsking(monitor.OnDown), func(r *monitor.Route) bool { return r.Hours != nil }) {
		return warnings
	}
	seen, warned := map[string]bool{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(x.Services)) {
		svc := x.Services[name]
		if svc.Paused || svc.Meta.Archived || len(svc.Alert.Channels) > 0 {
			continue
		}
		var routes []string
		for _, route := range x.RoutesFor(svc, monitor.OnDown) {
			routes = append(routes, route.Name)
		}
		// Services with the same routes have the same gaps.
		if key := strings.Join(routes, " "); !seen[key] {
			seen[key] = true
			gap := Unattended(svc, x.Catalog)
			for _, route := range routes {
				if gap != "" && !warned[route] {
					warnings[route], warned[route] = append(warnings[route], Problem{"hours", gap}), true
				}
			}
		}
	}
	return warnings
}

// stepWarnings names what a route's steps ask for in vain.
func (x *index) stepWarnings(r *monitor.Route) (p problems) {
	for i, step := range r.Steps {
		for _, name := range step.To {
			key, channels := item("steps", i)+".to", []string{name}
			if rotation := x.Rotations[name]; rotation != nil {
				channels = slices.Compact(slices.Sorted(slices.Values(rotation.Members)))
			}
			for _, channel := range channels {
				if x.Channels[channel] == nil {
					p.add(key, "the channel %s, which step %d would tell, no longer exists", channel, i+1)
				}
			}
		}
	}
	if !r.Asks(monitor.OnDown) && !r.Asks(monitor.OnDegraded) && (len(r.Steps) > 1 || r.Steps[0].After > 0) {
		p.add("steps", "without down or degraded in events, only the first step is taken, and at once")
	}
	if !r.Asks(monitor.OnDown) && r.RepeatEvery > 0 {
		p.add("repeat-every", "without down in events, the steps do not start again")
	}
	return p
}

// Unattended says when in the coming week nobody would be told of a service's outage, since
// all its routes are outside their hours. It is empty if there is no such time.
func Unattended(svc *monitor.Service, catalog *monitor.Catalog) string {
	gap, found := catalog.Unattended(svc, time.Now())
	if !found {
		return ""
	}
	zone, err := monitor.LoadZone(catalog.RoutesFor(svc, monitor.OnDown)[0].Hours.Timezone)
	if err != nil {
		zone = time.UTC
	}
	return fmt.Sprintf("outside its routes' hours nobody is told that %s is down: such an outage next waits until %s", svc.Name, gap.To.In(zone).Format("Monday 15:04 MST"))
}
