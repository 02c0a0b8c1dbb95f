package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// shell is a server on which api and billing are down, and web, with an hour between its
// checks, is up. Ann owns api and web, and views docs. All four are in the group shop.
type shell struct {
	// admin and ann are the flags by which each calls it.
	admin, ann string
}

func startShell(t *testing.T, database string) shell {
	t.Helper()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(target.Close)
	instance := servertest.Start(t, database, fmt.Sprintf(`
channels: {ops: {webhook: %[1]s}}
defaults: {interval: 1s, timeout: 1m, group: shop, alert: {channels: [ops], after-failures: 1, after-successes: 2}}
services:
- {name: api, url: %[1]s/down}
- {name: billing, url: %[1]s/down}
- {name: docs, url: %[1]s}
- {name: web, url: %[1]s, interval: 1h}
`, target.URL))
	token := func(args ...string) string {
		return strings.TrimSpace(onDatabase(t, database, 0, "", append([]string{"token", "create"}, args...)...))
	}
	admin, ann := token("--subject=root", "--scope=monitor.admin"), token("--subject=ann")
	for service, role := range map[string]string{"api": "owner", "web": "owner", "docs": "viewer"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, instance.URL+"/api/v1/monitoring/services/"+service+"/members/ann", strings.NewReader(`{"role": "`+role+`"}`))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+admin)
		reply, err := http.DefaultClient.Do(request)
		if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
			t.Fatal(reply, err)
		}
	}
	s := storetest.Open(t, database)
	testkit.Eventually(t, "all are checked", func() bool {
		states, err := s.States(t.Context(), "api", "billing", "docs", "web")
		for _, state := range states {
			if state.Status != monitor.Up && state.Outage == nil {
				return false
			}
		}
		return err == nil && len(states) == 4
	})
	flags := " --server=" + instance.URL + " --token="
	return shell{flags + admin, flags + ann}
}

// column runs a command with --json, and has one key of each item.
func column(t *testing.T, status int, command, key string) string {
	t.Helper()
	stdout, _ := printed(t, status, strings.Fields(command+" --json")...)
	var list struct{ Items []map[string]any }
	if err := json.Unmarshal([]byte(stdout), &list); err != nil {
		t.Fatal(err, stdout)
	}
	var values []string
	for _, item := range list.Items {
		values = append(values, fmt.Sprint(item[key]))
	}
	return strings.Join(values, " ")
}

func TestAShellAsksAndTellsARunningServer(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		sh := startShell(t, database)
		lists := func(status int, command, key, want string) {
			t.Helper()
			if got := column(t, status, command, key); got != want {
				t.Errorf("%.30s: the items' %s are %q, want %q", command, key, got, want)
			}
		}
		says(t, 1, "status"+sh.admin, "billing  DOWN", "503", "2 of 4 up")
		lists(1, "status"+sh.admin, "service", "api billing")
		lists(0, "incidents billing --open"+sh.admin, "service", "billing")

		says(t, 2, "incidents --limit=101"+sh.admin, "--limit")

		says(t, 0, "ack api"+sh.ann, "of api is acknowledged")
		says(t, 0, "ack billing --json"+sh.admin, `"service": "billing"`)
		says(t, 1, "ack web"+sh.ann, "web has no open incident")
		says(t, 0, "incidents"+sh.ann, "api", ", open", "ann")

		says(t, 0, "silence web --for=2h --comment=moving"+sh.ann, "moving")
		says(t, 0, "silence billing --comment=audit"+sh.admin)
		says(t, 2, "silence docs"+sh.ann, "owner")
		says(t, 1, "status"+sh.ann, "silence until", "acknowledged", "2 of 3 up")
		lists(0, "silence"+sh.admin, "service", "billing web")
		says(t, 0, "timeline"+sh.admin, "outage", "delivery", "audit (for 1h), by root", "created in the config")

		for command, status := range map[string]int{"status": 1, "incidents": 0, "silence": 0, "timeline": 0} {
			for _, flag := range []string{"", " --json"} {
				if said := says(t, status, command+flag+sh.ann); strings.Contains(said, "billing") || !strings.Contains(said, "api") && !strings.Contains(said, "web") {
					t.Errorf("%s%s shows a member:\n%s", command, flag, said)
				}
			}
		}
		for _, command := range []string{"incidents", "ack", "silence"} {
			if hidden, missing := says(t, 2, command+" billing"+sh.ann), says(t, 2, command+" nowhere"+sh.ann); hidden != missing {
				t.Errorf("%s tells a hidden service from a missing one: %q and %q", command, hidden, missing)
			}
		}

		says(t, 0, "silence --end="+column(t, 0, "silence"+sh.ann, "id")+sh.ann, "has ended")
		lists(0, "silence"+sh.ann, "service", "")
		if said := says(t, 0, "timeline"+sh.admin, "moving"); strings.Contains(said, "token") {
			t.Errorf("the timeline has the tokens that were issued:\n%s", said)
		}
		says(t, 0, "timeline --at="+time.Now().Add(-3*time.Hour).Format(time.RFC3339)+sh.admin, "nothing happened")
		says(t, 2, "timeline --around=32d"+sh.admin, "31d")
	})
}

