package cli_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/importer/importertest"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func statusOf(t *testing.T, method, url, token string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, http.NoBody)
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func pushAndAwait(t *testing.T, s *store.Store, url, token, service string, want monitor.Status) {
	t.Helper()
	importertest.Equal(t, http.StatusOK, statusOf(t, http.MethodPost, url, token))
	testkit.Eventually(t, "the pushed result is stored", func() bool {
		for _, row := range storetest.History(t, s) {
			if row.Service == service && row.Status == want && time.Since(row.CheckedAt) < time.Hour {
				return true
			}
		}
		return false
	})
}

func TestAGatusConfigIsConvertedAndItsPushAndBadgeURLsStillWork(t *testing.T) {
	path := importertest.File(t, "config.yaml", `
external-endpoints:
  - {name: Nightly.Backup, group: Jobs, token: pa$$word}
  - {name: "Größe 🚨", token: pa$$word}
  - {name: "#1 a+b (c)", token: pa$$word}
  - {name: "50%?", token: pa$$word}
  - {name: 数据库, group: 核心, token: pa$$word}`)
	database := filepath.Join(t.TempDir(), "tocsin.db")
	if _, stderr := printed(t, 2, "serve", "--config", path, "--database", database); !strings.Contains(stderr, "tocsin import gatus "+path) {
		t.Errorf("serve does not name the command: %s", stderr)
	}
	converted, _ := printed(t, 0, "import", "gatus", path)
	instance := servertest.Start(t, database, converted)
	routes := instance.URL + "/api/v1/endpoints/"
	pushAndAwait(t, storetest.Open(t, database), routes+"jobs_nightly-backup/external?success=false", "pa$word", "nightly-backup", monitor.Down)
	for _, key := range []string{"_größe-🚨", "_-1-a-b-(c)", "_50%?", "核心_数据库"} {
		push := statusOf(t, http.MethodPost, routes+url.PathEscape(key)+"/external?success=true", "pa$word")
		badge := statusOf(t, http.MethodGet, routes+url.PathEscape(key)+"/health/badge.svg", "")
		if push != http.StatusOK || badge != http.StatusOK {
			t.Errorf("%s: the push got %d, and the badge %d", key, push, badge)
		}
	}
}

func TestKumasHistoryStatisticsAndPushURLCarryOver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kuma.db")
	kuma, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer kuma.Close()
	// Version 2 keeps of an old day only its statistics and the checks that changed the state.
	day := time.Now().UTC().Truncate(monitor.Day).AddDate(0, 0, -30)
	if _, err := kuma.ExecContext(t.Context(), fmt.Sprintf(`
		CREATE TABLE monitor (id, name, type, interval, push_token);
		INSERT INTO monitor VALUES (1, 'Job', 'push', 60, 'abc'), (2, 'Quiet', 'push', 60, 'def');
		CREATE TABLE heartbeat (id, monitor_id, status, msg, ping, time);
		INSERT INTO heartbeat VALUES (1, 1, 0, 'late', NULL, datetime(%[1]d + 600, 'unixepoch')), (2, 1, 1, 'OK', 5, datetime(%[1]d + 4200, 'unixepoch'));
		CREATE TABLE stat_daily (monitor_id, timestamp, ping, up, down, extras);
		INSERT INTO stat_daily VALUES (1, %[1]d, 5, 1260, 60, '{"maintenance": 120}'), (2, %[1]d, 0, 720, 2160, NULL)`, day.Unix())); err != nil {
		t.Fatal(err)
	}
	if _, stderr := printed(t, 0, "import", "kuma", path); !strings.Contains(stderr, "add --database") {
		t.Errorf("the history is dropped silently: %s", stderr)
	}
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		var converted, stderr string
		for _, want := range []string{"Checks: 2 read, 2 added. Daily statistics: 2.", "2 read, 0 added"} {
			if converted, stderr = printed(t, 0, "import", "kuma", path, "--database", database); !strings.Contains(stderr, want) {
				t.Errorf("want %q, got %s", want, stderr)
			}
		}
		instance, s := servertest.Start(t, database, converted), storetest.Open(t, database)
		pushAndAwait(t, s, instance.URL+"/api/push/abc?status=up&msg=OK", "", "job", monitor.Up)

		if err := s.RollUpBefore(t.Context(), day.AddDate(0, 0, 2)); err != nil {
			t.Fatal(err)
		}
		periods, err := s.Uptime(t.Context(), store.UptimeQuery{Services: []string{"job", "quiet"}, Bounds: []time.Time{day, day.Add(monitor.Day)}})
		if err != nil {
			t.Fatal(err)
		}
		job, quiet := periods["job"][0], periods["quiet"][0]
		importertest.Equal(t, "21h0m0s 1h0m0s 2h0m0s 1320", fmt.Sprint(job.Up, job.Down, job.Maintenance, job.Checks))
		importertest.Equal(t, "6h0m0s 18h0m0s", fmt.Sprint(quiet.Up, quiet.Down))
	})
}
