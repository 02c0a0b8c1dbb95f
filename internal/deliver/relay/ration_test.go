package relay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestMembersTakeTurnsAtAReceiverThatIsAtItsRateLimit(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook := addWebhook(t, s, "ops")
		mike := monitor.Actor{Subject: "mike", Quota: monitor.Quota{Services: 100, ChecksPerSecond: 100, Megabytes: 16}}
		var failures []monitor.Result
		for i := range 70 { // more than a first claim takes
			svc := &monitor.Service{Name: fmt.Sprint("flaps", i), Alert: monitor.Alert{Channels: []string{"ops"}, AfterFailures: 1}, Meta: monitor.Meta{Source: monitor.FromAPI}}
			if err := s.CreateService(t.Context(), mike, svc); err != nil {
				t.Fatal(err)
			}
			failures = append(failures, monitor.Result{Service: svc.Name, Status: monitor.Down, CheckedAt: time.Now()})
		}
		storetest.Record(t, s, failures...)
		storetest.Flap(t, s, "ops", 1, "victim")
		start(t, newRelay(s))

		// The receiver takes one request a second, and fewer on a slow machine.
		var last time.Time
		for taken := 0; taken < 10; {
			c := hook.next(t)
			if c.at.Sub(last) < time.Second {
				c.header.Set("Retry-After", "1")
				c.reply <- 429
				continue
			}
			if c.reply <- 200; c.event(t) == "victim down" {
				return
			}
			last = c.at
			taken++
		}
		t.Error("one member's alerts took ten turns in a row")
	})
}
