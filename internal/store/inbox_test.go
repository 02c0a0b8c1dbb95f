package store_test

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAMessageIsStoredOnceForEachConsumerUntilItsKeyIsPruned(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		storetest.Create(t, s, &monitor.Service{Name: "a"})
		receive := func(consumer, digest string, want store.Receipt, rows int64) {
			t.Helper()
			got, err := s.Receive(t.Context(), store.InboxKey{Consumer: consumer, Message: "m", Digest: digest},
				[]monitor.Result{{Service: "a", Status: monitor.Up, CheckedAt: time.Now()}})
			if err != nil {
				t.Fatal(err)
			}
			if _, total, err := s.HistoryPage(t.Context(), "a", 1, 1); err != nil || got != want || total != rows {
				t.Fatalf("receipt %d with %d rows, want %d with %d: %v", got, total, want, rows, err)
			}
		}
		prune := func(keep time.Duration) {
			if err := s.PruneInbox(t.Context(), keep); err != nil {
				t.Fatal(err)
			}
		}
		receive("one", "x", store.FirstReceipt, 1)
		prune(time.Hour)
		receive("one", "x", store.RepeatedReceipt, 1)
		receive("one", "y", store.KeyReused, 1)
		receive("two", "y", store.FirstReceipt, 2)
		prune(lapsed)
		receive("one", "y", store.FirstReceipt, 3)
	})
}

func TestALocationHasOneAgentAndANewEpochForEach(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		var last int64
		hold := func(agent string, term time.Duration, evict bool, want string) {
			t.Helper()
			epoch, err := s.HoldLocation(t.Context(), "eu", agent, term, evict)
			if met := map[string]bool{"none": epoch == 0, "same": epoch == last, "new": epoch > last}; err != nil || !met[want] {
				t.Fatalf("%s got epoch %d after %d, want %s: %v", agent, epoch, last, want, err)
			}
			last = max(last, epoch)
		}
		release := func(agent string) {
			if err := s.ReleaseLocation(t.Context(), "eu", agent); err != nil {
				t.Fatal(err)
			}
		}
		const live = 50 * time.Second
		hold("a", live, true, "new")
		hold("b", live, true, "none")
		hold("a", lapsed, true, "same")
		hold("b", live, false, "none")
		hold("b", live, true, "new")
		release("a")
		hold("a", live, true, "none")
		release("b")
		hold("a", -time.Second, false, "new")
		hold("a", -time.Hour, false, "same") // The row is now as a backup would have it.
		hold("a", live, false, "new")

		s = storetest.Open(t, t.TempDir()+"/replacement.db")
		hold("a", live, false, "new")
	})
}
