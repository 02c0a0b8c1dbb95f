package relay_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestDownThenUpBothArriveAfterTheReceiverWasAway(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook := addWebhook(t, s, "ops")
		storetest.Flap(t, s, "ops", 2, "a")
		start(t, newRelay(s))
		first, again := hook.expect(t, "a down", 503), hook.expect(t, "a down", 200)
		if up := hook.expect(t, "a up", 200); first.id != again.id || first.body != again.body || up.id == first.id {
			t.Errorf("ids %s, %s, %s", first.id, again.id, up.id)
		}
		if d := await(t, s, "a", monitor.DeliveryDelivered); len(d.Attempts) != 2 || !strings.Contains(d.Attempts[0].Error, "503") {
			t.Errorf("%+v", d)
		}
	})
}

func TestAParkedEventHoldsNothingUpAndIsFollowedByItsEndWhenSentAgain(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook, r := addWebhook(t, s, "ops"), newRelay(s)
		storetest.Flap(t, s, "ops", 2, "a")
		start(t, r)
		refused := hook.expect(t, "a down", 400)
		hook.expect(t, "a up", 200)

		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(r)
		families, err := registry.Gather()
		shown := false
		for _, family := range families {
			shown = shown || family.GetName() == "tocsin_deliveries_parked" && family.GetMetric()[0].GetGauge().GetValue() == 1
		}
		if err != nil || !shown {
			t.Error(families, err)
		}

		if err := s.Resend(t.Context(), "a", await(t, s, "a", monitor.DeliveryParked).ID); err != nil {
			t.Fatal(err)
		}
		if hook.expect(t, "a down", 200).id != refused.id {
			t.Error("the id changed")
		}
		hook.expect(t, "a up", 200)
		await(t, s, "a", monitor.DeliveryDelivered)
	})
}

func TestASlowChannelDelaysNoOther(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		slow, quick := addWebhook(t, s, "slow"), addWebhook(t, s, "quick")
		storetest.Flap(t, s, "slow", 1, "a")
		start(t, newRelay(s))
		held := slow.next(t)
		storetest.Flap(t, s, "quick", 2, "b")
		quick.expect(t, "b down", 200)
		quick.expect(t, "b up", 200)
		held.reply <- 200
		if d := await(t, s, "a", monitor.DeliveryDelivered); d.AttemptCount != 1 {
			t.Errorf("the quick channel was served only after a timeout: %+v", d)
		}
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook := addWebhook(t, s, "ops")
		storetest.Flap(t, s, "ops", 1, "a")
		start(t, newRelay(s))
		first := hook.next(t)
		first.header.Set("Retry-After", "2")
		first.reply <- 429
		if waited := hook.expect(t, "a down", 200).at.Sub(first.at); waited < 1990*time.Millisecond {
			t.Errorf("retried after %s", waited)
		}
	})
}

func TestARateLimitWithNoRetryAfterPausesTheWholeChannel(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook := addWebhook(t, s, "ops")
		storetest.Flap(t, s, "ops", 1, "a")
		start(t, newRelay(s))
		first := hook.next(t)
		storetest.Flap(t, s, "ops", 1, "b")
		refused := time.Now()
		first.reply <- 429
		for range 2 {
			next := hook.next(t)
			if next.reply <- 200; next.at.Sub(refused) < 490*time.Millisecond {
				t.Errorf("%s came after %s", next.event(t), next.at.Sub(refused))
			}
		}
	})
}

func TestTwoHundredFailuresAreOneChatMessageAndOneRetry(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		chat := listen(t)
		addChannel(t, s, monitor.Channel{Name: "chat", Slack: secret.Text(chat.url), GroupWait: new(monitor.Duration(100 * time.Millisecond))})
		names := make([]string, 200)
		for i := range names {
			names[i] = fmt.Sprint("s", i)
		}
		storetest.Flap(t, s, "chat", 1, names...)
		start(t, newRelay(s))
		for _, status := range []int{503, 200} {
			c := chat.next(t)
			if c.reply <- status; !strings.Contains(c.body, "200 down") {
				t.Fatal(c.body)
			}
		}
		await(t, s, "s199", monitor.DeliveryDelivered)
		if backlogs, err := s.Backlogs(t.Context()); err != nil || len(backlogs) > 0 {
			t.Error(backlogs, err)
		}
	})
}

func TestEventsOfARemovedChannelAreParked(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "gone", 2, "a")
		storetest.Flap(t, s, monitor.BrokerChannel, 1, "b") // left to an instance that has a broker
		r := newRelay(s)
		if err := errors.Join(r.Drain(t.Context(), "gone"), r.Drain(t.Context(), monitor.BrokerChannel), s.ReviewNotices(t.Context())); err != nil {
			t.Fatal(err)
		}
		await(t, s, "b", monitor.DeliveryPending)
		if d := await(t, s, "a", monitor.DeliveryParked); d.Attempts[0].Error != "the channel no longer exists" {
			t.Errorf("%+v", d)
		}
	})
}

