package probe

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// It holds the whole budget, so it runs alone.
func TestWaitingForTheBudgetIsNotTheTargetsFailure(t *testing.T) {
	asked := make(chan struct{}, 10)
	url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/large" {
			asked <- struct{}{}
			say(w, strings.Repeat("x", 1<<20))
		}
	})
	reads := func(path string) service {
		return service{URL: secret.URL(url + path), Timeout: monitor.Duration(time.Second), Conditions: list("len([BODY]) >= 0")}
	}
	if err := bodies.Acquire(t.Context(), bodyBudget); err != nil {
		t.Fatal(err)
	}
	large := make(chan monitor.Result)
	go func() { large <- expect(t, reads("/large"), monitor.Up) }()
	<-asked
	expect(t, reads("/small"), monitor.Up)
	// A check with the same timeout, which began later, runs out.
	expect(t, service{URL: secret.URL("http://" + listen(t, stayOpen)), Timeout: monitor.Duration(time.Second)}, monitor.Down, "timed out")
	freed := time.Now()
	bodies.Release(bodyBudget)
	if r := <-large; r.CheckedAt.Before(freed) {
		t.Errorf("the check is dated %s before it had room", freed.Sub(r.CheckedAt))
	}
	if !bodies.TryAcquire(bodyBudget) {
		t.Fatal("some of the budget was not given back")
	}
	bodies.Release(bodyBudget)
}
