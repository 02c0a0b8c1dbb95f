package config

import (
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Warnings lists the ways in which an outage of a service could tell nobody, although
// its definition is valid.
func Warnings(s *monitor.Service, catalog *monitor.Catalog) []Problem {
	var p problems
	if s.Paused || s.Meta.Archived {
		return nil
	}
	if len(s.Alert.Channels) == 0 && catalog.AlertsAnyone() && len(catalog.RoutesFor(s, monitor.OnDown)) == 0 {
		p.add("alert.channels", "no channel hears of this service, while others have channels")
	}
	for _, name := range s.Alert.Channels {
		if !catalog.IsTarget(name) {
			p.add("alert.channels", "the channel %s no longer exists: choose another", name)
		}
	}
	remote := slices.ContainsFunc(s.Locations, func(location string) bool { return location != monitor.Local })
	if remote && len(catalog.Notices) == 0 {
		p.add("locations", "nobody hears when an agent falls silent: set notices.channels")
	}
	if h := s.Heartbeat; h != nil && h.Every == 0 && h.Cron == "" {
		p.add("heartbeat", "the job is never late, so nobody hears if it stops running: set every or cron")
	}
	lists := map[string][]string{"conditions": s.Conditions, "warn": s.Warn}
	for i, step := range s.Steps {
		lists[item("steps", i)+".conditions"], lists[item("steps", i)+".warn"] = step.Conditions, step.Warn
	}
	for key, texts := range lists {
		for i, text := range texts {
			if !strings.Contains(text, "(") {
				continue
			}
			if c, err := condition.Parse(text); err == nil && c.Doubt() != "" {
				p.add(item(key, i), "%s", c.Doubt())
			}
		}
	}
	slices.SortStableFunc(p, func(a, b Problem) int { return strings.Compare(a.Key, b.Key) })
	return p
}

// warn notes the config's warnings. One that is wrong has its faults to mend first.
func (l *loader) warn(catalog *monitor.Catalog) {
	if len(l.faults) > 0 {
		return
	}
	for i, window := range l.config.Maintenance {
		warn := func(key, message string) { l.warnAt(l.windows[i], Problem{key, message}) }
		if gap := window.ShortestGap(time.Now()); gap > 0 && window.Duration.Std() > gap {
			warn("duration", "the window starts again before it has ended, so it may hold alerts back for good")
		}
		if _, err := monitor.LoadZone(window.Timezone); err != nil {
			warn("timezone", "Local is each machine's own zone: name one, such as Europe/Berlin")
		}
	}
	for i, service := range l.config.Services {
		l.warnAt(l.services[i], Warnings(service, catalog)...)
	}
	others := newIndex(catalog)
	others.suggestions = maxSuggestions
	ofRoutes := others.routeWarnings()
	for i, route := range l.config.Routes {
		l.warnAt(l.routes[i], ofRoutes[route.Name]...)
	}
	for i, rule := range l.config.Access {
		if rule.Claim != "" && l.config.Auth.Issuer == "" {
			l.warnAt(l.access[i], Problem{"claim", "nobody has a claim, since there is no auth.issuer"})
		}
	}
}

func (l *loader) warnAt(at place, problems ...Problem) {
	for _, problem := range problems {
		line, n, _ := locate(at.Node, problem.Key)
		problem.Message = l.conceal(problem.Message, n)
		l.config.Warnings = append(l.config.Warnings, Fault{File: at.file, Line: line, Problem: problem})
	}
}
