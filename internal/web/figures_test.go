package web_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/history/report"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/web/page"
)

// randomLife plays the last hours of a service, one event after another.
type randomLife struct {
	*site
	database   string
	random     *rand.Rand
	svc        monitor.Service
	born, at   time.Time
	failing    bool
	inWindow   bool
	remembered map[time.Time]string
}

func TestNoEditChangesAnEarlierFigureAndAllPlacesAgree(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := startOn(t, database, "", true)
		admin := s.signIn("admin")
		for seed := range uint64(4) {
			l := &randomLife{site: s, database: database, random: rand.New(rand.NewPCG(seed, 13)), remembered: map[time.Time]string{}}
			l.born = time.Now().Add(-23 * time.Hour).Truncate(time.Second)
			l.at, l.svc = l.born, monitor.Service{Name: fmt.Sprint("api-", seed), URL: "http://127.0.0.1:1", Group: "a", Locations: []string{"afar"}}
			storetest.Create(t, s.store, new(l.svc))
			for range 24 {
				l.step()
			}
			l.edit(func(s *monitor.Service) { s.Paused = true })
			for until, then := range l.remembered {
				if diff := cmp.Diff(then, l.figures(until)); diff != "" {
					t.Errorf("seed %d, until %s (-then +now):\n%s", seed, until.Sub(l.born), diff)
				}
			}
			l.compare(admin)
		}
	})
}

func (l *randomLife) step() {
	one := func(n int) int { return l.random.IntN(n) }
	switch one(8) {
	case 0:
		l.edit(func(s *monitor.Service) { s.Interval = monitor.Duration(time.Duration(1+one(10)) * 30 * time.Second) })
	case 1:
		l.edit(func(s *monitor.Service) { s.Paused = !s.Paused })
	case 2:
		l.edit(func(s *monitor.Service) { s.Group = []string{"a", "b"}[one(2)] })
	case 3:
		l.edit(func(s *monitor.Service) { s.Locations, s.Quorum = []string{"afar", "beyond"}[:1+one(2)], one(2) })
	case 4:
		l.toggleWindow()
	case 5: // Tocsin is stopped, and starts again.
		l.at, l.store = l.at.Add(time.Duration(one(20))*time.Minute), storetest.Open(l.t, l.database)
	case 6: // Another monitor's checks of such a time are imported.
		rows := l.checks()
		storetest.Backfill(l.t, l.store, rows)
		l.check(l.store.ReplayIncidents(l.t.Context(), l.svc.Name, monitor.Span{From: rows[0].CheckedAt, To: l.at}))
	}
	if rows := l.checks(); !l.svc.Paused {
		storetest.Record(l.t, l.store, rows...)
	}
}

func (l *randomLife) checks() (rows []monitor.Result) {
	for end := l.at.Add(time.Duration(1+l.random.IntN(20)) * time.Minute); l.at.Before(end); l.at = l.at.Add(l.svc.Every()) {
		l.failing = l.failing != (l.random.IntN(6) == 0)
		for _, location := range l.svc.Locations {
			r := monitor.Result{Service: l.svc.Name, Location: location, Status: monitor.Up, CheckedAt: l.at, Duration: time.Duration(l.random.IntN(500)) * time.Millisecond}
			if l.failing {
				r.Status = monitor.Down
			}
			rows = append(rows, r)
		}
	}
	return rows
}

func (l *randomLife) happen(edit func() error) {
	l.remembered[l.at] = l.figures(l.at)
	l.check(edit())
	storetest.Backdate(l.t, l.database, l.svc.Name, l.at)
}

func (l *randomLife) edit(change func(*monitor.Service)) {
	change(&l.svc)
	l.happen(func() error {
		return l.store.UpdateService(l.t.Context(), monitor.Actor{}, new(l.svc), store.AnyVersion)
	})
}

func (l *randomLife) toggleWindow() {
	l.inWindow = !l.inWindow
	l.happen(func() error {
		if !l.inWindow {
			return l.store.DeleteWindow(l.t.Context(), monitor.Actor{}, l.svc.Name, store.AnyVersion)
		}
		w := &monitor.Window{Name: l.svc.Name, Services: []string{l.svc.Name}, Cron: "*/20 * * * *", Duration: monitor.Duration(7 * time.Minute)}
		return l.store.CreateWindow(l.t.Context(), monitor.Actor{}, w)
	})
}

// figures are those of the whole service, of a location, and of a group's report.
func (l *randomLife) figures(until time.Time) string {
	from := l.born.Add(-time.Hour)
	var all []any
	for _, location := range []string{"", "afar"} {
		query := store.UptimeQuery{Services: []string{l.svc.Name}, Location: location, Bounds: []time.Time{from, until}, Latency: true}
		all = append(all, must(l.store.Uptime(l.t.Context(), query)))
	}
	return fmt.Sprintln(append(all, l.reportLine(from, until, "a").Period)...)
}

