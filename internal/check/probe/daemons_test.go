package probe

import (
	"crypto/x509"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/testkit"
)

// daemon is a real server, in a folder that has a certificate for it as cert.pem and key.pem.
type daemon struct {
	t             *testing.T
	dir, user     string
	plain, secure string
	authority     authority
	process       *os.Process
}

func newDaemon(t *testing.T) *daemon {
	d := &daemon{t: t, dir: t.TempDir(), user: must(user.Current()).Username, plain: testkit.FreeAddress(t), secure: testkit.FreeAddress(t), authority: newAuthority()}
	own := d.authority.sign(100*monitor.Day, false)
	d.write("cert.pem", toPEM("CERTIFICATE", own.Leaf.Raw))
	d.write("key.pem", toPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))))
	return d
}

func (d *daemon) path(name string) string { return filepath.Join(d.dir, name) }

func (d *daemon) write(name, text string) string {
	must(0, os.WriteFile(d.path(name), []byte(text), 0o600))
	return d.path(name)
}

func portNumber(address string) string { return portOf(address)[1:] }

func (d *daemon) run(input, program string, args ...string) {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		d.t.Fatalf("%v: scripts/test installs it\n%s", err, output)
	}
}

// start returns once the server takes connections at the plain address.
func (d *daemon) start(program string, args ...string) {
	d.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, d.t.Output(), d.t.Output()
	if err := cmd.Start(); err != nil {
		d.t.Fatalf("%v: scripts/test installs it", err)
	}
	d.process = cmd.Process
	d.t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
	})
	testkit.Eventually(d.t, program+" listens", func() bool {
		conn, err := net.Dial("tcp", d.plain)
		return err == nil && conn.Close() == nil
	})
}

// expectGuards checks that the network policy and the timeout hold. It leaves the server frozen.
func (d *daemon) expectGuards(url secret.URL) {
	d.t.Helper()
	expect(d.t, service{URL: url, Meta: monitor.Meta{Restricted: true}}, monitor.Down, "network policy")
	must(0, d.process.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	must(syscall.Wait4(d.process.Pid, &status, syscall.WUNTRACED, nil))
	expect(d.t, service{URL: url, Timeout: short}, monitor.Down, "timed out after 1s")
}

// answering is a target that says one thing to everyone.
func answering(t *testing.T, text string) string {
	return listen(t, func(conn net.Conn) {
		say(conn, text)
		stayOpen(conn)
	})
}

func at(parts ...string) secret.URL { return secret.URL(strings.Join(parts, "")) }

// awkwardPassword would need escaping in a URL.
const awkwardPassword = "p@ss/w#rd%"
