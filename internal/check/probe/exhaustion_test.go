//go:build unix

package probe

import (
	"syscall"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// The limit is the whole process's, so this test must not run in parallel.
func TestRunningOutOfFileDescriptorsIsNotTheTargetsFault(t *testing.T) {
	address := closedPort(t)
	var probes []*Probe
	for _, s := range append(streamKinds(address), service{URL: secret.URL("udp://" + address)}, service{URL: secret.URL("tcp://" + address), Conditions: list("[CONNECTED] == false")}) {
		probes = append(probes, compile(t, s, Policy{}))
	}
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	limit := func(to syscall.Rlimit) {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &to); err != nil {
			t.Fatal(err)
		}
	}
	limit(syscall.Rlimit{Cur: 0, Max: usual.Max})
	defer limit(usual)
	for _, p := range probes {
		expectOf(t, p, monitor.Unknown, "run out of file descriptors")
	}
}