func (l *randomLife) reportLine(from, to time.Time, group string) report.Line {
	lines := must(report.Build(l.t.Context(), l.store, report.Query{From: from, To: to, Group: group})).Lines
	return lines[slices.IndexFunc(lines, func(line report.Line) bool { return line.Service.Name == l.svc.Name })]
}

func (l *randomLife) compare(admin *reader) {
	route := "/services/" + l.svc.Name
	downOf := func(query string) time.Duration {
		period, _ := l.api("GET "+route+"/uptime"+query, nil)["items"].([]any)[0].(object)
		return milliseconds(period["downMs"])
	}
	line := l.reportLine(time.Now().Add(-monitor.Day), time.Now(), "")
	if down := downOf(""); down != line.Down.Truncate(time.Millisecond) || down == 0 {
		l.t.Errorf("%s: the API has %s down, and the report %s", l.svc.Name, down, line.Down)
	}
	admin.get("/?q=" + l.svc.Name).says(">" + page.Percent(line.Period) + "<")
	admin.get(route).says(`id="uptime">`+page.Percent(line.Period), "<dd>"+page.Span(line.Down)+"<")

	incidents, _ := l.api("GET "+route+"/incidents?size=100", nil)["items"].([]any)
	if len(incidents) != line.Incidents || len(incidents) == 0 {
		l.t.Errorf("%s: the API has %d incidents, and the report %d", l.svc.Name, len(incidents), line.Incidents)
	}
	shown := admin.get(route + "/incidents")
	for i, item := range incidents {
		incident, _ := item.(object)
		span := url.Values{"from": {fmt.Sprint(incident["startedAt"])}}
		if end := incident["endedAt"]; end != nil {
			span.Set("to", fmt.Sprint(end))
		}
		down := milliseconds(incident["downMs"])
		if want := downOf("?" + span.Encode()); down != want {
			l.t.Errorf("%s: %v, where the uptime has %s down", l.svc.Name, incident, want)
		}
		if i == 0 {
			shown.says("own for " + page.Span(down) + "<")
		}
	}
}

func milliseconds(number any) time.Duration {
	n, _ := number.(float64)
	return time.Duration(n) * time.Millisecond
}

func TestAnOutageAtTheEdgeOfTheLastDayCountsEverywhere(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api", Public: true})
	rows := storetest.Checks("api", time.Now().Add(-25*time.Hour), time.Minute, 25*60)
	for i := range rows {
		rows[i].Location = "afar"
		if i < 55 || i >= 70 && i < 80 {
			rows[i].Status = monitor.Down
		}
	}
	storetest.Backfill(t, s.store, rows)
	admin := s.signIn("admin")
	for _, route := range []string{"/", "/services/api", "/badge/api/uptime.svg?period=24h"} {
		admin.get(route).says("99.30%")
	}
}

func TestDaysBeginAtTheZonesMidnightAcrossAChangeOfTheClocks(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	periods, _ := s.api("GET /services/api/uptime?step=1d&timezone=Europe/Berlin&from=2026-03-28T09:00:00Z&to=2026-03-30T22:00:00Z", nil)["items"].([]any)
	var starts []string
	for _, p := range periods {
		period, _ := p.(object)
		starts = append(starts, fmt.Sprintf("%.13s", period["start"]))
	}
	if want := []string{"2026-03-28T09", "2026-03-28T23", "2026-03-29T22"}; !slices.Equal(starts, want) {
		t.Errorf("the periods begin at %v, want %v", starts, want)
	}
}

func TestAnExportHasTheRowsThatTheFilterShows(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	rows := storetest.Checks("api", time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC), time.Hour, 48)
	rows[1].Status, rows[2].Status, rows[40].Status = monitor.Down, monitor.Degraded, monitor.Down
	storetest.Backfill(t, s.store, rows)
	admin := s.signIn("admin")
	link := admin.get("/services/api/history?until=2026-03-02&failures=on").find(`href="` + subPath + `([^"]+)">CSV`)
	byAPI := s.stranger().send("GET", "/api/v1/monitoring/services/api/history/export?status=DOWN", "", "Authorization", "Bearer "+s.token)
	for _, a := range []answer{admin.get(link), byAPI} {
		if strings.Count(a.text, ",api,") != 2 {
			t.Errorf("%s gives %s", a.asked, a.text)
		}
	}
	admin.get("/services/api/history?until=20260-03-02").is(200).says("a year of four digits", `aria-invalid="true"`)
}

func TestAnIncidentThatEndsWithItsServiceIsNoRecovery(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	s.record("api", monitor.Down, "refused", 3)
	s.api("DELETE /services/api", nil)
	s.signIn("admin").get("/services/api/incidents").says("No longer watched")
	if line := must(report.Build(t.Context(), s.store, report.Query{From: time.Now().Add(-time.Hour), To: time.Now().Add(time.Hour)})).Lines[0]; line.Incidents != 1 || line.Recovered != 0 {
		t.Errorf("the report has %+v", line)
	}
}
