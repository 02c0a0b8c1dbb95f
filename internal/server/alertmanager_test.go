package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/deliver/relay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// startAlertmanager runs a real one, which sends the alerts of the team "prometheus" to a webhook.
func startAlertmanager(t *testing.T, address, webhook string) {
	dir := t.TempDir()
	config := fmt.Sprintf(`
route:
  receiver: nobody
  routes: [{receiver: tocsin, matchers: [team=prometheus], group_by: [alertname], group_wait: 0s, group_interval: 1s}]
receivers: [{name: nobody}, {name: tocsin, webhook_configs: [{url: %q}]}]
`, webhook)
	if err := os.WriteFile(dir+"/config.yml", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "prometheus-alertmanager", "--config.file", dir+"/config.yml", "--storage.path", dir, "--web.listen-address", address, "--cluster.listen-address", "")
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's end has killed it.
	testkit.Eventually(t, "Alertmanager listens", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func post(t *testing.T, url, body string) int {
	t.Helper()
	reply, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func TestARealAlertmanagerTakesOurAlertsAndDrivesAHeartbeat(t *testing.T) {
	t.Parallel()
	target, address, database := harness.NewTarget(), testkit.FreeAddress(t), t.TempDir()+"/tocsin.db"
	t.Cleanup(target.Close)
	instance := servertest.Start(t, database, fmt.Sprintf(`
external-url: https://tocsin.test
channels: {am: {alertmanager: "http://%s"}}
services:
  - {name: api, url: %q, interval: 1s, labels: {on-call.team: pay}, runbook: "https://wiki.test/api", alert: {channels: [am], after-failures: 1, after-successes: 1}}
  - {name: rules, heartbeat: {token: secret-token}}
`, address, target.URL))
	startAlertmanager(t, address, instance.URL+"/ping/secret-token/alertmanager")
	s, alerts := storetest.Open(t, database), "http://"+address+"/api/v2/alerts"
	type alert struct {
		Labels, Annotations map[string]string
		EndsAt              time.Time
	}
	ours := func() (firing []alert) {
		if _, body := get(t, alerts+"?filter=service%3Dapi", ""); json.Unmarshal([]byte(body), &firing) != nil {
			t.Fatal(body)
		}
		return firing
	}

	target.Set(harness.Fails)
	testkit.Eventually(t, "the alert fires", func() bool { return len(ours()) == 1 })
	fired := ours()[0]
	if want := map[string]string{"alertname": "TocsinServiceDown", "service": "api", "severity": "critical", "on_call_team": "pay"}; !maps.Equal(fired.Labels, want) ||
		fired.Annotations["runbook_url"] != "https://wiki.test/api" || !strings.HasPrefix(fired.Annotations["acknowledge_url"], "https://tocsin.test/acknowledge/") {
		t.Errorf("the alert is %+v", fired)
	}
	repeat := relay.New(relay.Config{Store: s, Sender: func() *notify.Sender { return notify.NewSender("") }}).Repeater()
	testkit.Eventually(t, "a repeat puts its end off", func() bool { return repeat(t.Context()) == nil && ours()[0].EndsAt.After(fired.EndsAt) })
	target.Set(harness.Works)
	testkit.Eventually(t, "the alert is resolved", func() bool { return len(ours()) == 0 })

	awaitRules := func(status monitor.Status, reason string) {
		testkit.Eventually(t, "the heartbeat says "+reason, func() bool {
			states, err := s.States(t.Context(), "rules")
			return err == nil && states["rules"].Status == status && states["rules"].Reason == reason
		})
	}
	send := func(name string, lasts time.Duration) {
		body := fmt.Sprintf(`[{"labels": {"alertname": %q, "team": "prometheus"}, "endsAt": %q}]`, name, time.Now().Add(lasts).Format(time.RFC3339Nano))
		if status := post(t, alerts, body); status != http.StatusOK {
			t.Fatal(status)
		}
	}
	send("DiskFull", time.Hour)
	awaitRules(monitor.Down, "1 firing: DiskFull")
	send("HighLoad", time.Hour)
	awaitRules(monitor.Down, "2 firing: DiskFull; HighLoad")
	send("DiskFull", 0)
	awaitRules(monitor.Down, "1 firing: HighLoad")
	send("HighLoad", 0)
	awaitRules(monitor.Up, "")

	for _, body := range []string{"", "{}", "[1]", `{"alerts": [{"status": "odd"}]}`} {
		if status := post(t, instance.URL+"/ping/secret-token/alertmanager", body); status != http.StatusBadRequest {
			t.Errorf("%q gets %d", body, status)
		}
	}
}
