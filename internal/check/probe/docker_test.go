package probe

import (
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
)

// dockerStandIn answers as the daemon does, for containers that are named after their state.
func dockerStandIn(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/containers/"), "/json")
	state := map[string]string{
		"Plain_1":   `"Status": "running"`,
		"starting":  `"Status": "running", "Health": {"Status": "starting"}`,
		"unhealthy": `"Status": "running", "Health": {"Status": "unhealthy"}`,
		"paused":    `"Status": "paused", "Running": true`,
		"exited":    `"Status": "exited", "ExitCode": 137`,
	}[name]
	switch {
	case name == "hangs":
		<-r.Context().Done()
	case state == "":
		http.Error(w, `{"message": "No such container: `+name+`"}`, http.StatusNotFound)
	default:
		say(w, `{"RestartCount": 2, "Config": {"Env": ["KEY=value"]}, "State": {`+state+`}}`)
	}
}

func TestDocker(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "d.sock")
	daemon := &httptest.Server{Listener: must(net.Listen("unix", socket)), Config: &http.Server{Handler: http.HandlerFunc(dockerStandIn)}}
	daemon.Start()
	t.Cleanup(daemon.Close)
	container := func(name string, conditions ...string) service {
		return service{URL: at("docker://", name, "?socket=", socket), Conditions: conditions}
	}
	expect(t, container("Plain_1"), monitor.Up)
	expect(t, container("starting"), monitor.Up)
	expect(t, container("unhealthy"), monitor.Down, "the container is unhealthy")
	expect(t, container("paused"), monitor.Down, "the container is paused")
	expect(t, container("exited"), monitor.Down, "exited with status 137")
	expect(t, container("gone"), monitor.Down, "No such container: gone")
	expect(t, container("Plain_1", "[BODY].restarts == 2", "[BODY] != pat(*KEY*)"), monitor.Up)
	hanging := container("hangs")
	hanging.Timeout = short
	expect(t, hanging, monitor.Down, "timed out after 1s")
	expect(t, service{URL: container("Plain_1").URL + ".missing"}, monitor.Down, "Docker: ", "no such file")

	ca := newAuthority()
	expect(t, service{URL: at("docker://Plain_1?socket=", strings.Replace(serveHTTP(t, dockerStandIn), "http", "tcp", 1))}, monitor.Up)
	expect(t, service{URL: at("docker://Plain_1?socket=", serveHTTPS(t, ca.server(100*monitor.Day), dockerStandIn)), TLS: ca.trust()}, monitor.Up)

	members := container("Plain_1")
	members.Meta.Restricted = true
	if _, err := New(&members, Policy{}); err == nil || !strings.Contains(err.Error(), "only an admin") {
		t.Errorf("a member's docker check gives %v", err)
	}
}

func TestAMistakeInTheURLOfAServerIsRefused(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"redis://127.0.0.1/cache": "number of a database", "redis://127.0.0.1?db=1": "no parameters",
		"mysql://127.0.0.1/shop": "no user", "mysql://ann@127.0.0.1?allowAllFiles=true": "only ssl-mode", "mysql://ann@127.0.0.1?ssl-mode=yes": "ssl-mode is",
		"mqtt://127.0.0.1/a/#/b": "in a topic", "mqtt://127.0.0.1/a+": "in a topic",
		"docker://web/../../info": "docker://NAME", "docker://web?socket=docker.sock": "absolute path",
	} {
		if _, err := New(&service{URL: at(url)}, Policy{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", url, err, want)
		}
	}
}
