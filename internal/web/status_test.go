package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// publicSite has "secret" in everything that a stranger may not read.
func publicSite(t *testing.T, s *site) *site {
	t.Helper()
	s.add(monitor.Service{Name: "secret-db", Title: "secret title", Group: "Core", Aliases: []string{"core_db", "kuma:2"}})
	s.add(monitor.Service{Name: "secret-shop", Title: "Shop", Group: "Core", URL: secret.URL(s.target + "/secret"), Public: true, DependsOn: []string{"secret-db"}})
	s.add(monitor.Service{Name: "secret-mail", Group: "secret group"})
	s.add(monitor.Service{Name: "blog", Title: "Blog", Group: "Core", Public: true})
	s.add(monitor.Service{Name: "gone", Title: "secret past", Public: true})
	s.record("blog", monitor.Up, "", 3)
	for _, name := range []string{"secret-db", "secret-shop", "gone"} {
		s.record(name, monitor.Down, "secret reason", 3)
	}
	s.api("POST "+s.incident("secret-db")+"/notes", object{"text": "secret service's note", "public": true})
	s.api("POST "+s.incident("secret-shop")+"/notes", object{"text": "secret note"})
	s.signIn("secret author").post(s.incident("secret-shop")+"/notes", "text", "We are on it", "public", "on")
	s.api("DELETE /services/gone", nil)
	for title, services := range map[string][]string{
		"Database upgrade": {"secret-shop"}, "secret move": {"secret-db"}, "secret-db and the blog": {"secret-db", "blog"},
	} {
		s.api("POST /maintenance", object{"title": title, "public": !strings.Contains(title, "secret"), "services": services, "start": time.Now().Add(time.Hour), "duration": "1h"})
	}
	s.api("POST /maintenance", object{"title": "secret-db moves", "groups": []string{"Core"}, "start": time.Now().Add(time.Hour), "duration": "1h"})
	return s
}

func TestThePublicSeesNoAddressReasonOrPrivateName(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := publicSite(t, startOn(t, database, "", false))
		// Being signed in changes nothing, or a cache would pass the difference on.
		for _, r := range []*reader{s.stranger(), s.signIn("admin")} {
			r.get("/status").says("Shop", "Blog", "We are on it", "Database upgrade").hides("secret", s.target, "afar")
			r.get("/status/feed.atom").says("Shop is down", "We are on it", s.url+"/status#incident-").hides("secret", s.target, "afar")
		}
		r := s.stranger()
		for route, keys := range map[string][2]string{
			"/badge/%s/status.svg":                                 {"secret-db", "nothing"},
			"/badge/%s/uptime.svg":                                 {"gone", "nothing"},
			"/api/v1/endpoints/%s/health/badge.svg":                {"core_db", "nothing"},
			"/api/v1/endpoints/%s/response-times/24h/chart.svg":    {"secret-db", "nothing"},
			"/api/v1/endpoints/%s/response-times/nonsense/history": {"core_db", "nothing"},
			"/api/badge/%s/status":                                 {"2", "99"},
		} {
			private, missing := r.get(fmt.Sprintf(route, keys[0])), r.get(fmt.Sprintf(route, keys[1]))
			if private.StatusCode != missing.StatusCode || private.text != missing.text {
				t.Errorf("%s answers %q for a private service, and %q for a missing one", route, private.text, missing.text)
			}
		}
	})
}

func TestTheFeedTellsAnIncidentInOrder(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api", Public: true})
	s.record("api", monitor.Down, "refused", 3)
	notes := "POST " + s.incident("api") + "/notes"
	s.api(notes, object{"text": "Looking.", "public": true})
	for range monitor.DefaultAfterSuccesses {
		storetest.Record(t, s.store, monitor.Result{Service: "api", Location: "afar", Status: monitor.Up, CheckedAt: time.Now()})
	}
	s.api(notes, object{"text": "It was a disk.", "public": true})
	content := s.stranger().get("/status/feed.atom").find(`<content>(.+)</content>`)
	if got, want := regexp.MustCompile(`(?m)^.+ UTC: `).ReplaceAllString(content, ""), "Went down.\nLooking.\nThe incident ended.\nIt was a disk."; got != want {
		t.Errorf("the entry says %q, want %q", got, want)
	}
}

