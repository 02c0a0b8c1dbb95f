package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

type object = map[string]any

// receiver keeps the bodies that are posted to it.
type receiver struct {
	url    string
	mu     sync.Mutex
	bodies []string
}

func newReceiver(t *testing.T) *receiver {
	r := new(receiver)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies = append(r.bodies, string(body))
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) has(parts ...string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.bodies, func(body string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(body, part) })
	})
}

const memberSecret = "0123456789abcdef0123456789abcdef"

func createAs(t *testing.T, subject, url string, body object) {
	t.Helper()
	claims := jwt.MapClaims{"sub": subject, "scope": "monitor", "exp": time.Now().Add(time.Hour).Unix()}
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(memberSecret))
	text, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(text))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		t.Fatalf("%s: %.300s", url, answer)
	}
}

// numbered returns n texts of the length, which differ in a number after the prefix.
func numbered(n, length int, prefix, filler, suffix string) (texts []string) {
	for i := range n {
		start := fmt.Sprint(prefix, i)
		texts = append(texts, start+strings.Repeat(filler, length-len(start)-len(suffix))+suffix)
	}
	return texts
}

func TestAnOutageIsAnnouncedWhileAnotherMemberIsAtEveryLimit(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		large := strings.Repeat("0", 4<<20)
		begin := make(chan struct{})
		target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			select {
			case <-begin:
				_, _ = io.WriteString(w, large)
			default: // The load begins once all is set up.
			}
		}))
		t.Cleanup(target.Close)
		hook := newReceiver(t)
		instance := servertest.Start(t, database, fmt.Sprintf(`
auth: { jwt-secret: %s }
network: { allow: [127.0.0.0/8] }
channels: { ops: { webhook: %q } }
defaults: { interval: 1s, timeout: 1s, alert: { channels: [ops], after-failures: 1 } }`, memberSecret, hook.url))
		api := instance.URL + "/api/v1/monitoring/"

		// A database may hold a window from before there was a limit.
		stored := &monitor.Window{Name: "old", Cron: strings.Repeat("0,", 340_000) + "0 0 1 1 *", Duration: monitor.Duration(time.Second)}
		stored.Meta.Source = monitor.FromAPI
		if err := storetest.Open(t, database).CreateWindow(t.Context(), monitor.Actor{}, stored); err != nil {
			t.Fatal(err)
		}

		headers := object{}
		for _, name := range numbered(100, 55, "X-", "a", "") {
			headers[name] = strings.Repeat("a", 600)
		}
		names := numbered(2, 50, "ann-", "a", "")
		for _, name := range names {
			createAs(t, "ann", api+"services", object{
				"name": name, "title": strings.Repeat("🔔", 200), "group": strings.Repeat("🔔", 200),
				"url": numbered(1, 8<<10, target.URL+"/", "a", "")[0], "method": strings.Repeat("A", 64), "timeout": "1s",
				"headers": headers, "body": strings.Repeat("a", 256<<10), "tls": object{"serverName": strings.Repeat("a", 255)},
				"conditions": numbered(8, 4096, "[BODY] == pat(*", "?", "b*)"), "warn": numbered(100, 327, "[BODY] == ", "<", ""),
				"alert": object{"afterFailures": 1, "outOf": 100, "remindEvery": "1s", "degraded": true},
			})
		}
		for range 10 {
			createAs(t, "ann", api+"maintenance", object{
				"title": strings.Repeat("🔔", 200), "services": names, "duration": "1s", "cron": strings.Repeat("59,", 167) + "59 23 1 1 *",
			})
		}
		close(begin)

		createAs(t, "bob", api+"services", object{"name": "shop", "url": target.URL, "timeout": "1m", "conditions": []string{"[BODY] == pat(*open*)"}})
		testkit.Eventually(t, "the other member's outage is announced", func() bool { return hook.has(`"service.down"`, `"shop"`, "pat(*open*)") })
	})
}
