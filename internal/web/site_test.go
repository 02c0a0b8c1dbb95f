package web_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

type object = map[string]any

// site is a whole instance behind a reverse proxy, under a sub-path, so that any
// test finds a link that forgot it.
type site struct {
	t testing.TB
	// url is the proxy's, with the sub-path.
	url string
	// direct is the instance's own.
	direct   string
	greeting string
	instance *servertest.Instance
	store    *store.Store
	auth     *auth.Authority
	token    string

	// target answers checks and alerts: with 503 and the text of outage while that is set.
	target string
	outage atomic.Pointer[string]
}

const subPath = "/ops/uptime"

func start(t testing.TB, yaml string) *site {
	t.Helper()
	return startOn(t, filepath.Join(t.TempDir(), "tocsin.db"), yaml, true)
}

// front serves the sub-path at an address, from the instance at backend.
type front func(t testing.TB, address, backend string)

// startOn has the proxy strip the sub-path, or leave it.
func startOn(t testing.TB, database, yaml string, strip bool) *site {
	t.Helper()
	return startBehind(t, database, yaml, func(t testing.TB, address, backend string) {
		var proxy http.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(must(url.Parse(backend)))
			r.SetXForwarded()
		}}
		if strip {
			proxy = http.StripPrefix(subPath, proxy)
		}
		routes := http.NewServeMux()
		routes.Handle(subPath+"/", proxy)
		server := &httptest.Server{Listener: must(new(net.ListenConfig).Listen(t.Context(), "tcp", address)), Config: &http.Server{Handler: routes}}
		server.Start()
		t.Cleanup(server.Close)
	})
}

func startBehind(t testing.TB, database, yaml string, proxy front) *site {
	t.Helper()
	s := &site{t: t}
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if text := s.outage.Load(); text != nil {
			http.Error(w, *text, http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(target.Close)
	address := testkit.FreeAddress(t)
	s.target, s.url = target.URL, "http://"+address+subPath
	instance := servertest.Start(t, database, "external-url: "+s.url+"\n"+yaml)
	s.direct, s.instance = instance.URL, instance
	proxy(t, address, instance.URL)

	s.greeting, s.store = instance.Greeting, storetest.Open(t, database)
	// An instance with nothing to watch watches itself.
	if must(s.store.Catalog(t.Context())).Services["tocsin"] != nil {
		s.check(s.store.ArchiveService(t.Context(), monitor.Actor{}, "tocsin", store.AnyVersion))
	}
	s.auth = must(auth.New(t.Context(), s.store, func() config.Auth { return config.Auth{} }))
	var err error
	s.token, _, err = s.auth.Issue(t.Context(), auth.Grant{Subject: "robot", Scope: auth.ScopeAdmin, TTL: time.Hour})
	s.check(err)
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// api sends "METHOD /route" under /api/v1/monitoring as an admin, and returns the data.
func (s *site) api(request string, body object) object {
	s.t.Helper()
	method, route, _ := strings.Cut(request, " ")
	a := s.stranger().send(method, "/api/v1/monitoring"+route, string(must(json.Marshal(body))), "Authorization", "Bearer "+s.token)
	var envelope struct{ Data object }
	if err := json.Unmarshal([]byte(a.text), &envelope); err != nil || a.StatusCode >= 300 {
		s.t.Fatalf("%s: %d %s", request, a.StatusCode, a.text)
	}
	return envelope.Data
}

// add makes a service that no schedule checks, so that its history is the test's own.
func (s *site) add(svc monitor.Service) {
	s.t.Helper()
	svc.Locations = append(svc.Locations, "afar")
	if svc.URL == "" {
		svc.URL = secret.URL(s.target)
	}
	storetest.Create(s.t, s.store, &svc)
}

// record stores so many checks, a second apart, that end now.
func (s *site) record(service string, status monitor.Status, reason string, checks int) {
	s.t.Helper()
	results := storetest.Checks(service, time.Now().Add(-time.Duration(checks)*time.Second), time.Second, checks)
	for i := range results {
		r := &results[i]
		r.Location, r.Status, r.Reason, r.Duration = "afar", status, reason, 42*time.Millisecond
	}
	storetest.Record(s.t, s.store, results...)
}

// incident waits for the service to have one, and returns its route.
func (s *site) incident(service string) (route string) {
	s.t.Helper()
	testkit.Eventually(s.t, service+" has an incident", func() bool {
		for _, found := range must(s.store.Incidents(s.t.Context(), service, 0, 1)) {
			route = fmt.Sprint("/services/", service, "/incidents/", found.ID)
		}
		return route != ""
	})
	return route
}

// link is the route that signs the subject in. One with no account becomes an admin.
func (s *site) link(subject string) string {
	return auth.LinkURL("", must(s.auth.NewLink(s.t.Context(), subject)))
}

func startProvider(t *testing.T) *oidctest.Provider {
	provider := oidctest.Start(t)
	// Another host name makes the way back cross-site, which a strict cookie would not survive.
	provider.URL = strings.Replace(provider.URL, "127.0.0.1", "localhost", 1)
	return provider
}

// signOn is the config for a provider. An empty secret stands for the right one.
func signOn(issuer, clientSecret string) string {
	return fmt.Sprintf("auth: { issuer: %q, client-id: %s, client-secret: %s, admin-claim: groups, admin-value: ops }",
		issuer, oidctest.ClientID, cmp.Or(clientSecret, oidctest.ClientSecret))
}
