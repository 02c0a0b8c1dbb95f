package notify

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/testkit"
)

// startMailpit runs a real mail server that demands STARTTLS and the login me:p/w.
func startMailpit(t *testing.T) (smtpAddress, api string, roots *x509.CertPool) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certified.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"cert":  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}),
		"key":   pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"users": []byte("me:p/w\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	smtpAddress, api = testkit.FreeAddress(t), testkit.FreeAddress(t)
	cmd := exec.CommandContext(t.Context(), "mailpit", "--smtp", smtpAddress, "--listen", api, "--database", "mail.db", "--disable-version-check",
		"--smtp-disable-rdns", "--smtp-tls-cert", "cert", "--smtp-tls-key", "key", "--smtp-require-starttls", "--smtp-auth-file", "users")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	for _, address := range []string{smtpAddress, api} {
		testkit.Eventually(t, "mailpit listens", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
	roots = x509.NewCertPool()
	roots.AddCert(certified.Certificate())
	return smtpAddress, "http://" + api, roots
}

func TestARealMailServerTakesAMailOverSTARTTLSWithAPassword(t *testing.T) {
	t.Parallel()
	address, api, roots := startMailpit(t)
	s := sender()
	s.roots = roots
	c := &monitor.Channel{SMTP: secret.Text("smtp://me@" + address), Secret: "wrong", From: "Tocsin <t@example.org>", To: "a@example.org, Bö <b@example.org>"}
	if f := failure(t, s.Send(t.Context(), c, down("api"))); fateOf(f) != "refused" {
		t.Errorf("a wrong password gives %+v", f)
	}
	c.Secret = "p/w"
	if err := s.Send(t.Context(), c, down("api")); err != nil {
		t.Fatal(err)
	}
	reply, err := http.Get(api + "/api/v1/messages")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	var inbox struct {
		Messages []struct {
			Subject, Username string
			To                []struct{ Name, Address string }
		}
	}
	if err := json.NewDecoder(reply.Body).Decode(&inbox); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(inbox.Messages), "[{🚨 api is down me [{ a@example.org} {Bö b@example.org}]}]"; got != want {
		t.Errorf("the server has %s, want %s", got, want)
	}
}
