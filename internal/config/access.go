package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	maxRuleSubjects = 1000
	maxSubject      = 255
)

func (l *loader) readAccess() {
	repeats := map[string]int{}
	for _, at := range l.access {
		rule := &monitor.AccessRule{}
		l.decodeAt(at, rule)
		rule.Role = monitor.Role(strings.ToLower(string(rule.Role)))
		if rule.Name == "" {
			rule.Name = nameOf("rule", repeats, fmt.Appendf(nil, "%t %q %q %q %q %q", rule.Everyone, rule.Subjects, rule.Claim, rule.Value, rule.Role, rule.Match))
		}
		rule.Meta.Source = monitor.FromFile
		l.config.Access = append(l.config.Access, rule)
	}
}

// nameOf makes a name from a definition's content, so that it survives a change to the list's order.
func nameOf(kind string, repeats map[string]int, content []byte) string {
	digest := sha256.Sum256(content)
	name := fmt.Sprintf("%s-%x", kind, digest[:4])
	if repeats[name]++; repeats[name] > 1 {
		return fmt.Sprintf("%s-%d", name, repeats[name])
	}
	return name
}

// CheckAccessRule lists what is wrong with a rule that is to join the catalog.
func CheckAccessRule(rule *monitor.AccessRule, catalog *monitor.Catalog) []Problem {
	return newIndex(catalog).checkAccessRule(rule)
}

func (x *index) checkAccessRule(r *monitor.AccessRule) []Problem {
	p := oversized(r)
	if p != nil {
		return p
	}
	p.name(r.Name)
	p.room("access rules", len(x.Access), x.Access[r.Name] != nil)
	p.match(r.Match)
	if !slices.Contains(monitor.Roles(), r.Role) {
		p.add("role", "%.40q is not a role: use viewer, responder or owner", r.Role)
	}
	ways := slices.DeleteFunc([]bool{r.Everyone, len(r.Subjects) > 0, r.Claim != ""}, func(used bool) bool { return !used })
	if len(ways) != 1 {
		p.add("subjects", "say whom the rule is for in one way: everyone, subjects, or a claim and its value")
	}
	p.list("subjects", r.Subjects, maxRuleSubjects, func(key, subject string) {
		p.line(key, subject, maxSubject)
		if subject == "" || strings.TrimSpace(subject) != subject {
			p.add(key, "a subject is not empty, and has no space at either end")
		}
	})
	p.line("claim", r.Claim, maxSubject)
	p.line("value", r.Value, maxSubject)
	if (r.Claim == "") != (r.Value == "") {
		p.add("value", "a claim and its value go together, as in {claim: groups, value: oncall}")
	}
	return p
}
