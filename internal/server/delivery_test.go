package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestAnInstanceAlertsCallsItsWatchdogAndTakesUpABrokerOnReload(t *testing.T) {
	t.Parallel()
	var recovered, watched, alerted atomic.Bool
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/watchdog":
			watched.Store(true)
		case strings.Contains(string(body), "https://tocsin.test/services/api"):
			alerted.Store(true)
		case !recovered.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(outside.Close)
	config := fmt.Sprintf(`
external-url: https://tocsin.test
watchdog: %[1]s/watchdog
channels: {ops: {webhook: %[1]q}}
services: [{name: api, url: %[1]q, interval: 1s, alert: {channels: [ops], after-failures: 1, after-successes: 1}}]
`, outside.URL)
	database := t.TempDir() + "/tocsin.db"
	instance := servertest.Start(t, database, config)
	testkit.Eventually(t, "the outage is announced and the watchdog called", func() bool { return alerted.Load() && watched.Load() })

	config += fmt.Sprintf("broker: {url: %q}\ndefaults: {group: reloaded}\n", servers.AMQPURL(t))
	if err := os.WriteFile(instance.ConfigPath, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	s := storetest.Open(t, database)
	testkit.Eventually(t, "the config is reloaded", func() bool {
		catalog, err := s.Catalog(t.Context())
		return err == nil && catalog.Services["api"].Group == "reloaded"
	})
	recovered.Store(true)
	testkit.Eventually(t, "the recovery reaches the broker", func() bool {
		last, err := s.Deliveries(t.Context(), "api", 0, 1)
		return err == nil && last[0].Channel == monitor.BrokerChannel && last[0].State == monitor.DeliveryDelivered
	})
}
