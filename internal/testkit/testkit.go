// Package testkit has what the tests of many packages need. Its folders have the tests of
// the whole.
package testkit

import (
	"fmt"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// Eventually waits until done reports true, and fails the test after a minute.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	poll := time.NewTicker(50 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(time.Minute); !done(); <-poll.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// FreeAddress is a loopback address at which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	ports, err := servers.FreePorts(1)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", ports[0])
}
