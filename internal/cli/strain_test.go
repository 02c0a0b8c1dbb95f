//go:build unix

package cli_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// limitFiles refuses writes past an offset in any file, until the result is called.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var usual syscall.Rlimit
	set := func(to syscall.Rlimit) {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &to); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}
	set(syscall.Rlimit{Cur: size, Max: usual.Max})
	return func() { set(usual) }
}

// The limit is the whole process's, so this test must not run in parallel.
func TestChecksGoOnWhileTheDiskIsFullAndAreStoredAfterwards(t *testing.T) {
	var checks atomic.Int64
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { checks.Add(1) }))
	defer target.Close()
	database := filepath.Join(t.TempDir(), "tocsin.db")
	instance := servertest.Start(t, database, "services: [{name: api, interval: 1s, timeout: 1m, url: '"+target.URL+"'}]")
	defer instance.Stop()
	ready := func() bool { return statusOf(t, http.MethodGet, instance.URL+"/readyz", "") == http.StatusOK }
	testkit.Eventually(t, "it is checking", func() bool { return ready() && checks.Load() > 0 })

	lift := limitFiles(t, 64<<10)
	defer lift()
	testkit.Eventually(t, "it says that it cannot store", func() bool { return !ready() })
	made := checks.Load() + 2
	testkit.Eventually(t, "more checks are made", func() bool { return checks.Load() >= made })
	lift()

	s := storetest.Open(t, database)
	testkit.Eventually(t, "every check is stored", func() bool { return ready() && int64(len(storetest.History(t, s))) >= checks.Load() })
	for _, row := range storetest.History(t, s) {
		if row.Status != monitor.Up {
			t.Errorf("a storage error became the target's: %+v", row)
		}
	}
}

func TestAClientThatNeverFinishesItsRequestIsCutOff(t *testing.T) {
	t.Parallel()
	instance := servertest.Start(t, filepath.Join(t.TempDir(), "tocsin.db"), "")
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(instance.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n"); err != nil {
		t.Fatal(err)
	}
	if status := statusOf(t, http.MethodGet, instance.URL+"/healthz", ""); status != http.StatusOK {
		t.Errorf("another client got %d", status)
	}
	defer time.AfterFunc(2*time.Minute, func() { _ = conn.Close() }).Stop()
	if _, err := io.Copy(io.Discard, conn); err != nil {
		t.Errorf("the server did not hang up: %v", err)
	}
}
