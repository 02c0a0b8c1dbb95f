package server_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// failingServices has a service of every kind, and the config's lines for them.
func failingServices(t *testing.T, broken string) (names []string, yaml string) {
	t.Helper()
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = silent.Close() })
	keys := map[string]string{
		"heartbeat": "heartbeat: {every: 1s, token: a-job-that-never-calls}",
		"icmp":      `url: "icmp://127.0.0.1", conditions: ["[CONNECTED] == false"]`,
		"tcp":       fmt.Sprintf(`url: "tcp://%s", conditions: ["[CONNECTED] == false"]`, broken),
		"udp":       fmt.Sprintf(`url: "udp://%s"`, silent.LocalAddr()),
		"dns":       fmt.Sprintf(`url: "dns://%s/a.test"`, silent.LocalAddr()),
		"postgres":  fmt.Sprintf(`url: "postgres://tocsin@%s"`, broken),
	}
	for _, kind := range strings.Fields("http https tls starttls ws grpc ssh amqp") {
		keys[kind] = fmt.Sprintf(`url: "%s://%s"`, kind, broken)
	}
	for name, key := range keys {
		if name != "heartbeat" {
			key += ", interval: 2s, timeout: 1s"
		}
		names = append(names, name)
		yaml += fmt.Sprintf("- {name: %s, %s, alert: {channels: [ops], after-failures: 1}}\n", name, key)
	}
	return names, yaml
}

func TestAWindowAcrossMidnightHoldsBackEveryKindOfServiceUntilItEnds(t *testing.T) {
	t.Parallel()
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(broken.Close)
	names, services := failingServices(t, broken.Listener.Addr().String())
	config := fmt.Sprintf("channels: {ops: {webhook: %q}}\nservices:\n%s", broken.URL, services)
	// It is just after midnight there. These zones have the sign the other way round.
	zone := fmt.Sprintf("Etc/GMT%+d", (time.Now().UTC().Hour()+12)%24-12)
	database := t.TempDir() + "/tocsin.db"
	instance := servertest.Start(t, database, config+`maintenance: [{cron: "0 23 * * *", duration: 3h, timezone: `+zone+"}]")

	s, db := storetest.Open(t, database), storetest.SQL(t, database)
	count := func(n int, query string) func() bool {
		return func() bool {
			return storetest.Number(t, db, "SELECT count(DISTINCT service) FROM "+query) == int64(n)
		}
	}
	// The job is excused instead, and gets its next turn after the window.
	testkit.Eventually(t, "every probe has failed", count(len(names)-1, "health_check_history WHERE status = 'DOWN' AND service <> 'heartbeat'"))
	if n := storetest.Number(t, db, "SELECT (SELECT count(*) FROM outbox) + (SELECT count(*) FROM incidents)"); n != 0 {
		t.Fatalf("there are %d events and incidents inside the window", n)
	}

	if err := os.WriteFile(instance.ConfigPath, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "every service has alerted", count(len(names), "outbox"))
	for _, name := range names {
		if sent, err := s.Deliveries(t.Context(), name, 0, 10); err != nil || len(sent) != 1 || sent[0].Event.Type != monitor.ServiceDown {
			t.Errorf("%s has sent %+v (%v), want one service.down", name, sent, err)
		}
	}
}
