package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// alter changes a setting for the database's new sessions.
func alter(t *testing.T, db *sql.DB, setting string) {
	t.Helper()
	var name string
	err := db.QueryRowContext(t.Context(), `SELECT quote_ident(current_database())`).Scan(&name)
	if err == nil {
		_, err = db.ExecContext(t.Context(), `ALTER DATABASE `+name+` SET `+setting)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestStoringResumesAfterATimeInWhichNewSessionsWereReadOnly(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	storetest.Create(t, storetest.Open(t, database), &monitor.Service{Name: "api"})
	admin := storetest.SQL(t, database)
	alter(t, admin, `default_transaction_read_only = on`)
	s, err := store.Connect(database)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	// Readers fill the pool: each waits for the lock on its own connection.
	lock, err := admin.BeginTx(t.Context(), nil)
	if err == nil {
		_, err = lock.ExecContext(t.Context(), `LOCK silences`)
	}
	if err != nil {
		t.Fatal(err)
	}
	var readers errgroup.Group
	for range 10 {
		readers.Go(func() error { return second(s.Silences(t.Context())) })
	}
	testkit.Eventually(t, "every reader waits", func() bool {
		var waiting int
		return lock.QueryRowContext(t.Context(), `SELECT count(*) FROM pg_locks WHERE relation = 'silences'::regclass AND NOT granted
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&waiting) == nil && waiting == 10
	})
	if err := errors.Join(lock.Commit(), readers.Wait()); err != nil {
		t.Fatal(err)
	}
	alter(t, admin, `default_transaction_read_only = off`)

	batch := store.Batch{Results: []monitor.Result{{Service: "api", Status: monitor.Up, CheckedAt: time.Now()}}}
	if _, err := s.Record(t.Context(), batch); err == nil {
		t.Fatal("no session was read-only")
	}
	if _, err := s.Record(t.Context(), batch); err != nil {
		t.Errorf("the second attempt: %v", err)
	}
}

func second[T any](_ T, err error) error { return err }

func TestASerializableDefaultMakesNoDifference(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	alter(t, storetest.SQL(t, database), `default_transaction_isolation = serializable`)
	var instances errgroup.Group
	for i := range 4 {
		instances.Go(func() error {
			ctx, me := t.Context(), instance(fmt.Sprint(i), time.Hour)
			s, err := store.Open(ctx, database)
			if err != nil {
				return err
			}
			err = errors.Join(s.Join(ctx, me), s.Sync(ctx, me.ID, declare("api")))
			for range 10 {
				_, _, balanced := cluster.Balance(ctx, s, me, cluster.Stance{})
				result := monitor.Result{Service: "api", Status: monitor.Down, CheckedAt: time.Now()}
				err = errors.Join(err, balanced, second(s.Listen(ctx)), second(s.Record(ctx, store.Batch{Results: []monitor.Result{result}})))
			}
			return errors.Join(err, s.Tidy(ctx), s.Close())
		})
	}
	if err := instances.Wait(); err != nil {
		t.Error(err)
	}
}

func TestEveryTableCanBePublishedForLogicalReplication(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	s, db := storetest.Open(t, database), storetest.SQL(t, database)
	storetest.Backfill(t, s, storetest.Checks("api", time.Now().AddDate(0, -2, 0), 30*monitor.Day, 3))
	if _, err := db.ExecContext(t.Context(), `CREATE PUBLICATION everything FOR ALL TABLES`); err != nil {
		t.Fatal(err)
	}
	_, err := db.ExecContext(t.Context(), `DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() LOOP
			EXECUTE format('DELETE FROM %I WHERE random() > 1', name);
		END LOOP; END $$`)
	if err != nil {
		t.Error(err)
	}
}

func TestARoleThatCannotCreateTablesIsToldWhatToGrant(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t) + "&options=-crole%3Dpg_monitor"
	if _, err := store.Open(t.Context(), database); err == nil || !strings.Contains(err.Error(), "GRANT CREATE ON SCHEMA public") {
		t.Errorf("got %v", err)
	}
}
