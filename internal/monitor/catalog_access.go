package monitor

import (
	"cmp"
	"maps"
	"math/bits"
	"reflect"
	"slices"
	"strings"
)

// grants has, for each service, the access rules that match it. It lets a request find a
// role by a few word operations, however many rules there are.
type grants struct {
	// rules has those with the highest role first.
	rules    []*AccessRule
	matching map[string]ruleSet
}

// ruleSet has a bit for each of the rules of some grants.
type ruleSet []uint64

func (g *grants) choose(wanted func(*AccessRule) bool) (set ruleSet) {
	for i, rule := range g.rules {
		if wanted(rule) {
			set = append(set, make(ruleSet, i/64+1-len(set))...)
			set[i/64] |= 1 << (i % 64)
		}
	}
	return set
}

func (g *grants) add(svc *Service) {
	g.matching[svc.Name] = g.choose(func(rule *AccessRule) bool { return rule.Match.Covers(svc) })
}

func (c *Catalog) findGrants() *grants {
	g := &grants{matching: make(map[string]ruleSet, len(c.Services))}
	g.rules = slices.SortedFunc(maps.Values(c.Access), func(a, b *AccessRule) int {
		return cmp.Or(b.Role.rank()-a.Role.rank(), strings.Compare(a.Name, b.Name))
	})
	for _, svc := range c.Services {
		g.add(svc)
	}
	return g
}

// inheritGrants looks again only at the edited services, unless the rules have changed.
func (c *Catalog) inheritGrants(earlier *Catalog, edited []*Service) {
	known := earlier.grants.value.Load()
	if known == nil || !reflect.DeepEqual(c.Access, earlier.Access) {
		return
	}
	g := &grants{(*known).rules, maps.Clone((*known).matching)}
	for _, svc := range edited {
		g.add(svc)
	}
	c.grants.value.Store(&g)
}

// RolesByRule returns what gives the highest role on a service by the rules that are for someone.
func (c *Catalog) RolesByRule(isFor func(*AccessRule) bool) func(service string) Role {
	var g *grants
	var theirs ruleSet
	if len(c.Access) > 0 {
		g = c.grants.get(c.findGrants)
		theirs = g.choose(isFor)
	}
	if theirs == nil {
		return func(string) Role { return "" }
	}
	return func(service string) Role {
		matching := g.matching[service]
		for i := range min(len(matching), len(theirs)) {
			if both := matching[i] & theirs[i]; both != 0 {
				return g.rules[i*64+bits.TrailingZeros64(both)].Role
			}
		}
		return ""
	}
}

// RulesOn lists the access rules that match a service, which need not be stored, by name.
func (c *Catalog) RulesOn(svc *Service) (rules []*AccessRule) {
	for _, name := range slices.Sorted(maps.Keys(c.Access)) {
		if c.Access[name].Match.Covers(svc) {
			rules = append(rules, c.Access[name])
		}
	}
	return rules
}
