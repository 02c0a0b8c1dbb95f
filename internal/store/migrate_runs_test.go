package store_test

import (
	"os"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestARunThatIsOpenAtTheUpgradeStaysOpen(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		began := time.Date(2027, time.January, 4, 2, 0, 0, 123456000, time.UTC)
		dialect, folder, at := goose.DialectSQLite3, "migrations/sqlite", any(began.UnixMicro())
		if store.IsPostgres(database) {
			dialect, folder, at = goose.DialectPostgres, "migrations/postgres", began
		}
		db := storetest.SQL(t, database)
		old, err := goose.NewProvider(dialect, db, os.DirFS(folder), goose.WithTableName("schema_migrations"))
		if err == nil {
			_, err = old.UpTo(t.Context(), 6)
		}
		if err == nil {
			_, err = db.ExecContext(t.Context(), `INSERT INTO services (name, definition, source, restricted, version, revision) VALUES ('job', '{"name":"job"}', 'api', false, 1, 1)`)
		}
		if err == nil {
			_, err = db.ExecContext(t.Context(), `
				INSERT INTO heartbeat_timers (service, schedule, counted_from, started_at, set_at) VALUES ('job', '', $1, $1, $1)`, at)
		}
		if err != nil {
			t.Fatal(err)
		}
		timers, err := storetest.Open(t, database).Timers(t.Context())
		if err != nil || len(timers) != 1 || len(timers[0].Runs) != 1 || !timers[0].Runs[0].Start().Equal(began) {
			t.Errorf("the timers are %+v (%v)", timers, err)
		}
	})
}