func TestTheClaimOfACrashedRelayLapses(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook := addWebhook(t, s, "ops")
		storetest.Flap(t, s, "ops", 2, "a")
		if claimed, err := s.ClaimDeliveries(t.Context(), store.Claim{Token: "dead", Channel: "ops", Term: time.Second, Limit: 9}); len(claimed) != 1 {
			t.Fatal(claimed, err)
		}
		start(t, newRelay(s))
		hook.expect(t, "a down", 200)
		hook.expect(t, "a up", 200)
	})
}

func TestShutdownHandsBackASendThatHangs(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook := addWebhook(t, s, "ops")
		storetest.Flap(t, s, "ops", 1, "a")
		stop := start(t, newRelay(s))
		hook.next(t)
		stop()
		if d := await(t, s, "a", monitor.DeliveryPending); len(d.Attempts) != 1 || time.Until(d.NextAttemptAt) > time.Second {
			t.Errorf("%+v", d)
		}
	})
}

func TestThreeRelaysDeliverEachEventInOrder(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		const events = 8
		services := []string{"a", "b", "c", "d", "e"}
		var (
			mu       sync.Mutex
			got      = map[string][]int{}
			requests atomic.Int32
		)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body struct {
				Data struct {
					Service  string
					Sequence int
				}
			}
			if err := json.NewDecoder(r.Body).Decode(&body); err != nil || requests.Add(1)%11 == 0 {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			got[body.Data.Service] = append(got[body.Data.Service], body.Data.Sequence)
		}))
		t.Cleanup(server.Close)
		s := storetest.Open(t, database)
		addChannel(t, s, monitor.Channel{Name: "ops", Webhook: secret.Text(server.URL)})
		storetest.Flap(t, s, "ops", events, services...)
		for range 3 {
			start(t, newRelay(storetest.Open(t, database)))
		}
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if backlogs, err := s.Backlogs(t.Context()); err != nil || time.Now().After(deadline) {
				t.Fatal(backlogs, err)
			} else if len(backlogs) == 0 {
				break
			}
		}
		mu.Lock()
		defer mu.Unlock()
		for _, name := range services {
			if !slices.Equal(got[name], []int{1, 2, 3, 4, 5, 6, 7, 8}) {
				t.Errorf("%s: %v", name, got[name])
			}
		}
	})
}

func TestTheRelayIsUnhealthyOnceAnEventHasWaitedTooLong(t *testing.T) {
	t.Parallel()
	database := t.TempDir() + "/tocsin.db"
	s := storetest.Open(t, database)
	storetest.Flap(t, s, "ops", 1, "a")
	if err := newRelay(s).Healthy(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := storetest.SQL(t, database).ExecContext(t.Context(), `UPDATE outbox SET queued_at = queued_at - 16 * 60 * 1000000`); err != nil {
		t.Fatal(err)
	}
	if err := newRelay(s).Healthy(t.Context()); err == nil || !strings.Contains(err.Error(), "ops") {
		t.Error(err)
	}
}

func TestAnEventThatWasRefusedForAWhileIsDeliveredWhenTheReceiverIsBack(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		hook := addWebhook(t, s, "ops")
		storetest.Flap(t, s, "ops", 2, "a")
		start(t, newRelay(s))
		for _, status := range []int{404, 401, 200} {
			hook.expect(t, "a down", status)
		}
		hook.expect(t, "a up", 200)
	})
}

func TestABacklogIsDeliveredOnceAndInOrderAcrossManyClaims(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		var mu sync.Mutex
		last := map[string]int{}
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var body struct {
				Data struct {
					Service  string
					Sequence int
				}
			}
			err := json.NewDecoder(r.Body).Decode(&body)
			mu.Lock()
			defer mu.Unlock()
			if last[body.Data.Service]++; err != nil || last[body.Data.Service] != body.Data.Sequence {
				t.Errorf("%+v is out of turn (%v)", body.Data, err)
			}
		}))
		defer server.Close()
		addChannel(t, s, monitor.Channel{Name: "ops", Webhook: secret.Text(server.URL)})
		names := make([]string, 150)
		for i := range names {
			names[i] = fmt.Sprint("s", i)
		}
		storetest.Flap(t, s, "ops", 3, names...)
		err := newRelay(s).Drain(t.Context(), "ops")
		backlogs, unread := s.Backlogs(t.Context())
		if err := errors.Join(err, unread); err != nil || len(backlogs) > 0 {
			t.Error(backlogs, err)
		}
	})
}
