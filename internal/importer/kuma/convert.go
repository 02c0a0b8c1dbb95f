package kuma

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/monitor"
)

// watch is one monitor on its way to being a service.
type watch struct {
	row
	source  *Source
	subject string
	service importer.Entry
}

func (w *watch) note(format string, args ...any) { w.source.Note(w.subject, format, args...) }

func (w *watch) pause(format string, args ...any) {
	w.source.Pause(w.subject, &w.service, format, args...)
}

func seconds(n float64) monitor.Duration {
	return monitor.Duration(time.Duration(math.Round(n*1000)) * time.Millisecond)
}

func (s *Source) convert() {
	s.notifications()
	monitors, sections := s.byID("monitor", "id"), s.sections()
	var watches []*watch
	var titles []importer.Titled
	for _, m := range s.tables["monitor"] {
		w := &watch{row: m, source: s, subject: fmt.Sprintf("monitor %q (%d)", m.raw("name"), m.id("id"))}
		if m.raw("type") == "group" {
			w.note("a group is not checked here: it names the group of its members, which also get its notifications")
			continue
		}
		var path []string
		for _, parent := range slices.Backward(ancestors(m, monitors)) {
			path = append(path, parent.word("name"))
		}
		if len(path) == 0 && sections[m.id("id")] != nil {
			path = []string{sections[m.id("id")].word("name")}
		}
		watches = append(watches, w)
		titles = append(titles, importer.Titled{Group: strings.Join(path, " / "), Title: m.word("name")})
	}
	links, tags := s.byID("monitor_notification", "monitor_id"), s.byID("monitor_tag", "monitor_id")
	for i, name := range importer.Names(titles) {
		w, id := watches[i], watches[i].id("id")
		w.service.Set("name", name)
		if titles[i].Title != name {
			w.service.Set("title", titles[i].Title)
		}
		w.service.Set("group", titles[i].Group)
		if reason := w.target(); reason != "" {
			s.LeaveOut(w.subject, "%s", reason)
			continue
		}
		family := append(ancestors(w.row, monitors), w.row)
		channels := w.alert(family, links)
		w.service.Set("public", sections[id] != nil)
		w.service.Set("paused", slices.ContainsFunc(family, func(m row) bool { return m.raw("active") != "" && !m.is("active") }))
		w.service.Set("aliases", []string{fmt.Sprintf("kuma:%d", id)})
		if tags[id] != nil {
			w.note("not carried over: tags")
		}
		w.unused("description")
		if s.AddService(w.subject, &w.service, channels) {
			s.services[id] = name
		}
	}
	s.maintenance(monitors)
	s.settings()
	s.statusPages()
}

// ancestors lists a monitor's groups, the nearest first.
func ancestors(m row, monitors map[int][]row) (groups []row) {
	const maxNesting = 20 // This also ends a circle.
	for len(groups) < maxNesting && monitors[m.id("parent")] != nil && m.id("parent") != 0 {
		m = monitors[m.id("parent")][0]
		groups = append(groups, m)
	}
	return groups
}

// unused reports those of the fields that are set.
func (w *watch) unused(keys ...string) {
	for _, key := range keys {
		if text := w.raw(key); text != "" && text != "0" && text != "false" {
			w.note("not carried over: %s", key)
		}
	}
}

func (w *watch) alert(family []row, links map[int][]row) (channels []string) {
	interval, retries := w.number("interval"), w.id("maxretries")
	retryInterval := w.number("retry_interval")
	if retryInterval == 0 {
		retryInterval = interval
	}
	if w.raw("type") == "push" {
		// Kuma waits out its retries before it calls a silent job down.
		w.service.Set("heartbeat.grace", seconds(1+float64(retries)*retryInterval))
	} else {
		w.service.Set("alert.after-failures", retries+1)
		w.service.Set("alert.after-successes", 1)
		if retries > 0 && retryInterval != interval {
			w.note("its retry interval is not carried over: a failing service is checked at its usual interval")
		}
	}
	w.service.Set("alert.remind-every", seconds(w.number("resend_interval")*interval))
	for _, m := range family {
		for _, link := range links[m.id("id")] {
			if name := w.source.channels[link.id("notification_id")]; name == "" {
				w.note("NO ALERT goes to notification %d, which is not carried over", link.id("notification_id"))
			} else if !slices.Contains(channels, name) {
				channels = append(channels, name)
			}
		}
	}
	return channels
}

// sections has, for each monitor on a status page, its section of the first such page.
func (s *Source) sections() map[int]row {
	groups, sections := s.byID("group", "id"), map[int]row{}
	for _, link := range s.tables["monitor_group"] {
		if id, group := link.id("monitor_id"), groups[link.id("group_id")]; group != nil && group[0].is("public") && sections[id] == nil {
			sections[id] = group[0]
		}
	}
	return sections
}

func (s *Source) settings() {
	if s.db == nil {
		return
	}
	s.Settings.Set("external-url", s.setting("primaryBaseURL").word("value"))
	if days := s.setting("keepDataPeriodDays").id("value"); days > 0 {
		s.Settings.Set("retention.days", days)
		s.Note("settings", "Kuma deleted history after %d days; tocsin does once you set retention.enabled", days)
	}
	s.Note("settings", "users and API keys are not carried over: tocsin prints a sign-in link at its first start")
}
