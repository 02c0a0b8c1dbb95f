package e2e_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

const nginxWithTLS = `daemon off; master_process off; pid nginx.pid;
user root; # ignored for anyone else; the default group of some builds is not on every system
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {
        listen %s ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location /tocsin/ { proxy_pass http://%s; }
    }
}
`

// nginx ends TLS at front, and passes /tocsin/ on to back. It returns its certificate's file.
func (r *rig) nginx(front, back string) (certificate string) {
	lender := httptest.NewTLSServer(nil) // Its certificate is for 127.0.0.1.
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	r.must(err)
	dir := r.TempDir()
	for name, text := range map[string][]byte{
		"cert.pem":   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		"key.pem":    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"nginx.conf": fmt.Appendf(nil, nginxWithTLS, front, back),
	} {
		r.must(os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	server := exec.Command("nginx", "-p", dir, "-c", filepath.Join(dir, "nginx.conf"), "-e", "stderr")
	server.Stderr = r.Output()
	r.must(server.Start())
	r.Cleanup(func() {
		_ = server.Process.Kill() // It may have ended by itself.
		_ = server.Wait()
	})
	return filepath.Join(dir, "cert.pem")
}

func (r *rig) awaitLog(p *harness.Process, text string) {
	r.Helper()
	r.await(func() error { return expect(strings.Contains(p.Log(), text), "the log has no %q", text) })
}

func TestAnAgentBehindNginxLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]string{"sqlite": filepath.Join(t.TempDir(), "tocsin.db"), "postgres": servers.PostgresURL(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, front := newRig(t, database), testkit.FreeAddress(t)
			far, url := r.watch("far", "eu"), "https://"+front+"/tocsin"
			r.config += "external-url: " + url + "\n"
			instance := r.serve(harness.AnyPort)
			certificate := r.nginx(front, instance.Address)
			tocsin := func(env []string, args ...string) *harness.Process {
				p, err := harness.Start(harness.Command{Dir: r.spool, Args: args, Env: env})
				r.must(err)
				r.adopt(p)
				return p
			}
			startAgent := func() *harness.Process {
				token, err := harness.AgentToken(r.patient(), r.spool, database, "eu")
				r.must(err)
				return tocsin([]string{token}, "agent", "--server", url, "--ca", certificate)
			}
			agent := startAgent()
			r.awaitRow(instance, monitor.Up, "far")

			// A whole outage passes while the server is dead.
			r.must(instance.Kill())
			for _, behaviour := range []harness.Behaviour{harness.Fails, harness.Works} {
				far.Set(behaviour)
				r.awaitRequests(far, harness.Threshold+1)
			}
			instance = r.serve(instance.Address)
			r.awaitEvents(2, "far")

			// The token is revoked, and the agent gets another only at its next start.
			list := tocsin(nil, "agent-token", "list", "--database", database)
			r.must(list.Wait(r.patient()))
			id := strings.Fields(strings.Split(list.Stdout(), "\n")[1])[0]
			r.must(tocsin(nil, "agent-token", "revoke", id, "--database", database).Wait(r.patient()))
			r.awaitLog(agent, "401 Unauthorized: the agent's token is wrong or was revoked")
			r.awaitRequests(far, 2)
			r.must(agent.Stop(r.patient()))
			requests, restarted := far.Requests(), time.Now()
			startAgent()
			r.awaitRow(instance, monitor.Up, "far")

			before := slices.DeleteFunc(r.read(instance, "far").Rows, func(row harness.Row) bool { return row.CheckedAt.After(restarted) })
			if len(before) != requests {
				t.Errorf("%d rows for %d checks", len(before), requests)
			}
			r.audit(instance, 1, restarted)
		})
	}
}
