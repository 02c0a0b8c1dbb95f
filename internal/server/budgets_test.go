package server_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestTheMetricsHaveTheBudgetOfEachServiceWithAnObjective(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		instance := servertest.Start(t, database, `
metrics: {public: true}
defaults: {url: "tcp://127.0.0.1:9", interval: 1h, locations: [afar]}
services: [{name: api, slo: 99}, {name: fresh, slo: 99.95}, {name: plain}]
`)
		// The last check speaks for an hour and a half, so 3 of 200.5 hours are down.
		s, start := storetest.Open(t, database), time.Now().Add(-20*monitor.Day).Truncate(time.Hour)
		checks := storetest.Checks("api", start, time.Hour, 200)
		for i := range checks {
			checks[i].Location, checks[i].Duration = "afar", 0
		}
		checks[5].Status, checks[6].Status, checks[7].Status = monitor.Down, monitor.Down, monitor.Down
		storetest.Record(t, s, checks...)
		var metrics string
		left := func(service string, want float64) {
			t.Helper()
			testkit.Eventually(t, "the budget of "+service+" is right", func() bool {
				_, metrics = get(t, instance.URL+"/metrics", "")
				return math.Abs(valueOf(metrics, `tocsin_service_error_budget_left_ratio{group="",service="`+service+`"}`)-want) < 1e-6
			})
		}
		left("api", 1-3/2.005)
		left("fresh", 1)
		if valueOf(metrics, `tocsin_service_slo_ratio{group="",service="fresh"}`) != 0.9995 || strings.Contains(metrics, `_ratio{group="",service="plain"}`) {
			t.Error(metrics)
		}
		promtool(t, metrics, "check", "metrics")
		if err := s.AddCorrection(t.Context(), &monitor.Correction{Service: "api", Span: monitor.Span{From: checks[5].CheckedAt, To: checks[7].CheckedAt}}); err != nil {
			t.Fatal(err)
		}
		// A reading serves for twenty times as long as it took, unless a definition changes.
		storetest.Create(t, s, &monitor.Service{Name: "another", URL: "tcp://127.0.0.1:9", Paused: true})
		left("api", 1-1/1.985)
	})
}

func TestASlowReadingOfTheBudgetsDoesNotFailAScrape(t *testing.T) {
	t.Parallel()
	const series = `tocsin_service_error_budget_left_ratio{group="",service="api"}`
	database := servers.PostgresURL(t)
	instance := servertest.Start(t, database, "metrics: {public: true}\nservices: [{name: api, url: 'tcp://127.0.0.1:9', locations: [afar], slo: 99}]")
	tx, err := storetest.SQL(t, database).BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tx.ExecContext(t.Context(), `LOCK TABLE corrections`); err != nil {
		t.Fatal(err)
	}
	if status, metrics := get(t, instance.URL+"/metrics", ""); status != 200 || valueOf(metrics, "tocsin_database_up") != 1 || valueOf(metrics, series) != -1 {
		t.Errorf("while the reading waits, a scrape gets %d: %.300s", status, metrics)
	}
	if err := tx.Rollback(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "a later scrape has the budget", func() bool {
		_, metrics := get(t, instance.URL+"/metrics", "")
		return valueOf(metrics, series) == 1
	})
}
