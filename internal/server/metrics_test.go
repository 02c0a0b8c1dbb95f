package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func promtool(t *testing.T, input string, arguments ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "promtool", arguments...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", arguments, err, output)
	}
}

// valueOf returns that of a series, or -1 if it is absent.
func valueOf(metrics, series string) float64 {
	_, rest, _ := strings.Cut(metrics, "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value
	}
	return -1
}

func TestTheMetricsDescribeEachServiceAndServeTheDashboard(t *testing.T) {
	t.Parallel()
	secure := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer secure.Close()
	plain, began := healthyTarget(t), float64(time.Now().Unix())
	instance := servertest.Start(t, filepath.Join(t.TempDir(), "tocsin.db"), fmt.Sprintf(`
metrics: {public: true}
defaults: {interval: 1s, timeout: 1m}
maintenance: [{services: [moving], cron: "0 * * * *", duration: 2h}]
services:
  - {name: secure, title: 'The "shop"', group: 'a\b', url: %q, tls: {insecure: true}}
  - {name: broken, url: %[2]q, conditions: ["[STATUS] == 204"]}
  - {name: slow, url: %[2]q, steps: [{name: only, warn: ["[STATUS] == 204"]}]}
  - {name: moving, url: %[2]q}
  - {name: resting, url: %[2]q, paused: true}
  - {name: spread, url: %[2]q, locations: [local, eu]}
  - {name: backup, heartbeat: {every: 24h, token: a-token-for-the-backup}}
`, secure.URL, plain))
	for _, ping := range []string{"", "/fail"} {
		if status, body := get(t, instance.URL+"/ping/a-token-for-the-backup"+ping, ""); status != http.StatusOK {
			t.Fatal(status, body)
		}
	}
	var metrics string
	for _, series := range []string{
		`tocsin_service_info{group="a\\b",kind="https",service="secure",title="The \"shop\""}`,
		`tocsin_service_info{group="",kind="flow",service="slow",title="slow"}`,
		`tocsin_service_state{location="local",service="secure",state="up"}`,
		`tocsin_service_state{location="local",service="broken",state="down"}`,
		`tocsin_service_state{location="local",service="slow",state="degraded"}`,
		`tocsin_service_state{location="local",service="moving",state="maintenance"}`,
		`tocsin_service_state{location="local",service="resting",state="paused"}`,
		`tocsin_service_state{location="local",service="spread",state="up"}`,
		`tocsin_service_state{location="eu",service="spread",state="unknown"}`,
		`tocsin_service_checks_total{location="local",service="broken",status="DOWN"}`,
		`tocsin_service_phase_seconds{location="local",phase="tls",service="secure"}`,
	} {
		testkit.Eventually(t, "the metrics have "+series, func() bool {
			_, metrics = get(t, instance.URL+"/metrics", "")
			return valueOf(metrics, series) > 0
		})
	}
	if got := valueOf(metrics, `tocsin_service_certificate_expiry_timestamp_seconds{location="local",service="secure"}`); got != float64(secure.Certificate().NotAfter.Unix()) {
		t.Errorf("the certificate expires at %f", got)
	}
	succeeded := valueOf(metrics, `tocsin_job_last_success_timestamp_seconds{service="backup"}`)
	if due := valueOf(metrics, `tocsin_job_next_due_timestamp_seconds{service="backup"}`); succeeded < began-1 || due < succeeded+24*3600 {
		t.Errorf("the job succeeded at %f and is due at %f", succeeded, due)
	}
	promtool(t, metrics, "check", "metrics")
	checkDashboard(t, metrics)
}

// checkDashboard has promtool read each query as a rule, and looks for the metrics that it names.
func checkDashboard(t *testing.T, metrics string) {
	text, err := os.ReadFile("../../deploy/grafana/tocsin.json")
	if err != nil {
		t.Fatal(err)
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(text, &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("%d panels: %v", len(dashboard.Panels), err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: 'panel:%d:%d', expr: %q}\n", i, j, regexp.MustCompile(`\$__\w+`).ReplaceAllString(target.Expr, "5m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", path)
	for _, name := range regexp.MustCompile(`tocsin_\w+`).FindAllString(string(text), -1) {
		if !strings.Contains(metrics, "# TYPE "+strings.TrimSuffix(name, "_bucket")+" ") {
			t.Errorf("the dashboard asks for %s, which there is not", name)
		}
	}
}
