package server_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// mount puts a secret in dir/token as the kubelet does: it fills a new folder, swaps the link
// ..data over to it, and removes the old folder.
func mount(t *testing.T, dir, secret string) {
	t.Helper()
	old, _ := os.Readlink(dir + "/..data") // There is none at first.
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fresh := dir + "/.." + rand.Text()
	must(os.Mkdir(fresh, 0o700))
	must(os.WriteFile(fresh+"/token", []byte(secret+"\n"), 0o600))
	must(os.Symlink(filepath.Base(fresh), dir+"/..data_tmp"))
	must(os.Rename(dir+"/..data_tmp", dir+"/..data"))
	if old == "" {
		must(os.Symlink("..data/token", dir+"/token"))
	} else {
		must(os.RemoveAll(filepath.Join(dir, old)))
	}
}

// guardedTarget answers 401 unless a request has a secret that is valid.
type guardedTarget struct {
	*httptest.Server
	valid sync.Map
	// last has the secret of the latest request, by its path.
	last sync.Map
}

func newGuardedTarget(t *testing.T) *guardedTarget {
	g := new(guardedTarget)
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		secret := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if _, ok := g.valid.Load(secret); !ok {
			w.WriteHeader(http.StatusUnauthorized)
		}
		g.last.Store(r.URL.Path[1:], secret)
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *guardedTarget) config(dir string, names ...string) string {
	text := "metrics: {public: true}\ntemplates: {guarded: {interval: 1s, timeout: 1m, headers: {Authorization: 'Bearer ${file:" + dir + "/token}'}}}\nservices:\n"
	for _, name := range names {
		text += fmt.Sprintf("- {name: %s, use: [guarded], url: '%s/%[1]s'}\n", name, g.URL)
	}
	return text
}

// await waits for a further check of each service that brings the secret.
func (g *guardedTarget) await(t *testing.T, secret string, names ...string) {
	t.Helper()
	g.last.Clear()
	for _, name := range names {
		testkit.Eventually(t, name+" is checked with "+secret, func() bool { last, _ := g.last.Load(name); return last == secret })
	}
}

func TestASecretRotatesOnTwoInstancesWithNoFailedCheck(t *testing.T) {
	t.Parallel()
	database, target, dirs := servers.PostgresURL(t), newGuardedTarget(t), []string{t.TempDir(), t.TempDir()}
	var names []string
	for i := range 16 {
		names = append(names, fmt.Sprint("api-", i))
	}
	target.valid.Store("first-secret", true)
	var instances []*servertest.Instance
	for _, dir := range dirs {
		mount(t, dir, "first-secret")
		instances = append(instances, servertest.Start(t, database, target.config(dir, names...)))
	}
	testkit.Eventually(t, "both instances check services", func() bool {
		_, a := get(t, instances[0].URL+"/metrics", "")
		_, b := get(t, instances[1].URL+"/metrics", "")
		shareA, shareB := valueOf(a, "tocsin_services_scheduled"), valueOf(b, "tocsin_services_scheduled")
		return shareA > 0 && shareB > 0 && int(shareA+shareB) == len(names)
	})

	// The second rotation takes the first back.
	for _, turn := range [][2]string{{"first-secret", "second-secret"}, {"second-secret", "first-secret"}} {
		old, fresh := turn[0], turn[1]
		target.valid.Store(fresh, true)
		for i, dir := range dirs {
			reloads := strings.Count(instances[i].Log(), "config reloaded")
			mount(t, dir, fresh)
			testkit.Eventually(t, "the instance reloads", func() bool { return strings.Count(instances[i].Log(), "config reloaded") > reloads })
		}
		target.await(t, fresh, names...)
		target.valid.Delete(old)
		target.await(t, fresh, names...)
	}

	for _, instance := range instances {
		instance.Stop()
		if strings.Contains(instance.Log(), "-secret") {
			t.Error("a secret is in the log")
		}
	}
	rows := storetest.History(t, storetest.Open(t, database))
	if len(rows) < 4*len(names) {
		t.Errorf("only %d checks were stored", len(rows))
	}
	for _, row := range rows {
		if row.Status != monitor.Up {
			t.Errorf("a check of %s was %s: %s", row.Service, row.Status, row.Reason)
		}
	}
}

func TestASecretsFileThatVanishesKeepsItsValueAndRaisesANotice(t *testing.T) {
	t.Parallel()
	target, dir, ops := newGuardedTarget(t), t.TempDir(), newReceiver(t)
	mount(t, dir, "only-secret")
	config := fmt.Sprintf("channels: {ops: {webhook: %q}}\nnotices: {channels: [ops]}\n", ops.url) + target.config(dir, "api")
	servertest.Start(t, filepath.Join(t.TempDir(), "tocsin.db"), config)
	if err := os.Remove(dir + "/token"); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "a notice names the file", func() bool { return ops.has("tocsin.problem", dir+"/token") })
	target.await(t, "only-secret", "api")
}

func TestAReloadLogsWhatItDidAndAJobsTokensOverlap(t *testing.T) {
	t.Parallel()
	config := func(other, tokens string) string {
		return fmt.Sprintf("services:\n- {name: same, url: %q}\n- {name: %s, url: %[1]q}\n- {name: job, heartbeat: {every: 1h, token: %[3]s}}\n", "tcp://127.0.0.1:9", other, tokens)
	}
	instance := servertest.Start(t, filepath.Join(t.TempDir(), "tocsin.db"), config("gone", "[old-token, new-token]"))
	ping := func(token string) int { return post(t, instance.URL+"/ping/"+token, "") }
	if old, fresh, joined := ping("old-token"), ping("new-token"), ping("old-token%0Anew-token"); old != 200 || fresh != 200 || joined != 404 {
		t.Errorf("the old token gets %d, the new one %d, and both in one %d", old, fresh, joined)
	}
	if err := os.WriteFile(instance.ConfigPath, []byte(config("come", "new-token")), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the old token is refused", func() bool { return ping("old-token") == 404 })
	if status := ping("new-token"); status != 200 {
		t.Errorf("the new token gets %d", status)
	}
	testkit.Eventually(t, "the log has the changes", func() bool { return strings.Contains(instance.Log(), "added=come changed=job removed=gone") })
}
