package healthchecks_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/importer/healthchecks"
	"github.com/tocsin/tocsin/internal/importer/importertest"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
)

const (
	sample  = "testdata/checks.json"
	pingKey = "a1B2c3D4e5F6g7H8i9J0-_"
)

func convert(t *testing.T, key string) importertest.Output {
	draft, err := healthchecks.Convert(sample, key)
	if err != nil {
		t.Fatal(err)
	}
	return importertest.Print(t, draft)
}

func TestChecksKeepTheirSchedulesOrArePaused(t *testing.T) {
	out := convert(t, "")
	services := out.Load().Services
	importertest.Equal(t, []*monitor.Service{
		{Name: "db-dump", Title: "Dump of ${DB} für Köln", Group: "prod", Heartbeat: &monitor.Heartbeat{
			Cron: "10 3 * * 1-5", Timezone: "Europe/Berlin", Grace: monitor.Duration(20 * time.Minute), Token: "00000000-0000-4000-8000-000000000001",
		}},
		{Name: "sync", Title: "Sync", Heartbeat: &monitor.Heartbeat{
			Every: monitor.Duration(time.Hour), Grace: monitor.Duration(time.Minute), Token: "00000000-0000-4000-8000-000000000002",
		}},
	}, services[:2])
	for _, svc := range services[2:] {
		if !svc.Paused {
			t.Errorf("%s would be judged by other rules than before", svc.Name)
		}
	}
	out.Says("Timer", "PAUSED", "*-*-* 04:00")
	out.Says("Keywords", "PAUSED", "/fail")
	out.Says("Dump of", "NO ALERT")
	out.Says("--ping-key")
	out.Says("5 converted, 0 left out")
}

func TestOldPingPathsKeepWorking(t *testing.T) {
	server := servertest.Start(t, t.TempDir()+"/tocsin.db", convert(t, pingKey).YAML)
	for _, path := range []string{
		"/00000000-0000-4000-8000-000000000001", "/ping/00000000-0000-4000-8000-000000000002/start",
		"/" + pingKey + "/db-dump/1", "/ping/" + pingKey + "/_sync/",
	} {
		response, err := http.Get(server.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK || response.Header.Get("Ping-Body-Limit") == "" {
			t.Errorf("%s gives %s", path, response.Status)
		}
	}
}

func TestWhatIsNotAUsableListIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"error": "wrong api key"}`:    `no "checks"`,
		`<html>`:                        "not Healthchecks' list",
		`{"checks": [{"timeout": -1}]}`: "not Healthchecks' list",
		`{"checks": [{"name": "a", "unique_key": "a6"}]}`: "read-write key",
	} {
		if _, err := healthchecks.Convert(importertest.File(t, "checks.json", text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
