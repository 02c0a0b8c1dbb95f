package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestAnInstanceWithABacklogOffersNoLease(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		owner, newcomer := instance("owner", time.Hour), instance("newcomer", time.Hour)
		balance(t, s, owner, true)
		balance(t, s, newcomer, true)
		for _, want := range []int{0, monitor.Shards / 2} {
			if _, _, err := cluster.Balance(t.Context(), s, owner, cluster.Stance{Backlog: want == 0}); err != nil {
				t.Fatal(err)
			}
			if _, n := balance(t, s, newcomer, true); n != want {
				t.Errorf("with Backlog %t the newcomer gets %d leases, want %d", want == 0, n, want)
			}
		}
	})
}

func TestAConfigCountsUntilItsInstanceIsEvicted(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		older, newer := instance("older", time.Hour), instance("newer", -time.Second)
		want := func(me store.Instance, want store.ConfigStanding) {
			t.Helper()
			if got, err := s.ConfigStanding(t.Context(), me.ID); err != nil || got != want {
				t.Errorf("%s stands at %+v, %v; want %+v", me.ID, got, err, want)
			}
		}
		balance(t, s, older, false)
		balance(t, s, newer, false)
		if err := errors.Join(s.Sync(t.Context(), older.ID, declare("api")), s.Sync(t.Context(), newer.ID, declare("api", "new"))); err != nil {
			t.Fatal(err)
		}
		if err := s.Sync(t.Context(), older.ID, declare("api")); !errors.Is(err, store.ErrSuperseded) {
			t.Fatalf("while the other's term is merely over, the older config gives %v", err)
		}
		want(older, store.ConfigStanding{Known: true, Differs: true})
		balance(t, s, older, true)
		want(older, store.ConfigStanding{Known: true, Abandoned: true})
		balance(t, s, newer, false)
		want(newer, store.ConfigStanding{Abandoned: true})
	})
}

func TestAnOwnerThatStopsInsideAStatementCannotBlockATakeover(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	s := storetest.Open(t, database)
	balance(t, s, instance("frozen", -time.Second), false)

	config, err := pgx.ParseConfig(database)
	if err != nil {
		t.Fatal(err)
	}
	config.RuntimeParams["application_name"] = "tocsin"
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.PgConn().Conn().Close()
	if _, err := conn.Exec(t.Context(), `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'; SELECT FROM leases FOR SHARE`); err != nil {
		t.Fatal(err)
	}
	// A Parse stops the idle timer, and only the Sync that never comes would start it.
	conn.PgConn().Frontend().Send(&pgproto3.Parse{Query: `SELECT 1`})
	if err := conn.PgConn().Frontend().Flush(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the heir has every lease", func() bool {
		_, n := balance(t, s, instance("heir", time.Hour), true)
		return n == monitor.Shards
	})
}
