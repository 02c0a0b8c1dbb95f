package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestSilentJobAlertsOnceAndItsPingClearsTheAlert(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var events []string
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct{ Type string }
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		events = append(events, event.Type)
	}))
	t.Cleanup(receiver.Close)
	database := filepath.Join(t.TempDir(), "tocsin.db")
	instance := servertest.Start(t, database, fmt.Sprintf(`
channels: { ops: { webhook: "%s" } }
services:
  - { name: job, heartbeat: { every: 1s, token: job-token }, alert: { channels: [ops], remind-every: 1h } }
`, receiver.URL))
	st := storetest.Open(t, database)
	testkit.Eventually(t, "the job has been late twice", func() bool { return countChecks(t, st, "job", monitor.Down) >= 2 })

	reply, err := http.Get(instance.URL + "/ping/job-token")
	if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
		t.Fatal(reply, err)
	}
	testkit.Eventually(t, "two events have arrived", func() bool {
		mu.Lock()
		defer mu.Unlock()
		if len(events) >= 2 && !slices.Equal(events[:2], []string{"service.down", "service.up"}) {
			t.Errorf("events = %q", events)
		}
		return len(events) >= 2
	})
}

func TestFailuresWhileOfflineAreUnknownFromTheFirst(t *testing.T) {
	t.Parallel()
	var online atomic.Bool
	network := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/gateway" || !online.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(network.Close)
	database := filepath.Join(t.TempDir(), "tocsin.db")
	servertest.Start(t, database, fmt.Sprintf(`
connectivity: ["%s/gateway"]
services: [{ name: api, url: "%[1]s", interval: 1s }]
`, network.URL))
	st := storetest.Open(t, database)
	testkit.Eventually(t, "two checks are unknown", func() bool { return countChecks(t, st, "api", monitor.Unknown) >= 2 })
	if n := countChecks(t, st, "api", monitor.Down); n > 0 {
		t.Errorf("%d checks were down while we were offline", n)
	}
	online.Store(true)
	testkit.Eventually(t, "the service is down", func() bool { return countChecks(t, st, "api", monitor.Down) > 0 })
}

func countChecks(t *testing.T, st *store.Store, service string, status monitor.Status) int {
	t.Helper()
	rows, _, err := st.History(t.Context(), store.HistoryQuery{Service: service, Size: 100, Statuses: []monitor.Status{status}})
	if err != nil {
		t.Fatal(err)
	}
	return len(rows)
}
