package notify

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/testkit"
)

// pagerDuty keeps alerts by their keys. As the real one does, it adds a trigger to the
// open alert of its key, acknowledged or not, and drops a resolve that matches none.
type pagerDuty struct {
	mu    sync.Mutex
	open  map[string]bool
	paged int
}

func (p *pagerDuty) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var event struct {
		Key    string `json:"dedup_key"`
		Action string `json:"event_action"`
	}
	if json.NewDecoder(r.Body).Decode(&event) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if event.Action == "resolve" {
		delete(p.open, event.Key)
	} else if !p.open[event.Key] {
		p.open[event.Key] = true
		p.paged++
	}
	w.WriteHeader(http.StatusAccepted)
}

func TestPagerDutyPagesForAnOutageAfterAWarningAndResolvesEveryAlert(t *testing.T) {
	degraded, cleared, endOfBoth := down("api"), up("api"), up("api")
	degraded.Type, degraded.Incident, cleared.Incident, endOfBoth.EndsDegradation = monitor.ServiceDegraded, 0, 0, true
	for name, c := range map[string]struct {
		openAtUpgrade bool
		events        []monitor.Event
		paged         int
	}{
		"a warning":                     {false, []monitor.Event{degraded, cleared}, 1},
		"an outage after a warning":     {false, []monitor.Event{degraded, down("api"), endOfBoth}, 2},
		"an outage open at the upgrade": {true, []monitor.Event{up("api")}, 0},
		"a warning open at the upgrade": {true, []monitor.Event{cleared}, 0},
	} {
		p := &pagerDuty{open: map[string]bool{}}
		if c.openAtUpgrade {
			p.open["tocsin/api"] = true
		}
		channel := httpChannels(serve(t, p.ServeHTTP))["pagerduty"]
		for _, e := range c.events {
			if err := sender().Send(t.Context(), channel, e); err != nil {
				t.Fatal(err)
			}
		}
		if p.paged != c.paged || len(p.open) > 0 {
			t.Errorf("%s paged %d times, and left %v open", name, p.paged, p.open)
		}
	}
}

func TestDiscordIsAskedForTheVersionThatCountsInSeconds(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		wait := "1500" // With no version, or before version 8, it counts in milliseconds.
		if strings.HasPrefix(r.URL.Path, "/api/v10/webhooks/") {
			wait = "1.5"
		}
		w.Header().Set("Retry-After", wait)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	for _, path := range []string{"/api/webhooks/1/t", "/api/v6/webhooks/1/t", "/api/v10/webhooks/1/t?thread_id=2"} {
		f := failure(t, sender().Test(t.Context(), &monitor.Channel{Discord: secret.Text(base + path)}))
		if f.RetryAfter != 1500*time.Millisecond {
			t.Errorf("%s pauses for %s", path, f.RetryAfter)
		}
	}
}

// Conduit keeps transaction ids for each token, whatever the room.
func TestMatrixTransactionsDifferByRoomAndNotByAttempt(t *testing.T) {
	transaction := func(room string) string {
		return path.Base(capture(t, ofKind("matrix", func(c *monitor.Channel) { c.To = room }), down("api")).URL.Path)
	}
	if a := transaction("!a:example.org"); a != transaction("!a:example.org") || a == transaction("!b:example.org") {
		t.Error("want one id for each room and message")
	}
}

func TestAShortSecretDoesNotWreckAnError(t *testing.T) {
	address := testkit.FreeAddress(t)
	f := failure(t, sender().Test(t.Context(), &monitor.Channel{Webhook: secret.Text("http://" + address + "/" + hidden), Headers: secret.Headers{"X-Version": "1"}}))
	if !strings.Contains(f.Cause, "dial tcp "+address) {
		t.Error(f)
	}
}

func TestANoticeSaysWhatItIsAbout(t *testing.T) {
	e := down("")
	e.Type, e.Incident, e.Problem, e.About, e.Reason = monitor.ProblemRaised, 0, monitor.LocationProblem, "eu", "the location eu is silent"
	if r := capture(t, ofKind("webhook"), e); r.field(t, "type") != "tocsin.problem" || r.field(t, "data", "problem") != "location" || r.field(t, "data", "about") != "eu" {
		t.Error(r.body)
	}
	for kind := range httpChannels("") {
		if r := capture(t, ofKind(kind), e); !strings.Contains(r.body, e.Reason) {
			t.Errorf("%s: %s", kind, r.body)
		}
	}
}
