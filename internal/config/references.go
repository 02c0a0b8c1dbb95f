package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// maxSuggestions bounds the searches for a similar name, each of which reads every name.
const maxSuggestions = 20

// index answers questions about the other definitions without a search for each service.
type index struct {
	*monitor.Catalog
	// claims is made when it is first needed, which for most edits of one service is never.
	claims func() claims
	// followed has the services whose dependencies were searched for a circle.
	followed map[string]bool
	// suggestions is how many more similar names to offer. The API's callers get
	// none, as they may not see every service.
	suggestions int
}

// claims has the services that have each token and each alias, and the groups in use.
type claims struct {
	tokens, aliases map[string][]*monitor.Service
	// formers has those of the file by their renamed-from.
	formers map[string][]*monitor.Service
	groups  map[string]bool
}

func newIndex(catalog *monitor.Catalog) *index {
	return &index{Catalog: catalog, followed: map[string]bool{}, claims: sync.OnceValue(func() claims { return claimsIn(catalog) })}
}

func claimsIn(catalog *monitor.Catalog) claims {
	c := claims{map[string][]*monitor.Service{}, map[string][]*monitor.Service{}, map[string][]*monitor.Service{}, map[string]bool{}}
	for _, s := range catalog.Services {
		c.groups[s.Group] = true
		if s.Meta.Archived {
			continue
		}
		for _, token := range s.Heartbeat.Tokens() {
			c.tokens[token] = append(c.tokens[token], s)
		}
		if s.RenamedFrom != "" && s.Meta.Source == monitor.FromFile {
			c.formers[s.RenamedFrom] = append(c.formers[s.RenamedFrom], s)
		}
		for _, alias := range s.Aliases {
			c.aliases[alias] = append(c.aliases[alias], s)
		}
	}
	return c
}

func (x *index) references(p *problems, s *monitor.Service) {
	another := func(other *monitor.Service) bool { return other.Name != s.Name }
	p.list("alert.channels", s.Alert.Channels, maxListItems, func(key, name string) { x.needChannel(p, key, name) })
	p.list("depends-on", s.DependsOn, maxListItems, func(key, name string) {
		if name == s.Name {
			p.add(key, "a service cannot depend on itself")
		} else {
			x.needService(p, key, name, cmp.Or(x.Services[s.Name], &monitor.Service{}).DependsOn)
		}
	})
	if circle := x.circle(s); circle != nil {
		p.add("depends-on", "the dependencies form a circle: %.500s", strings.Join(circle, " -> "))
	}
	p.list("aliases", s.Aliases, maxListItems, func(key, alias string) {
		p.line(key, alias, 2*maxTitle+1)
		if slices.ContainsFunc(x.claims().aliases[alias], another) {
			p.add(key, "another service also has the alias %.60q", alias)
		}
	})
	if s.RenamedFrom != "" {
		x.renamedFrom(p, s)
	}
	if x.sharesToken(s) != nil {
		p.add("heartbeat.token", "another service has the same token; each needs its own, as the token says which one is calling")
	}
}

func (x *index) renamedFrom(p *problems, s *monitor.Service) {
	const key = "renamed-from"
	p.check(key, monitor.CheckName(s.RenamedFrom))
	switch former := x.Services[s.RenamedFrom]; {
	case s.RenamedFrom == s.Name:
		p.add(key, "this is the service's own name")
	case s.Meta.Source != monitor.FromFile: // Whatever is later given a former name in the API is another service.
	case former != nil && !former.Meta.Archived:
		p.add(key, "the config still has a service %q: take that out, or this key", s.RenamedFrom)
	case len(x.claims().formers[s.RenamedFrom]) > 1:
		p.add(key, "another service is also renamed from %.60q, and only one can have its history", s.RenamedFrom)
	}
}

// sharesToken returns another service that has the token of s, and may not.
func (x *index) sharesToken(s *monitor.Service) *monitor.Service {
	for _, token := range s.Heartbeat.Tokens() {
		for _, other := range x.claims().tokens[token] {
			// Gatus's push route names the service beside the token, so there one token may serve several.
			if other.Name != s.Name && (len(s.Aliases) == 0 || len(other.Aliases) == 0) {
				return other
			}
		}
	}
	return nil
}

// Rival names a service that has taken an archived one's token or alias, and says which.
func Rival(archived *monitor.Service, catalog *monitor.Catalog) (name, what string) {
	x := newIndex(catalog)
	if other := x.sharesToken(archived); other != nil {
		return other.Name, "token"
	}
	for _, alias := range archived.Aliases {
		if others := x.claims().aliases[alias]; len(others) > 0 {
			return others[0].Name, "alias"
		}
	}
	return "", ""
}

// InCircle reports whether restoring an archived service would close a circle of dependencies.
func InCircle(archived *monitor.Service, catalog *monitor.Catalog) bool {
	return slices.Contains(newIndex(catalog).circle(archived), archived.Name)
}

// needChannel accepts a rotation too, which stands wherever a channel can.
func (x *index) needChannel(p *problems, key, name string) {
	switch {
	case x.IsTarget(name):
	case len(x.Rotations) == 0:
		p.add(key, "there is no channel %.60q%s", name, suggest(x, name, x.Channels))
	default:
		p.add(key, "there is no channel or rotation %.60q%s", name, cmp.Or(suggest(x, name, x.Channels), suggest(x, name, x.Rotations)))
	}
}

// needService accepts an archived one among those that the definition named before.
func (x *index) needService(p *problems, key, name string, before []string) {
	if service := x.Services[name]; service == nil || service.Meta.Archived && !slices.Contains(before, name) {
		p.add(key, "there is no service %.60q%s", name, suggest(x, name, x.Services))
	}
}

func suggest[T any](x *index, name string, known map[string]T) string {
	if x.suggestions == 0 {
		return ""
	}
	x.suggestions--
	return yamltree.DidYouMean(name, slices.Collect(maps.Keys(known)))
}

// circle returns a circle of dependencies that can be reached from start, or nil.
// An index follows each service once, so it reports a circle once.
func (x *index) circle(start *monitor.Service) []string {
	var path, found []string
	onPath := map[string]int{}
	var follow func(s *monitor.Service)
	follow = func(s *monitor.Service) {
		onPath[s.Name] = len(path)
		path = append(path, s.Name)
		for _, name := range s.DependsOn {
			next := x.Services[name]
			if at, again := onPath[name]; again && name != s.Name && found == nil {
				found = append(slices.Clone(path[at:]), name)
			} else if !again && next != nil && !next.Meta.Archived && !x.followed[name] {
				follow(next)
			}
		}
		path = path[:len(path)-1]
		delete(onPath, s.Name)
		x.followed[s.Name] = true
	}
	if len(start.DependsOn) > 0 && !x.followed[start.Name] {
		follow(start)
	}
	return found
}
