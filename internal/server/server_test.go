package server_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/goleak"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func get(t *testing.T, url, token string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// watched returns the names of the services that are not archived.
func watched(t *testing.T, s *store.Store) []string {
	t.Helper()
	catalog, err := s.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(catalog.Services)), func(name string) bool { return catalog.Services[name].Meta.Archived })
}

func healthyTarget(t *testing.T) string {
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(target.Close)
	return target.URL
}

func TestWithNothingToWatchAnInstanceWatchesItselfAndGuardsItsMetrics(t *testing.T) {
	t.Parallel()
	instance := servertest.Start(t, filepath.Join(t.TempDir(), "tocsin.db"), "")
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 401} {
		if status, _ := get(t, instance.URL+path, ""); status != want {
			t.Errorf("%s with no token answers %d, want %d", path, status, want)
		}
	}
	token := regexp.MustCompile(`Bearer ([\w.-]+)`).FindStringSubmatch(instance.Greeting)[1]
	testkit.Eventually(t, "the metrics show the instance itself as up", func() bool {
		_, metrics := get(t, instance.URL+"/metrics", token)
		return strings.Contains(metrics, `tocsin_service_up{group="",service="tocsin"} 1`)
	})
}

func TestMetricsRefuseAMemberWith403(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("s", 32)
	instance := servertest.Start(t, filepath.Join(t.TempDir(), "tocsin.db"), "auth: {jwt-secret: "+secret+"}")
	for scope, want := range map[string]int{"monitor": 403, "other": 403, "monitor.admin": 200} {
		claims := jwt.MapClaims{"sub": "ann", "scope": scope, "exp": time.Now().Add(time.Hour).Unix()}
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
		if err != nil {
			t.Fatal(err)
		}
		if status, _ := get(t, instance.URL+"/metrics", token); status != want {
			t.Errorf("the scope %s gets %d, want %d", scope, status, want)
		}
	}
}

func TestAnEmptyFileArchivesNothingButAnEmptyListDoes(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "tocsin.db")
	servertest.Start(t, database, "services: [{name: api, url: 'tcp://127.0.0.1:1'}]").Stop()
	s := storetest.Open(t, database)
	for _, step := range []struct{ config, want string }{{"\n", "api"}, {"services: []", "tocsin"}} {
		servertest.Start(t, database, step.config).Stop()
		if got := watched(t, s); !slices.Equal(got, []string{step.want}) {
			t.Errorf("with the config %q, watching %v, want %s", step.config, got, step.want)
		}
	}
}

func TestURLArgumentsKeepTheirNamesAndArchiveNothing(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "tocsin.db")
	servertest.Start(t, database, "services: [{name: api, url: 'tcp://127.0.0.1:1'}]").Stop()
	// These two make the same name.
	servertest.Start(t, database, "", "http://127.0.0.1:1/a.b", "http://127.0.0.1:1/a_b").Stop()
	servertest.Start(t, database, "", "http://127.0.0.1:1/a_b").Stop()

	s := storetest.Open(t, database)
	catalog, err := s.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := catalog.Services["127-0-0-1-1-a-b-2"].URL; got != "http://127.0.0.1:1/a_b" {
		t.Errorf("the second argument's name went to %s", got)
	}
	if got, want := watched(t, s), []string{"127-0-0-1-1-a-b", "127-0-0-1-1-a-b-2", "api"}; !slices.Equal(got, want) {
		t.Errorf("watching %v, want %v", got, want)
	}
}

func TestAServiceOfTheCommandLineStaysPausedOrArchivedThroughARestart(t *testing.T) {
	t.Parallel()
	for _, urls := range [][]string{nil, {"http://127.0.0.1:1"}} {
		database := filepath.Join(t.TempDir(), "tocsin.db")
		s := storetest.Open(t, database)
		restart := func() monitor.Service {
			servertest.Start(t, database, "", urls...).Stop()
			catalog, err := s.Catalog(t.Context())
			if err != nil || len(catalog.Services) != 1 {
				t.Fatal(catalog, err)
			}
			return *slices.Collect(maps.Values(catalog.Services))[0]
		}
		svc := restart()
		svc.Paused = true
		if err := s.UpdateService(t.Context(), monitor.Actor{}, &svc, store.AnyVersion); err != nil || !restart().Paused {
			t.Errorf("%v: the pause is gone (%v)", urls, err)
		}
		if err := s.ArchiveService(t.Context(), monitor.Actor{}, svc.Name, store.AnyVersion); err != nil || !restart().Meta.Archived {
			t.Errorf("%v: it is back (%v)", urls, err)
		}
	}
}

func TestABadConfigLeavesTheRunningOneAndAGoodOneReplacesIt(t *testing.T) {
	t.Parallel()
	database, target := filepath.Join(t.TempDir(), "tocsin.db"), healthyTarget(t)
	config := func(service string) string {
		return "metrics: {public: true}\nservices: [{" + service + ", url: '" + target + "'}]"
	}
	instance := servertest.Start(t, database, config("name: old"))
	s := storetest.Open(t, database)
	rewrite := func(service, awaited string) {
		if err := os.WriteFile(instance.ConfigPath, []byte(config(service)), 0o600); err != nil {
			t.Fatal(err)
		}
		testkit.Eventually(t, "the metrics have "+awaited, func() bool {
			_, metrics := get(t, instance.URL+"/metrics", "")
			return strings.Contains(metrics, "\n"+awaited)
		})
	}

	rewrite("name: new, intervall: 1s", "tocsin_config_last_reload_successful 0")
	if got := watched(t, s); !slices.Equal(got, []string{"old"}) {
		t.Errorf("after a bad config, watching %v", got)
	}
	rewrite("name: new", `tocsin_service_up{group="",service="new"} 1`)
	if got := watched(t, s); !slices.Equal(got, []string{"new"}) {
		t.Errorf("after a good config, watching %v", got)
	}
}

func TestAShutdownStoresTheCheckInFlight(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		asked, answer := make(chan struct{}), make(chan struct{})
		noteAsked := sync.OnceFunc(func() { close(asked) })
		target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			noteAsked()
			<-answer
		}))
		t.Cleanup(target.Close)
		instance := servertest.Start(t, database, "services: [{name: slow, interval: 1h, timeout: 5m, url: '"+target.URL+"'}]")

		<-asked
		go instance.Stop()
		testkit.Eventually(t, "the shutdown has begun", func() bool {
			response, err := http.Get(instance.URL + "/healthz")
			return err != nil || response.Body.Close() != nil
		})
		close(answer)
		instance.Stop()

		if rows := storetest.History(t, storetest.Open(t, database)); len(rows) != 1 || rows[0].Status != monitor.Up {
			t.Errorf("stored %+v, want one check that is up", rows)
		}
	})
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