func TestOddTitlesWorkInPagesTheAPIAndBadges(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	// Each title with the key that Gatus makes of it.
	services := [][2]string{{"Größe 🚨", "_größe-🚨"}, {"#1 a+b (c)", "_-1-a-b-(c)"}, {"50%?", "_50%?"}, {"#2 a+b", "_#2-a+b"}}
	for i, svc := range services {
		s.api("POST /services", object{
			"name": fmt.Sprint("s", i), "title": svc[0], "group": svc[0], "aliases": svc[1:], "url": s.target, "public": true, "paused": true,
		})
	}
	r := s.signIn("admin")
	for i, svc := range services {
		title, name := svc[0], fmt.Sprint("s", i)
		if got := s.api("GET /services/"+name, nil)["title"]; got != title {
			t.Errorf("the API returns %q as %q", title, got)
		}
		group := r.get("/services/" + name).says("<h1><bdi>" + title).find(`class="tag clip" href="` + subPath + `(.+?)"`)
		for _, route := range []string{group, "/?q=" + url.QueryEscape(title)} {
			if page := r.get(route).says("service-" + name); strings.Count(page.text, `id="service-`) != 1 {
				t.Errorf("%s finds more than %q", route, title)
			}
		}
		r.get("/status").says(title)
		r.get("/badge/" + name + "/status.svg").says(title + ": paused")
		r.get("/api/v1/endpoints/" + url.PathEscape(svc[1]) + "/health/badge.svg").says("health: paused")
	}
}

func TestBadgesGiveTheFiguresUnderOurAddressesAndTheOldOnes(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api", Public: true, Aliases: []string{"core_api", "kuma:7"}})
	s.add(monitor.Service{Name: "past", Public: true})
	day := time.Now().Truncate(monitor.Day).Add(-3 * monitor.Day)
	s.check(s.store.ImportSummaries(t.Context(), "past", []store.Summary{{Grain: uptime.Daily, Start: day, Up: 18 * time.Hour, Down: 6 * time.Hour, Checks: 24, Latency: 10 * time.Millisecond}}))
	s.record("api", monitor.Up, "", 3)

	const gatus = "/api/v1/endpoints/core_api"
	r := s.stranger()
	for route, want := range map[string]string{
		"/badge/api/status.svg":                              "api: up",
		"/badge/past/uptime.svg":                             "uptime 30d: 75.00%",
		"/badge/past/uptime.svg?period=24h":                  "uptime 24h: no data",
		"/badge/api/response-time.svg?label=speed":           "speed: 42 ms",
		gatus + "/health/badge.svg":                          "health: up",
		gatus + "/health/badge.shields":                      `"label":"health","message":"up","schemaVersion":1`,
		gatus + "/uptimes/1h":                                "1.000000",
		gatus + "/uptimes/7d/badge.svg":                      "uptime 7d: 100%",
		gatus + "/response-times/24h":                        "42",
		gatus + "/response-times/30d/badge.svg":              "response 30d: 42 ms",
		gatus + "/response-times/7d/history":                 `"values":[42`,
		gatus + "/response-times/24h/chart.svg":              "h0",
		"/api/v1/endpoints/past/response-times/365d/history": fmt.Sprintf(`{"timestamps":[%d],"values":[10]}`, day.UnixMilli()),
		"/api/badge/7/status?upLabel=Fine":                   "Status: Fine",
		"/api/badge/7/uptime/720":                            "uptime 720h: 100%",
		"/api/badge/7/uptime/6M?prefix=~&suffix=+percent":    "uptime 180d: ~100 percent",
		"/api/badge/7/uptime/2w":                             "uptime 14d: 100%",
		"/api/badge/7/ping":                                  "42 ms",
	} {
		if a := r.get(route).is(http.StatusOK).says(want); strings.HasPrefix(a.text, "<") {
			readXML(a)
		}
	}
	r.get("/api/v1/endpoints/past/uptimes/24h").is(http.StatusNotFound)
	r.get(gatus + "/uptimes/soon").is(http.StatusBadRequest)
	r.get(gatus + "/statuses").is(http.StatusUnauthorized)
}
