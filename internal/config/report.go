package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/yamltree"
)

// checkAll runs the checks that the API shares, and finds each problem's line.
func (l *loader) checkAll() {
	c := l.config
	catalog := c.Catalog()
	seen := map[[2]string]place{}
	unique := func(kind, name string, at place) {
		first, taken := seen[[2]string{kind, name}]
		if taken && name != "" {
			l.report(at, Problem{"name", fmt.Sprintf("the %s at %s is already named %.60q", kind, first, name)})
		} else {
			seen[[2]string{kind, name}] = at
		}
	}
	others := newIndex(catalog)
	others.suggestions = maxSuggestions
	for i, channel := range c.Channels {
		unique("channel", channel.Name, l.channels[i].place)
		l.report(l.channels[i].place, others.checkChannel(channel)...)
	}
	for i, service := range c.Services {
		unique("service", service.Name, l.services[i])
		for _, problem := range others.checkService(service) {
			l.reportService(l.services[i], l.layers[i], problem)
		}
	}
	for i, window := range c.Maintenance {
		unique("window", window.Name, l.windows[i])
		l.report(l.windows[i], others.checkWindow(window)...)
	}
	for i, route := range c.Routes {
		unique("route", route.Name, l.routes[i])
		l.report(l.routes[i], others.checkRoute(route)...)
	}
	for i, rotation := range c.Rotations {
		unique("rotation", rotation.Name, l.rotations[i].place)
		l.report(l.rotations[i].place, others.checkRotation(rotation)...)
	}
	for i, rule := range c.Access {
		unique("rule", rule.Name, l.access[i])
		l.report(l.access[i], others.checkAccessRule(rule)...)
	}
	for i, page := range c.StatusPages {
		unique("status page", page.Name, l.statusPages[i].place)
		l.report(l.statusPages[i].place, others.checkStatusPage(page, c.ExternalURL)...)
	}
	for _, problem := range others.checkSettings(c) {
		l.report(l.sections[steps(problem.Key)[0]], problem)
	}
	l.warn(catalog)
}

// reportService points at the defaults or the template that the service took the value from.
func (l *loader) reportService(at place, layers []layer, problem Problem) {
	if strings.HasPrefix(problem.Key, "tls.") {
		// A certificate and its key are checked together, so either may get the blame.
		for _, source := range append(slices.Clip(layers), layer{place: at}) {
			if _, n, found := locate(source.Node, "tls"); found && l.hasFailed(n) {
				return
			}
		}
	}
	if _, _, own := locate(at.Node, problem.Key); !own {
		for _, source := range slices.Backward(layers) {
			if _, n, inherited := locate(source.Node, problem.Key); inherited {
				if l.hasFailed(n) {
					return
				}
				problem.Message = l.conceal(problem.Message, n) + fmt.Sprintf(" (from %s at %s)", source.what, place{source.file, n})
				break
			}
		}
	}
	l.report(at, problem)
}

func (l *loader) report(at place, problems ...Problem) {
	for _, problem := range problems {
		line, n, _ := locate(at.Node, problem.Key)
		if !l.hasFailed(n) {
			problem.Message = l.conceal(problem.Message, n)
			l.faults = append(l.faults, Fault{File: at.file, Line: line, Problem: problem})
		}
	}
}

func (l *loader) hasFailed(n *yaml.Node) bool {
	return l.failed[n] || (len(l.failed) > 0 && slices.ContainsFunc(n.Content, l.hasFailed))
}

// conceal puts the reference back where a message quotes what a variable under n holds.
func (l *loader) conceal(message string, n *yaml.Node) string {
	for _, child := range n.Content {
		message = l.conceal(message, child)
	}
	for _, match := range reference.FindAllStringSubmatch(n.Value, -1) {
		name := match[1] + match[3]
		value := l.config.origin.values[name]
		// Messages cut a long value short, so its beginnings are looked for too.
		for end := min(len(value), len(message)); end >= min(max(len(value), 4), 16); end-- {
			quoted := strconv.Quote(value[:end])
			message = strings.NewReplacer(value[:end], "${"+name+"}", quoted[1:len(quoted)-1], "${"+name+"}").Replace(message)
		}
	}
	return message
}

func steps(key string) []string {
	return strings.FieldsFunc(key, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

// locate follows a Problem's key as far as the nodes go.
func locate(n *yaml.Node, key string) (line int, deepest *yaml.Node, whole bool) {
	if n == nil {
		return 0, nil, false
	}
	line = n.Line
	for _, step := range steps(key) {
		if i, err := strconv.Atoi(step); err == nil && n.Kind == yaml.SequenceNode && i < len(n.Content) {
			line, n = n.Content[i].Line, n.Content[i]
		} else if pair := yamltree.Find(n, step); pair.Key != nil {
			line, n = pair.Key.Line, pair.Value
		} else {
			return line, n, false
		}
	}
	return line, n, true
}
