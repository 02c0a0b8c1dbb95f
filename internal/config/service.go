package config

import (
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/monitor"
)

// MaxTimeout is the longest that a check may be given.
const MaxTimeout = monitor.Duration(10 * time.Minute)

const (
	maxTitle     = 200
	maxRunbook   = 500
	maxListItems = 100
	maxThreshold = 10_000
	maxOutOf     = 100
	maxInterval  = monitor.Duration(366 * monitor.Day)
	second       = monitor.Duration(time.Second)
)

// CheckService lists what is wrong with a service that is to join the catalog,
// or to replace the one of its name. It reads no file and expands no variable.
func CheckService(service *monitor.Service, catalog *monitor.Catalog) []Problem {
	return newIndex(catalog).checkService(service)
}

func (x *index) checkService(s *monitor.Service) []Problem {
	p := oversized(s)
	if p != nil {
		return p
	}
	p.name(s.Name)
	p.line("title", s.Title, maxTitle)
	p.line("group", s.Group, maxTitle)
	if s.SLO != 0 && (s.SLO < 1 || s.SLO >= 100) {
		p.add("slo", "write a percentage from 1 to under 100, such as 99.9")
	}
	p.labels("labels", s.Labels)
	if u, err := url.Parse(s.Runbook); s.Runbook != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil) {
		p.add("runbook", "write a link that starts with https:// or http://, with no password: it goes out with every alert")
	}
	p.line("runbook", s.Runbook, maxRunbook)
	p.between("alert.acknowledge-for", s.Alert.AcknowledgeFor, second, maxInterval)
	p.between("interval", s.Interval, second, maxInterval)
	p.between("timeout", s.Timeout, monitor.Duration(time.Millisecond), MaxTimeout)
	p.between("alert.remind-every", s.Alert.RemindEvery, second, maxInterval)
	p.count("alert.after-failures", s.Alert.AfterFailures, 0, maxThreshold)
	p.count("alert.after-successes", s.Alert.AfterSuccesses, 0, maxThreshold)
	p.count("alert.out-of", s.Alert.OutOf, 0, maxOutOf)
	if failures, _ := s.Thresholds(); s.Alert.OutOf > 0 && s.Alert.OutOf < failures {
		p.add("alert.out-of", "must be at least after-failures, which is %d", failures)
	}
	p.between("alert.recover-for", s.Alert.RecoverFor, second, maxInterval)
	p.list("locations", s.Locations, maxListItems, func(key, location string) { p.check(key, monitor.CheckName(location)) })
	if places := len(s.CheckedFrom()); s.Quorum < 0 || s.Quorum > places {
		p.add("quorum", "use 1 to %d, the number of the service's locations", places)
	}
	p.target(s)
	x.references(&p, s)
	return p
}

func (p *problems) name(name string) {
	if name == "" {
		p.add("name", "this key is required")
	} else {
		p.check("name", monitor.CheckName(name))
	}
}

// line checks text that is shown on one line.
func (p *problems) line(key, text string, limit int) {
	if utf8.RuneCountInString(text) > limit {
		p.add(key, "longer than %d characters", limit)
	} else if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		p.add(key, "has a line break or a control character")
	}
}

// between lets zero pass, which stands for the default.
func (p *problems) between(key string, d, least, most monitor.Duration) {
	if d != 0 && d < least {
		p.add(key, "must be at least %s", least)
	} else if d > most {
		p.add(key, "must be at most %s", most)
	}
}

func (p *problems) count(key string, n, least, most int) {
	if n < least || n > most {
		p.add(key, "use a number from %d to %d", max(least, 1), most)
	}
}

// list refuses repeats, and checks the other items with each.
func (p *problems) list(key string, items []string, limit int, each func(key, item string)) {
	if len(items) > limit {
		p.add(key, "more than %d items", limit)
		return
	}
	seen := make(map[string]bool, len(items))
	for i, text := range items {
		if seen[text] {
			p.add(item(key, i), "this item is listed twice")
		} else {
			each(item(key, i), text)
		}
		seen[text] = true
	}
}