// ran runs a deploy, and reports whether that ran its command.
func ran(t *testing.T, status int, flags string, texts ...string) bool {
	t.Helper()
	mark := filepath.Join(t.TempDir(), "ran")
	says(t, status, "deploy "+flags+" -- touch "+mark, texts...)
	_, err := os.Stat(mark)
	return err == nil
}

func TestAnOwnerDeploysOnlyWhatTheyOwn(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		sh := startShell(t, database)
		for flags, want := range map[string]string{
			"--service=web --service=billing": `there is no service "billing"`,
			"--service=docs --force":          "owner",
			"--group=shop":                    "docs",
			"--group=nothing":                 "no service is in the group",
			"":                                "--service or --group",
		} {
			if ran(t, 2, flags+sh.ann, want) {
				t.Errorf("deploy %s ran its command", flags)
			}
		}
		if held := column(t, 0, "silence"+sh.admin, "service"); held != "" {
			t.Errorf("a refused deploy holds %s", held)
		}
		// Its next check is an hour away, so these are out of turn.
		if !ran(t, 0, "--service=web --comment=v2 --wait=1m"+sh.ann, "  up\n") {
			t.Error("the command was not run")
		}
		says(t, 127, "deploy --service=web --service=billing"+sh.admin+" -- ./missing")
		if said := says(t, 0, "timeline"+sh.ann, "v2: came up", "the command failed"); strings.Contains(said, "billing") {
			t.Errorf("a member is shown:\n%s", said)
		}
	})
}

func TestWithTheServerAwayADeployRunsOnlyIfForced(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer proxy.Close()
	for _, server := range []string{"http://" + testkit.FreeAddress(t), proxy.URL} {
		flags := "--service=api --token=any --server=" + server
		if ran(t, 2, flags, "the server is away", "--force") {
			t.Error("it ran unforced")
		}
		if !ran(t, 0, flags+" --force", "no hold") {
			t.Error("it did not run when forced")
		}
		stdout, _ := printed(t, 3, append(strings.Fields("deploy --force --json "+flags), "--", "sh", "-c", "echo noise; exit 3")...)
		var result struct{ ExitStatus int }
		if err := json.Unmarshal([]byte(stdout), &result); err != nil || result.ExitStatus != 3 {
			t.Errorf("with --json it printed %q", stdout)
		}
	}
}

func TestCheckNeedsOnlyTheSecretsOfItsService(t *testing.T) {
	t.Parallel()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Key") != "mine" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer target.Close()
	dir := t.TempDir()
	put(t, dir+"/mine", "mine\n")
	put(t, dir+"/t.yaml", fmt.Sprintf(`auth: {jwt-secret: "${file:jwt}"}
channels: {ops: {webhook: "${NOT_SET_HOOK}"}, chat: {slack: "${file:slack}"}}
templates: {theirs: {headers: {Key: "${file:theirs}"}}}
services:
- {name: mine, url: %[1]s, headers: {Key: "${file:mine}"}, alert: {channels: [ops]}}
- {name: theirs, url: %[1]s, use: [theirs]}
- {name: db, url: "${NOT_SET_URL}"}
- {name: cache, url: "postgres://me:${file:password}@127.0.0.1:9/db"}
- {name: job, heartbeat: {every: 1h, token: ["${file:old}", "${file:new}"]}}
`, target.URL))
	config := " --config=" + dir + "/t.yaml"
	says(t, 0, "check mine"+config)
	says(t, 2, "check theirs"+config, "t.yaml:3: ", "no such file")
	says(t, 2, "check db"+config, "t.yaml:7: ", "NOT_SET_URL")
	says(t, 2, "check cache"+config, "t.yaml:8: ", "password")
}
