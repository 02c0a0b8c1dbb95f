package web_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// crowd adds services in groups of 100, each with a check. The last is down.
func (s *site) crowd(services int, public bool) {
	s.t.Helper()
	declared := store.Declared{Partial: true}
	var results []monitor.Result
	for i := range services {
		name := fmt.Sprintf("s%05d", i)
		declared.Services = append(declared.Services, &monitor.Service{
			Name: name, Group: fmt.Sprintf("g%02d", i/100), URL: secret.URL(s.target + "/" + name), Locations: []string{"afar"}, Public: public,
			Interval: monitor.Duration(time.Hour), Meta: monitor.Meta{Source: monitor.FromCommand},
		})
		results = append(results, monitor.Result{Service: name, Location: "afar", Status: monitor.Up, CheckedAt: time.Now()})
	}
	results[services-1].Status = monitor.Down
	s.check(s.store.Sync(s.t.Context(), "crowd", declared))
	storetest.Record(s.t, s.store, results...)
}

func TestManyServicesComeInPagesWithTroubleFirst(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.crowd(310, true)
	r := s.signIn("admin")
	for route, want := range map[string]string{
		"/":                "50: s00309 to s00048",
		"/?page=2":         "50: s00049 to s00098",
		"/?page=99":        "10: s00299 to s00308",
		"/?group=g03":      "10: s00309 to s00308",
		"/?state=down":     "1: s00309 to s00309",
		"/?q=G01+s0015":    "10: s00150 to s00159",
		"/?page=-1&q=0030": "11: s00309 to s00308",
	} {
		rows := regexp.MustCompile(`id="service-(\w+)"`).FindAllStringSubmatch(r.get(route).says("1 service is down").text, -1)
		if got := fmt.Sprintf("%d: %s to %s", len(rows), rows[0][1], rows[len(rows)-1][1]); got != want {
			t.Errorf("%s lists %s, want %s", route, got, want)
		}
	}
	r.get("/status").says("s00000", "s00309").hides("90 days ago")
}

func TestChartsCoverEachRangeAndLocation(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api", Locations: []string{"eu", "silent"}})
	s.record("api", monitor.Up, "", 3)
	storetest.Record(t, s.store, monitor.Result{Service: "api", Location: "eu", Status: monitor.Down, CheckedAt: time.Now().Add(-2 * time.Second)})
	r := s.signIn("admin")
	for _, span := range []string{"1h", "6h", "24h", "7d", "30d", "90d", "1y"} {
		if chart := r.get("/services/api?range=" + span).says(`aria-current="true">` + span).find(`data-chart="(.+?)"`); !strings.Contains(chart, "42") {
			t.Errorf("the chart of %s lacks the checks: %s", span, chart)
		}
	}
	r.get("/services/api?location=afar").says(`id="uptime">100%`)
	r.get("/services/api?location=eu").says(`id="uptime">0.00%`)
	page := r.get("/services/api?location=silent").says(`id="uptime">–`)
	for location, want := range map[string]string{"afar": "up", "eu": "down", "silent": "unknown"} {
		if got := page.find(location + `</span><span class="state (\w+)`); got != want {
			t.Errorf("%s is shown as %s, want %s", location, got, want)
		}
	}
}

// BenchmarkDashboard asks through the proxy, with gzip, for a page out of 10,000
// services. Those on the first page have a day of checks, one a minute.
func BenchmarkDashboard(b *testing.B) {
	s := start(b, "")
	s.crowd(10_000, false)
	for i := range 50 {
		storetest.Backfill(b, s.store, storetest.Checks(fmt.Sprintf("s%05d", i), time.Now().Add(-monitor.Day), time.Minute, 1440))
	}
	r := s.signIn("admin")
	for name, route := range map[string]string{"first page": "/", "search": "/?q=s0002", "service": "/services/s00001"} {
		b.Run(name, func(b *testing.B) {
			var sent int
			for b.Loop() {
				sent = len(r.send(http.MethodGet, route, "", "Accept-Encoding", "gzip").is(http.StatusOK).text)
			}
			b.ReportMetric(float64(sent)/1000, "kB-sent")
			b.ReportMetric(float64(len(r.get(route).text))/1000, "kB-html")
		})
	}
}
