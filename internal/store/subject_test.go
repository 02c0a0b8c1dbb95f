package store_test

import (
	"database/sql"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// openAtVersion makes a database as an earlier tocsin left it.
func openAtVersion(t *testing.T, database string, version int64) *sql.DB {
	t.Helper()
	folder, dialect := "migrations/sqlite", goose.DialectSQLite3
	if store.IsPostgres(database) {
		folder, dialect = "migrations/postgres", goose.DialectPostgres
	}
	db := storetest.SQL(t, database)
	provider, err := goose.NewProvider(dialect, db, os.DirFS(folder), goose.WithTableName("schema_migrations"), goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.UpTo(t.Context(), version)
	}
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func TestAnUpgradeKeepsAccountsThatDifferInCaseAndGivesMembershipsToTheirPeople(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		ctx, db := t.Context(), openAtVersion(t, database, 6)
		later := time.Now().Add(time.Hour)
		at := map[bool]any{true: later, false: later.UnixMicro()}[store.IsPostgres(database)]
		for statement, args := range map[string][]any{
			`INSERT INTO accounts (subject, admin, created_at) VALUES ('Ann', true, $1), ('ann', false, $1), ('Mike@ex.org', false, $1), ('Émile', false, $1)`: {at},
			`INSERT INTO tokens (id, subject, scope, label, expires_at) VALUES ('t', 'CI', 'monitor', '', $1)`:                                                 {at},
			`INSERT INTO revoked_subjects VALUES ('Gone', $1), ('GONE', $1)`:                                                                                   {at},
			`INSERT INTO tickets VALUES ('a', 'link', 'ANN', $1), ('b', 'invitation', 'Mike@ex.org', $1)`:                                                      {at},
			`INSERT INTO services (name, definition, source, restricted, version, revision) VALUES ('api', '{"name":"api"}', 'api', false, 1, 1);
			 INSERT INTO members VALUES ('api', 'ann', 'viewer'), ('api', 'mike@ex.org', 'owner'), ('api', 'MIKE@ex.org', 'viewer'), ('api', 'émile', 'viewer'), ('api', 'CI', 'viewer')`: nil,
		} {
			if _, err := db.ExecContext(ctx, statement, args...); err != nil {
				t.Fatal(err)
			}
		}
		s := storetest.Open(t, database)
		want := func(what string, got any, err error, want string) {
			t.Helper()
			if err != nil || fmt.Sprint(got) != want {
				t.Errorf("%s: got %v (%v), want %s", what, got, err, want)
			}
		}
		for typed, stored := range map[string]string{
			"Ann": "Ann map[]", "ann": "ann map[api:viewer]", "mike@EX.org": "Mike@ex.org map[api:owner]", "ÉMILE": "Émile map[api:viewer]", "CI": "ci map[api:viewer]",
		} {
			subject, _ := s.Subject(ctx, typed)
			roles, err := s.Roles(ctx, subject)
			want(typed, fmt.Sprint(subject, " ", roles), err, stored)
		}
		accounts, err := s.Accounts(ctx)
		twins := store.Twins(accounts)
		want("accounts, sets of twins, and Ann's", []int{len(accounts), len(twins), len(twins["ann"])}, err, "[4 1 2]")
		tokens, err := s.Tokens(ctx, "ci")
		want("tokens", len(tokens), err, "1")
		links, err := s.Links(ctx)
		want("links", len(links), err, "1")
		revoked, err := s.SubjectRevokedSince(ctx, "gOne", time.Now())
		want("revoked", revoked, err, "true")
	})
}
