package web_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tocsin/tocsin/internal/testkit"
)

// nginxConfig has the manual's location block.
const nginxConfig = `daemon off; master_process off; pid nginx.pid;
user root; # ignored for anyone else; the default group of some builds is not on every system
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {
        listen %s;
        location %s/ {
            proxy_pass %s;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        }
    }
}
`

// nginx is a front that leaves the sub-path.
func nginx(t testing.TB, address, backend string) {
	t.Helper()
	dir := t.TempDir()
	config := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, nginxConfig, address, subPath, backend), 0o600); err != nil {
		t.Fatal(err)
	}
	// It must outlive the test's context, as the browser's tabs do.
	server := exec.Command("nginx", "-p", dir, "-c", config, "-e", "stderr")
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		t.Fatalf("%v: scripts/test installs it", err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill() // It may have ended by itself.
		_ = server.Wait()
	})
	testkit.Eventually(t, "nginx listens", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
}
