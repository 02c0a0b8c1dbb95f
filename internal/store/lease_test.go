package store_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func instance(id string, term time.Duration) store.Instance {
	return store.Instance{ID: id, Address: id, Term: term}
}

func balance(t *testing.T, s *store.Store, me store.Instance, mayEvict bool) (leases store.Leases, held int) {
	t.Helper()
	leases, _, err := cluster.Balance(t.Context(), s, me, cluster.Stance{MayEvict: mayEvict})
	if err != nil {
		t.Fatal(err)
	}
	return leases, len(slices.DeleteFunc(slices.Clone(leases[:]), func(epoch int64) bool { return epoch == 0 }))
}

func TestInstancesEvenOutWithNoShardEverUnheld(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s, db := storetest.Open(t, database), storetest.SQL(t, database)
		var held [3]int
		for range 3 {
			for i, id := range []string{"a", "b", "c"} {
				_, held[i] = balance(t, s, instance(id, time.Hour), true)
				if n := storetest.Number(t, db, `SELECT count(owner) FROM leases`); n != monitor.Shards {
					t.Fatalf("only %d shards are held", n)
				}
			}
		}
		if held != [...]int{22, 21, 21} {
			t.Errorf("they hold %v", held)
		}
		if err := s.Leave(t.Context(), instance("a", 0)); err != nil {
			t.Fatal(err)
		}
		if _, n := balance(t, s, instance("b", time.Hour), false); n != 32 {
			t.Errorf("after one has left another holds %d, want 32", n)
		}
	})
}

func TestAnExpiredLeaseIsGoodUntilItIsTaken(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		// A term below zero has run out as soon as it is renewed.
		sleeper, heir := instance("sleeper", -time.Second), instance("heir", time.Millisecond)
		first, _ := balance(t, s, sleeper, true)
		write := func() store.Recorded {
			r := monitor.Result{Service: "api", Status: monitor.Up, CheckedAt: time.Now(), Order: monitor.Order{Epoch: first[monitor.ShardOf("api")]}}
			outcome, err := s.Record(t.Context(), store.Batch{Leased: true, Results: []monitor.Result{r}})
			if err != nil {
				t.Fatal(err)
			}
			return outcome
		}
		if _, n := balance(t, s, heir, false); n != 0 || write().Stored != 1 {
			t.Fatalf("an instance that has to wait a term took %d leases", n)
		}
		if again, _ := balance(t, s, sleeper, true); again != first {
			t.Fatal("the leases were renewed under another epoch")
		}
		if _, n := balance(t, s, heir, true); n != monitor.Shards {
			t.Fatalf("the heir took %d leases", n)
		}
		if got := write(); got != (store.Recorded{Fenced: 1}) {
			t.Errorf("the former owner's result gives %+v", got)
		}
	})
}

func TestARestartTakesItsOwnLeasesAtOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		balance(t, s, instance("a", time.Hour), true)
		restarted := store.Instance{ID: "b", Address: "a", Term: time.Hour}
		if err := s.Join(t.Context(), restarted); err != nil {
			t.Fatal(err)
		}
		if leases, n := balance(t, s, restarted, false); n != monitor.Shards || leases[0] != 2 {
			t.Errorf("it holds %d leases, the first under epoch %d", n, leases[0])
		}
	})
}

func TestASupersededConfigWaitsUntilNoInstanceHasTheNewerOne(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, servers.PostgresURL(t))
	sync := func(id string, names ...string) error {
		balance(t, s, instance(id, time.Hour), true)
		return s.Sync(t.Context(), id, declare(names...))
	}
	if err := errors.Join(sync("a", "api"), sync("b", "api", "new")); err != nil {
		t.Fatal(err)
	}
	if err := sync("restarted", "api"); !errors.Is(err, store.ErrSuperseded) {
		t.Fatalf("the old config gives %v", err)
	}
	wantActive(t, s, "api", "new")
	if err := errors.Join(s.Leave(t.Context(), instance("b", 0)), sync("restarted", "api")); err != nil {
		t.Fatal(err)
	}
	wantActive(t, s, "api")
}
