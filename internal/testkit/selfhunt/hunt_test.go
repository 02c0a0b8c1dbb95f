// Package selfhunt_test has faultwindow hunt for races in tocsin's own API. The whole of it is:
//
//	scripts/test -v ./internal/testkit/selfhunt -timeout 1h -whole
package selfhunt_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/cli"
	"github.com/tocsin/tocsin/internal/faultwindow/hunt"
)

var (
	whole = flag.Bool("whole", false, "record every request below, and not only the first few")
	limit = flag.Duration("max-time", 0, "begin no pair later than this")
)

const (
	asTocsin  = "SELFHUNT_AS_TOCSIN"
	jwtSecret = "0123456789abcdef0123456789abcdef"
	short     = 3
)

// requests are a method, a path below /api/v1, and perhaps a body.
var requests = []string{
	`POST /monitoring/services {"name": "job", "heartbeat": {"every": "24h"}}`,
	`PUT /monitoring/services/job/members/ann {"role": "owner"}`,
	`DELETE /monitoring/services/job/members/ann`,

	`POST /monitoring/channels {"name": "ops", "webhook": "http://127.0.0.1:1"}`,
	`PUT /monitoring/channels/ops {"webhook": "http://127.0.0.1:2"}`,
	`PUT /monitoring/services/job {"title": "Job", "heartbeat": {"every": "12h"}, "alert": {"channels": ["ops"]}}`,
	`GET /monitoring/services/job`,
	`POST /monitoring/services/job/pause`,
	`POST /monitoring/services/job/resume`,
	`POST /monitoring/silences {"service": "job", "duration": "1h"}`,
	`DELETE /monitoring/silences/1`,
	`POST /monitoring/maintenance {"name": "yearly", "services": ["job"], "cron": "0 3 29 2 *", "duration": "1h"}`,
	`DELETE /monitoring/maintenance/yearly`,
	`POST /monitoring/channels {"name": "spare", "webhook": "http://127.0.0.1:3"}`,
	`DELETE /monitoring/channels/spare`,
	`POST /access/accounts {"subject": "bob"}`,
	`PUT /access/accounts/bob {"admin": true}`,
	`POST /access/accounts/bob/invitation`,
	`POST /access/tokens {"subject": "bob", "scope": "monitor"}`,
	`POST /access/agent-tokens {"location": "eu"}`,
	`PUT /monitoring/services/job/members/bob {"role": "viewer"}`,
	`DELETE /access/subjects/bob/tokens`,
	`DELETE /access/accounts/bob`,
	`DELETE /monitoring/services/job`,
	`POST /monitoring/services/job/restore`,
}

func TestMain(m *testing.M) {
	if os.Getenv(asTocsin) != "" {
		cli.Exit()
	}
	os.Exit(m.Run())
}

func useAPI(ctx context.Context, url string) error {
	claims := jwt.MapClaims{"sub": "root", "scope": "monitor.admin", "exp": time.Now().Add(2 * time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))
	if err != nil {
		return err
	}
	for i, line := range requests {
		if i == short && !*whole {
			break
		}
		parts := append(strings.SplitN(line, " ", 3), "")
		request, err := http.NewRequestWithContext(ctx, parts[0], url+"/api/v1"+parts[1], strings.NewReader(parts[2]))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		answer, _ := io.ReadAll(response.Body)
		if response.Body.Close(); response.StatusCode >= http.StatusBadRequest {
			return fmt.Errorf("%s: %s", line, answer)
		}
	}
	return nil
}

func TestHuntFindsNoRaceInTheAPI(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"tocsin.yaml": "auth: {jwt-secret: " + jwtSecret + "}",
		"app.yaml": fmt.Sprintf(`app:
  command: '%s serve --config tocsin.yaml --listen 127.0.0.1:$PORT --database $DATABASE_URL'
  ready: /readyz
  env: {%s: 1}
# Tocsin keeps its definitions in memory, until their revision is lower than the one that it knows.
before-each: psql -Xqc "UPDATE counters SET value = 1e13 - extract(epoch FROM clock_timestamp()) * 1000 WHERE name = 'catalog'"
reduce: true
# After an edit, its background work reads them again and sets the jobs' timers.
unscheduled: [SELECT definition, FROM settings, heartbeat_timers]
ignore: [heartbeat_timers.*]
timeouts: {patience: 500ms, actor: 30s}`, os.Args[0], asTocsin),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	result, err := hunt.Run(t.Context(), hunt.Options{
		File: filepath.Join(dir, "app.yaml"), Save: dir, MaxSwitches: 1, MaxTime: *limit, Client: useAPI,
		Progress: func(p hunt.Progress) { t.Logf("%+v", p) },
	})
	if err != nil {
		t.Fatal(err)
	}
	// On a busy machine, a pair may outlast its budget.
	if t.Log(result.Text()); len(result.Findings) > 0 || len(result.Notes) > 0 || result.Pairs == 0 {
		t.Errorf("the verdict is %s", result.Verdict)
	}
}
