package kuma

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/monitor"
)

func (s *Source) maintenance(monitors map[int][]row) {
	links := s.byID("monitor_maintenance", "maintenance_id")
	for _, m := range s.tables["maintenance"] {
		subject := fmt.Sprintf("maintenance %q", m.raw("title"))
		var window importer.Entry
		window.Set("title", m.word("title"))
		services := s.covered(links[m.id("id")], monitors)
		reason := s.schedule(subject, m, &window)
		switch {
		case !m.is("active"):
			reason = "it is paused"
		case len(services) == 0:
			reason = "none of its monitors is"
		}
		if reason != "" {
			s.Note(subject, "not carried over, as %s", reason)
			continue
		}
		s.AddWindow(subject, &window, services)
	}
}

// covered lists the services that are linked to a window, themselves or by a group.
func (s *Source) covered(links []row, monitors map[int][]row) (services []string) {
	linked := map[int]bool{}
	for _, link := range links {
		linked[link.id("monitor_id")] = true
	}
	for _, m := range s.tables["monitor"] {
		name := s.services[m.id("id")]
		if name != "" && slices.ContainsFunc(append(ancestors(m, monitors), m), func(r row) bool { return linked[r.id("id")] }) {
			services = append(services, name)
		}
	}
	return services
}

func (s *Source) schedule(subject string, m row, window *importer.Entry) (reason string) {
	timezone := m.raw("timezone")
	if timezone == "" || timezone == "SAME_AS_SERVER" {
		timezone = cmp.Or(s.setting("serverTimezone").raw("value"), "UTC")
	}
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return fmt.Sprintf("%q is not a time zone", timezone)
	}
	start, hasStart := wallTime(m.raw("start_date"), zone)
	end, hasEnd := wallTime(m.raw("end_date"), zone)
	switch strategy := m.raw("strategy"); {
	case strategy == "manual":
		return "it has no times; a silence does its job"
	case strategy == "single" && hasStart && end.After(start):
		window.Set("start", start.Format(time.DateTime))
		window.Set("duration", monitor.Duration(end.Sub(start)))
	case m.word("cron") == "":
		return "it has no valid schedule"
	case hasEnd && end.Before(time.Now()):
		return "it has ended"
	case strategy == "recurring-interval" && m.id("interval_day") > 1 && !strings.Contains(m.raw("cron"), "*/"):
		return fmt.Sprintf("cron cannot say every %d days", m.id("interval_day"))
	default:
		window.Set("cron", cronOf(m))
		window.Set("duration", seconds(m.number("duration")))
		if hasEnd || hasStart && start.After(time.Now()) {
			s.Note(subject, "its first and last day are not carried over: it recurs from now until you remove it")
		}
	}
	window.Set("timezone", timezone)
	return ""
}

func cronOf(m row) string {
	fields := strings.Fields(m.word("cron"))
	if len(fields) == 6 && fields[0] == "0" { // Kuma's cron may start with the second.
		fields = fields[1:]
	}
	return strings.Join(fields, " ")
}

func wallTime(text string, zone *time.Location) (time.Time, bool) {
	typed, err := monitor.ParseTime(text)
	return typed.In(zone), err == nil
}
