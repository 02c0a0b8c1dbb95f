package cli_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"os"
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
			converted, stderr = printed(t, 0, "import", "kuma", path, "--database", database)
			if !strings.Contains(stderr, want) {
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

func TestKuma2sOldDaysReadTheSameInAnyZone(t *testing.T) {
	t.Parallel()
	dir, day := t.TempDir(), time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	// Of three days only the changes of state are left. It begins pending, and the middle one has an outage from 10 to 12.
	if _, err := storetest.SQL(t, filepath.Join(dir, "kuma.db")).ExecContext(t.Context(), fmt.Sprintf(`
		CREATE TABLE monitor (id, name, type, interval, url);
		INSERT INTO monitor VALUES (1, 'Shop', 'http', 3600, 'http://127.0.0.1:1');
		CREATE TABLE heartbeat (id, monitor_id, status, important, msg, time);
		INSERT INTO heartbeat SELECT column1, 1, column2, column3, 'refused', datetime(%[1]d + column1 * 3600, 'unixepoch')
		FROM (VALUES (-24, 2, 1), (10, 0, 1), (12, 1, 1), (48, 1, 0), (49, 1, 0));
		CREATE TABLE stat_daily (monitor_id, timestamp, ping, up, down);
		INSERT INTO stat_daily VALUES (1, %[1]d - 86400, 5, 24, 0), (1, %[1]d, 5, 22, 2), (1, %[1]d + 86400, 5, 24, 0)`, day.Unix())); err != nil {
		t.Fatal(err)
	}
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		printed(t, 0, "import", "kuma", dir, "--database", database)
		converted, _ := printed(t, 0, "import", "kuma", dir, "--database", database)
		for range 2 {
			for _, zone := range []string{"UTC", "Europe/Berlin", "America/New_York"} {
				table, _ := printed(t, 0, "report", "--database", database, "--from", "2026-03-02", "--to", "2026-03-03", "--timezone", zone)
				if want := "shop 91.666% 100.0% 2h 0s 1 2h"; !strings.Contains(strings.Join(strings.Fields(table), " "), want) {
					t.Errorf("want %s in %s", want, table)
				}
			}
			servertest.Start(t, database, converted).Stop()
		}
	})
}

func TestAFileThatAnImportCannotUseIsNamedForWhatItIs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"kuma.db": "SQLite format 3\x00", "db-config.json": `{"type": "mariadb"}`,
		"gatus.yaml": "endpoints:\n  - name: ENC[AES256_GCM,data:x]\nsops:\n  mac: ENC[AES256_GCM,data:y]\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for want, arguments := range map[string][]string{`Kuma uses "mariadb"`: {"kuma", dir}, "encrypted with SOPS": {"gatus", filepath.Join(dir, "gatus.yaml")}} {
		if _, stderr := printed(t, 2, "import", arguments[0], arguments[1]); !strings.Contains(stderr, want) {
			t.Errorf("want %q in %s", want, stderr)
		}
	}
}

func TestAnImportKeepsGatussQuieterPriorities(t *testing.T) {
	t.Parallel()
	for provider, want := range map[string]string{
		"ntfy: {topic: a}": "priority: 3", "gotify: {server-url: 'http://127.0.0.1:1', token: t}": "priority: 5",
		"pushover: {application-token: " + strings.Repeat("a", 30) + ", user-key: " + strings.Repeat("u", 30) + "}": "priority: 0",
	} {
		kind, _, _ := strings.Cut(provider, ":")
		path := filepath.Join(t.TempDir(), "gatus.yaml")
		text := "alerting: {" + provider + "}\nendpoints: [{name: a, url: 'http://127.0.0.1:1', conditions: ['[STATUS] == 200'], alerts: [{type: " + kind + "}]}]"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if converted, _ := printed(t, 0, "import", "gatus", path); !strings.Contains(converted, want) {
			t.Errorf("want %q in %s", want, converted)
		}
	}
}
