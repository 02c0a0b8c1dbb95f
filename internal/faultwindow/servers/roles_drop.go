package servers

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

func rolesOf(ctx context.Context, conn *pgx.Conn, database string) (names []string, err error) {
	const query = "SELECT ARRAY(SELECT rolname::text FROM pg_roles r WHERE " + markersOf + " = ARRAY[$2] ORDER BY 1)"
	err = conn.QueryRow(ctx, query, namePattern.String(), database).Scan(&names)
	return names, err
}

// dropRoles removes the marker of a database that is gone, and the roles that have no other.
func dropRoles(ctx context.Context, conn *pgx.Conn, database string) error {
	var marked bool
	if err := conn.QueryRow(ctx, "SELECT to_regrole($1) IS NOT NULL", database).Scan(&marked); err != nil || !marked {
		return err
	}
	if _, err := conn.Exec(ctx, lockRoles); err != nil {
		return err
	}
	names, err := rolesOf(ctx, conn, database)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "DROP ROLE IF EXISTS "+quoteAll(append(names, database)))
	if err == nil {
		return nil
	}
	// Someone has given one of them rights or objects elsewhere, which makes it theirs.
	var errs []error
	for _, name := range append(names, database) {
		if _, err := conn.Exec(ctx, "DROP ROLE IF EXISTS "+quoteAll([]string{name})); err != nil {
			errs = append(errs, fmt.Errorf("role %s is left alone: %w", name, err))
		}
	}
	return errors.Join(errs...)
}
