package store_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// lapsed is a term that is over before the next statement.
const lapsed = -time.Second

// claimOps returns the claim, and what it got as "service/sequence".
func claimOps(t *testing.T, s *store.Store, c store.Claim) (_ store.Claim, ids []int64, got []string) {
	t.Helper()
	c.Token, c.Channel = rand.Text(), "ops"
	if c.Limit == 0 {
		c.Limit = 100
	}
	if c.Term == 0 {
		c.Term = 50 * time.Second
	}
	claimed, err := s.ClaimDeliveries(t.Context(), c)
	if err != nil {
		t.Error(err)
	}
	for _, d := range claimed {
		ids, got = append(ids, d.ID), append(got, fmt.Sprint(d.Event.Service, "/", d.Event.Sequence))
	}
	return c, ids, got
}

func expectClaim(t *testing.T, s *store.Store, c store.Claim, want ...string) (store.Claim, []int64) {
	t.Helper()
	c, ids, got := claimOps(t, s, c)
	if !slices.Equal(got, want) {
		t.Fatalf("claimed %v, want %v", got, want)
	}
	return c, ids
}

func settleAs(t *testing.T, s *store.Store, c store.Claim, o store.Outcome, ids ...int64) {
	t.Helper()
	var outcomes []store.Outcome
	for _, id := range ids {
		o.Delivery, o.Began = id, time.Now()
		outcomes = append(outcomes, o)
	}
	if err := s.SettleDeliveries(t.Context(), c, outcomes); err != nil {
		t.Error(err)
	}
}

func deliveriesOf(t *testing.T, s *store.Store, service string) []monitor.Delivery {
	t.Helper()
	all, err := s.Deliveries(t.Context(), service, 0, 100)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

var (
	asDelivered = store.Outcome{State: monitor.DeliveryDelivered}
	asParked    = store.Outcome{State: monitor.DeliveryParked, Error: "HTTP 410"}
	asFailed    = store.Outcome{State: monitor.DeliveryPending, Error: "HTTP 503"}
	asBackedOff = store.Outcome{State: monitor.DeliveryPending, Error: "HTTP 503", Delay: 50 * time.Second}
)

func TestOnlyTheOldestEventOfEachServiceCanBeClaimed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "ops", 3, "a", "b")
		c, ids := expectClaim(t, s, store.Claim{}, "a/1", "b/1")
		expectClaim(t, s, store.Claim{})

		settleAs(t, s, c, asBackedOff, ids[0])
		settleAs(t, s, c, asParked, ids[1])
		c, next := expectClaim(t, s, store.Claim{}, "b/2")
		settleAs(t, s, c, asDelivered, next...)

		if err := errors.Join(s.Resend(t.Context(), "a", ids[0]), s.Resend(t.Context(), "b", ids[1])); err != nil {
			t.Fatal(err)
		}
		expectClaim(t, s, store.Claim{}, "a/1", "b/1")
		if err := s.Resend(t.Context(), "a", ids[0]); err != nil {
			t.Fatal(err)
		}
		expectClaim(t, s, store.Claim{}) // a resend does not break a live claim
		if err := s.Resend(t.Context(), "a", ids[1]); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("resending another service's delivery: %v", err)
		}
	})
}

func TestAStaleClaimerCannotUndoANewerOutcome(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "ops", 2, "a")
		stale, ids := expectClaim(t, s, store.Claim{Term: lapsed}, "a/1")
		fresh, _ := expectClaim(t, s, store.Claim{}, "a/1")

		settleAs(t, s, stale, asDelivered, ids...)
		expectClaim(t, s, store.Claim{}) // or the next event could overtake the fresh attempt
		settleAs(t, s, fresh, asDelivered, ids...)
		settleAs(t, s, stale, asFailed, ids...)
		expectClaim(t, s, store.Claim{}, "a/2")
	})
}

func TestAGatheringClaimWaitsAndThenTakesEverything(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "ops", 2, "a", "b")
		expectClaim(t, s, store.Claim{Gather: true, Wait: time.Hour})
		c, ids := expectClaim(t, s, store.Claim{Gather: true, Limit: 3}, "a/1", "b/1", "a/2")
		expectClaim(t, s, store.Claim{Gather: true})

		settleAs(t, s, c, asFailed, ids[0])
		settleAs(t, s, c, asBackedOff, ids[1:]...)
		expectClaim(t, s, store.Claim{Gather: true, Wait: time.Hour}, "a/1", "b/1", "a/2", "b/2")
	})
}

