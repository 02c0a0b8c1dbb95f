package storetest

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/store"
)

// Backdate has the last edit of a service take place at an earlier time. The hours from
// then on are rolled up again, since a real edit comes before their rollups.
func Backdate(t testing.TB, database, service string, to time.Time) {
	t.Helper()
	db := SQL(t, database)
	stamp := func(at time.Time) any {
		if store.IsPostgres(database) {
			return at
		}
		return at.UnixMicro()
	}
	const last = ` WHERE revision = (SELECT value FROM counters WHERE name = 'catalog')`
	for query, args := range map[string][]any{
		`UPDATE past_services SET ended_at = $1` + last: {stamp(to)},
		`UPDATE past_windows SET ended_at = $1` + last:  {stamp(to)},
		`INSERT INTO recounts (service, revision, since, replay) VALUES ($1, $2, $3, false)`: {
			service, -time.Now().UnixNano(), stamp(to.Truncate(24 * time.Hour)),
		},
	} {
		if _, err := db.ExecContext(t.Context(), query, args...); err != nil {
			t.Fatal(err)
		}
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
}
