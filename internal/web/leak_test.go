package web_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/testkit"
)

var leakSeed = flag.Uint64("leak-seed", 1, "the seed of the markers that are planted in secret fields")

var hiddenCause = regexp.MustCompile(`\[hidden\][^{}]*`)

// The secret fields are found by their types, so one that is added later is planted too.
func TestNoSecretThatAPeerEchoesReachesALogPageExportMetricOrReply(t *testing.T) {
	t.Parallel()
	t.Logf("replay with -leak-seed=%d", *leakSeed)
	p := newPlanter(t, rand.New(rand.NewPCG(*leakSeed, 0)))
	s := start(t, p.config())
	settings := must(config.Load(s.instance.ConfigPath))
	s.auth = must(auth.New(t.Context(), s.store, func() config.Auth { return settings.Auth }))
	admin, subjects := s.signIn("admin"), 0
	seen := func(a answer) answer {
		t.Helper()
		p.search(a.asked, a.text+fmt.Sprint(a.Header))
		return a
	}
	var token string
	api := func(method, route, body string) answer {
		t.Helper()
		// Tests are rationed, so each has a subject of its own.
		if token == "" || method == "POST" {
			subjects++
			var err error
			token, _, err = s.auth.Issue(t.Context(), auth.Grant{Subject: fmt.Sprint("robot", subjects), Scope: auth.ScopeAdmin, TTL: time.Hour})
			s.check(err)
		}
		return seen(s.stranger().send(method, route, body, "Authorization", "Bearer "+token))
	}

	for _, svc := range settings.Services {
		route := "/api/v1/monitoring/services/" + svc.Name
		if svc.Heartbeat != nil {
			p.failJob(s, svc)
		} else {
			api("POST", "/api/v1/monitoring/tests/service", fmt.Sprintf(`{"name":%q}`, svc.Name)).is(http.StatusOK)
		}
		s.incident(svc.Name)
		if history := api("GET", route+"/history", ""); !p.unreachable[svc.Name] {
			history.says(secret.Hidden)
		}
	}
	for _, channel := range settings.Channels {
		if channel.Name != listeningChannel {
			api("POST", "/api/v1/monitoring/tests/channel", fmt.Sprintf(`{"name":%q}`, channel.Name)).says(secret.Hidden)
		}
	}
	testkit.Eventually(t, "every channel has refused an alert", func() bool {
		deliveries := api("GET", "/api/v1/monitoring/services/"+announcedService+"/deliveries?size=100", "").text
		return len(hiddenCause.FindAllString(deliveries, -1)) >= len(settings.Channels)-1
	})
	testkit.Eventually(t, "every outage is announced", func() bool { return int(p.alerts.Load()) >= len(settings.Services) })

	// each fills a route's one parameter with the name of every service or channel.
	each := func(route string) (routes []string) {
		if !strings.Contains(route, "{id}") {
			return []string{route}
		}
		for _, svc := range settings.Services {
			if strings.Contains(route, "/services/") {
				routes = append(routes, strings.Replace(route, "{id}", svc.Name, 1))
			}
		}
		for _, channel := range settings.Channels {
			if strings.Contains(route, "/channels/") {
				routes = append(routes, strings.Replace(route, "{id}", channel.Name, 1))
			}
		}
		return routes
	}
	var document struct{ Paths map[string]object }
	s.check(json.Unmarshal([]byte(admin.get("/openapi.json").text), &document))
	routes := []string{"/metrics", "/readyz", "/api/v1/monitoring/services/{id}/history/export?format=ndjson"}
	for _, route := range slices.Sorted(maps.Keys(document.Paths)) {
		if document.Paths[route]["get"] != nil {
			routes = append(routes, route)
		}
	}
	for _, pattern := range routes {
		for _, route := range each(pattern) {
			api("GET", route, "")
		}
	}
	for _, pattern := range strings.Fields(`/ /status /status/feed.atom /channels /channels/{id} /parked /maintenance /people /account /locations
		/services/{id} /services/{id}/edit /services/{id}/history /services/{id}/incidents /services/{id}/deliveries /services/{id}/export?format=csv`) {
		for _, route := range each(pattern) {
			if a := seen(admin.get(route)); a.StatusCode == http.StatusNotFound || a.StatusCode >= 500 {
				t.Errorf("%s answered %d", route, a.StatusCode)
			}
		}
	}
	seen(s.stranger().get("/signin/oidc"))
	s.instance.Stop()
	p.search("the log", s.instance.Log()+s.greeting)
}