func TestRetryAfterPausesTheWholeChannelAndNoOther(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "ops", 1, "a", "also", "b")
		storetest.Flap(t, s, "chat", 1, "c")
		c, ids := expectClaim(t, s, store.Claim{Limit: 2}, "a/1", "also/1")
		settleAs(t, s, c, store.Outcome{State: monitor.DeliveryPending, Pause: time.Hour}, ids[0])
		settleAs(t, s, c, store.Outcome{State: monitor.DeliveryPending, Pause: time.Microsecond}, ids[1])

		expectClaim(t, s, store.Claim{})
		if pending, err := s.PendingChannels(t.Context()); err != nil || !slices.Equal(pending, []string{"chat", "ops"}) {
			t.Error(pending, err)
		}
		if other, err := s.ClaimDeliveries(t.Context(), store.Claim{Token: "t", Channel: "chat", Limit: 1}); err != nil || len(other) != 1 {
			t.Error(other, err)
		}
		if next := deliveriesOf(t, s, "b")[0].NextAttemptAt; time.Until(next) < 50*time.Minute {
			t.Errorf("the next attempt is shown at %s", next)
		}
	})
}

func TestADeliveryDoesNotWaitForAClockThatSteppedBack(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "ops", 1, "a")
		expectClaim(t, s, store.Claim{Term: time.Hour}, "a/1") // as a claim looks after the step
		expectClaim(t, s, store.Claim{}, "a/1")
	})
}

func TestClaimersAtOnceShareNothingAndKeepTheOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		const events = 10
		services := []string{"a", "b", "c", "d"}
		storetest.Flap(t, s, "ops", events, services...)
		var (
			mu       sync.Mutex
			sent     []string
			claimers sync.WaitGroup
		)
		for i := range 4 {
			claimers.Go(func() {
				for more := true; more; {
					c, ids, got := claimOps(t, s, store.Claim{Limit: 3, Gather: i%2 == 0})
					mu.Lock()
					sent = append(sent, got...)
					mu.Unlock()
					more = len(ids) > 0
					if more {
						settleAs(t, s, c, asDelivered, ids...)
					}
				}
			})
		}
		claimers.Wait()
		counts := map[byte]int{}
		for _, got := range sent {
			if counts[got[0]]++; got[2:] != fmt.Sprint(counts[got[0]]) {
				t.Fatalf("%s is out of place in %v", got, sent)
			}
		}
		if len(sent) != events*len(services) {
			t.Errorf("sent %v", sent)
		}
	})
}

func TestDeliveriesKeepTheirLatestAttemptsAndPageByID(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "ops", 2, "a")
		for _, o := range append(slices.Repeat([]store.Outcome{asFailed}, 22), asDelivered) {
			c, ids := expectClaim(t, s, store.Claim{}, "a/1")
			settleAs(t, s, c, o, ids...)
		}
		newest := deliveriesOf(t, s, "a")[0]
		page, err := s.Deliveries(t.Context(), "a", newest.ID, 1)
		if err != nil || len(page) != 1 || newest.Event.Type != monitor.ServiceUp || newest.Attempts != nil {
			t.Fatal(newest, page, err)
		}
		d := page[0]
		if d.State != monitor.DeliveryDelivered || d.SettledAt.IsZero() || !d.NextAttemptAt.IsZero() || d.AttemptCount != 23 ||
			len(d.Attempts) != 20 || d.Attempts[0].Number != 4 || d.Attempts[0].Error != "HTTP 503" || d.Attempts[19].Error != "" {
			t.Errorf("%+v", d)
		}
	})
}

func TestPruningSparesWhatIsUndeliveredOrRecent(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Flap(t, s, "ops", 1, "a", "b", "c")
		c, ids := expectClaim(t, s, store.Claim{Limit: 2}, "a/1", "b/1")
		settleAs(t, s, c, asDelivered, ids[0])
		settleAs(t, s, c, asParked, ids[1])
		for left, keep := range []time.Duration{time.Hour, lapsed} {
			if err := s.PruneDeliveries(t.Context(), keep); err != nil || len(deliveriesOf(t, s, "a")) != 1-left {
				t.Errorf("keeping %s: %v", keep, err)
			}
		}
		if b, err := s.Backlogs(t.Context()); err != nil || len(b) != 1 || b[0].Pending != 1 || b[0].Parked != 1 || b[0].Oldest > time.Hour {
			t.Error(b, err)
		}
	})
}
