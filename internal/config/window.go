package config

import (
	"regexp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	maxWindowItems = 10_000
	// maxDayRules bounds the days of a window's cron that are written with L, W or #. Each is
	// worked out again for every day until the next start.
	maxDayRules = 10
)

var dayRule = regexp.MustCompile(`(?i)#|[LW](,|\s|$)`)

// CheckWindow lists what is wrong with a maintenance window.
func CheckWindow(window *monitor.Window, catalog *monitor.Catalog) []Problem {
	return newIndex(catalog).checkWindow(window)
}

func (x *index) checkWindow(w *monitor.Window) []Problem {
	p := oversized(w)
	if p != nil {
		return p
	}
	if len(dayRule.FindAllString(w.Cron, maxDayRules+1)) > maxDayRules {
		p.add("cron", "use at most %d days with L, W or #", maxDayRules)
		return p
	}
	p.name(w.Name)
	p.line("title", w.Title, maxTitle)
	var before []string
	if i := slices.IndexFunc(x.Windows, func(stored *monitor.Window) bool { return stored.Name == w.Name }); i >= 0 {
		before = x.Windows[i].Services
	}
	p.list("services", w.Services, maxWindowItems, func(key, name string) { x.needService(&p, key, name, before) })
	p.list("groups", w.Groups, maxWindowItems, func(key, group string) {
		if !x.claims().groups[group] {
			p.add(key, "no service is in the group %.60q%s", group, suggest(x, group, x.claims().groups))
		}
	})
	if w.Duration == 0 {
		p.add("duration", "this key is required: say how long the window lasts, such as 1h")
	}
	p.between("duration", w.Duration, second, maxInterval)
	p.schedule("", w.Cron, w.Timezone)
	switch year := w.Start.UTC().Year(); {
	case w.Cron == "" && w.Start.IsZero():
		p.add("", "a window needs a cron expression, or a start if it happens once")
	case w.Cron != "" && !w.Start.IsZero():
		p.add("start", "a window has a cron expression or a start, not both")
	case year < 1 || year > 9998:
		p.add("start", "use a year from 1 to 9998")
	}
	return p
}

// schedule checks the keys cron and timezone, each of which may be empty.
func (p *problems) schedule(prefix, expression, timezone string) {
	_, err := monitor.ParseCron("@daily", timezone)
	p.check(prefix+"timezone", err)
	if expression == "" {
		return
	}
	// ParseCron stops at the first item of a list that matches the present time.
	if _, err := monitor.ParseCrontab(expression, ""); err != nil {
		p.check(prefix+"cron", err)
	} else if cron, err := monitor.ParseCron(expression, ""); err != nil {
		p.check(prefix+"cron", err)
	} else if _, happens := cron.After(time.Now()); !happens {
		p.add(prefix+"cron", "%.60q never happens", expression)
	}
}
