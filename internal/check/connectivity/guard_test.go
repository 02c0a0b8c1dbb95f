package connectivity

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// network is a reference target whose answer reflects the moment it was asked,
// and arrives a second later.
type network struct {
	down  atomic.Bool
	asked atomic.Int32
}

func (n *network) check(context.Context, string) monitor.Result {
	n.asked.Add(1)
	result := monitor.Result{Status: monitor.Up}
	if n.down.Load() {
		result = monitor.Result{Status: monitor.Down, Reason: "no route"}
	}
	time.Sleep(time.Second)
	return result
}

func start(t *testing.T, check func(context.Context, string) monitor.Result, urls ...string) *Guard {
	g := New(func() []string { return urls }, slog.New(slog.DiscardHandler))
	g.check = check
	var running sync.WaitGroup
	running.Go(func() { g.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return g
}

func expectFailureToBe(t *testing.T, g *Guard, began time.Time, want monitor.Status) {
	t.Helper()
	if got := g.Review(t.Context(), monitor.Result{Status: monitor.Down, CheckedAt: began}); got.Status != want {
		t.Errorf("the failure is %s, want %s", got.Status, want)
	}
}

func TestFirstFailureOfAnOutageDoesNotSlipThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		g := start(t, n.check, "gateway")
		go expectFailureToBe(t, g, time.Now(), monitor.Down)
		synctest.Wait() // A round is under way, and will pass.
		n.down.Store(true)
		expectFailureToBe(t, g, time.Now(), monitor.Unknown)
	})
}

func TestCheckThatBeganOfflineIsUnknownEvenIfItEndsOnline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		g := start(t, n.check, "gateway")
		n.down.Store(true)
		expectFailureToBe(t, g, time.Now(), monitor.Unknown)
		time.Sleep(time.Minute)
		began := time.Now()
		n.down.Store(false)
		time.Sleep(10 * time.Second)
		expectFailureToBe(t, g, began, monitor.Unknown)
		expectFailureToBe(t, g, time.Now(), monitor.Down)
	})
}

func TestManyFailuresShareARoundAndSuccessesCauseNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n network
		g := start(t, n.check, "gateway")
		if g.Review(t.Context(), monitor.Result{Status: monitor.Up}).Status != monitor.Up || n.asked.Load() != 0 {
			t.Error("a success was reviewed")
		}
		var checks sync.WaitGroup
		for range 1000 {
			checks.Go(func() { expectFailureToBe(t, g, time.Now(), monitor.Down) })
		}
		checks.Wait()
		time.Sleep(time.Hour)
		if n.asked.Load() > 3 {
			t.Errorf("the reference was asked %d times", n.asked.Load())
		}
	})
}

func TestOfflineMeansThatNoTargetIsUpAndOneIsDown(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/up" {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()
	up, down, untried := server.URL+"/up", server.URL, "not a URL"
	expectFailureToBe(t, start(t, check), time.Now(), monitor.Down)
	expectFailureToBe(t, start(t, check, down, up), time.Now(), monitor.Down)
	expectFailureToBe(t, start(t, check, untried), time.Now(), monitor.Down)
	expectFailureToBe(t, start(t, check, down, untried), time.Now(), monitor.Unknown)
}
