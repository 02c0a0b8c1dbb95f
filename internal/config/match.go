package config

import (
	"maps"
	"regexp"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

const maxLabels = 32

var labelForm = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_./-]{0,62}$`)

func (p *problems) labelName(key, name string) {
	if !labelForm.MatchString(name) {
		p.add(key, "%.70q is not a label's name: use up to 63 letters, digits, _ . / and -, starting with a letter or _", name)
	}
}

func (p *problems) labels(key string, labels map[string]string) {
	if len(labels) > maxLabels {
		p.add(key, "more than %d labels", maxLabels)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		p.labelName(key, name)
		p.line(key+"."+name, labels[name], maxTitle)
		if labels[name] == "" {
			p.add(key+"."+name, "a label needs a value")
		}
	}
}

// match accepts names that nothing has yet, since services come and go by other ways.
func (p *problems) match(m monitor.Match) {
	p.labels("match.labels", m.Labels)
	p.list("match.groups", m.Groups, maxWindowItems, func(key, group string) { p.line(key, group, maxTitle) })
	p.list("match.services", m.Services, maxWindowItems, func(key, name string) { p.check(key, monitor.CheckName(name)) })
}

// matchWarnings names what a match asks for in vain.
func (x *index) matchWarnings(m monitor.Match) (p problems) {
	if m.IsZero() {
		return nil
	}
	for _, svc := range x.Services {
		if !svc.Meta.Archived && m.Covers(svc) {
			return x.unknownNames(m)
		}
	}
	p.add("match", "this matches no service")
	return append(p, x.unknownNames(m)...)
}

func (x *index) unknownNames(m monitor.Match) (p problems) {
	for i, group := range m.Groups {
		if !x.claims().groups[group] {
			p.add(item("match.groups", i), "no service is in the group %.60q%s", group, suggest(x, group, x.claims().groups))
		}
	}
	for i, name := range m.Services {
		x.needService(&p, item("match.services", i), name, nil)
	}
	return p
}
