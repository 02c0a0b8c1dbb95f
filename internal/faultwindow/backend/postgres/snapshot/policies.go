package snapshot

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// LiftPolicies lets the owner of tables with FORCE ROW LEVEL SECURITY see all their rows, until
// restore is called. Where that cannot be done, as while an actor has locked such a table, a query
// of it fails and says why.
func LiftPolicies(ctx context.Context, conn *pgx.Conn) (restore func(context.Context) error) {
	const alterations = `
		SELECT 'SET LOCAL lock_timeout = 1000;' || string_agg(format('ALTER TABLE ONLY %s NO FORCE ROW LEVEL SECURITY', oid::regclass), ';'),
		       string_agg(format('ALTER TABLE ONLY %s FORCE ROW LEVEL SECURITY', oid::regclass), ';')
		FROM pg_class WHERE relforcerowsecurity AND row_security_active(oid) AND pg_has_role(relowner, 'USAGE') HAVING count(*) > 0`
	nothing := func(context.Context) error { return nil }
	var lift, force string
	if conn.PgConn().ParameterStatus("is_superuser") == "on" || conn.QueryRow(ctx, alterations).Scan(&lift, &force) != nil {
		return nothing
	}
	if _, err := conn.Exec(ctx, lift); err != nil {
		return nothing
	}
	return func(ctx context.Context) error {
		_, err := conn.Exec(ctx, force)
		return err
	}
}
