package servers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
)

// Roles belong to a server, not to a database. So a database that made roles gets a marker: a role
// of its own name that cannot log in, and is a member of each. Experiments that run side by side
// and make the same role share it, and it goes with the last marker.
const (
	// lockRoles orders all changes to such roles, among all runs on the server.
	lockRoles = "SELECT pg_advisory_lock(hashtext('faultwindow roles'))"
	// markersOf lists the markers of the role r, given the pattern of their names as $1.
	markersOf = "ARRAY(SELECT DISTINCT m.rolname::text FROM pg_auth_members JOIN pg_roles m ON m.oid = member WHERE roleid = r.oid AND m.rolname ~ $1)"
)

// A RoleStanding says whose a role is.
type RoleStanding int

// The standings of a role.
const (
	MissingRole RoleStanding = iota // there is none, or it is not committed yet
	ForeignRole                     // no experiment made it
	OwnRole                         // this experiment made it
	SharedRole                      // another experiment has it too
)

// Roles keeps track of the roles that are made in one database. Any goroutine may use it.
type Roles struct {
	database *Database

	mu       sync.Mutex
	locked   *pgx.Conn // holds lockRoles from the first statement about roles until Release
	expected []string
	changed  bool
}

// Roles returns a new record of the database's roles. The caller releases it.
func (d *Database) Roles() *Roles { return &Roles{database: d} }

func (r *Roles) lock(ctx context.Context) error {
	r.changed = true
	if r.locked != nil {
		return nil
	}
	conn, err := pgx.Connect(ctx, r.database.server.URL)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, lockRoles); err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	r.locked = conn
	return nil
}

// Expect says that a statement is about to make a role, with one of these names. A name that ends
// in "_" may be only the start of one.
func (r *Roles) Expect(ctx context.Context, names ...string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.lock(ctx); err != nil {
		return err
	}
	r.expected = append(r.expected, names...)
	return r.claim(ctx)
}

// Standing says whose a role is, before a statement changes it.
func (r *Roles) Standing(ctx context.Context, name string) (RoleStanding, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.lock(ctx); err != nil {
		return ForeignRole, err
	}
	if err := r.claim(ctx); err != nil {
		return ForeignRole, err
	}
	var markers []string
	err := r.locked.QueryRow(ctx, "SELECT "+markersOf+" FROM pg_roles r WHERE rolname = $2::text", namePattern.String(), name).Scan(&markers)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return MissingRole, nil
	case len(markers) == 0:
		return ForeignRole, err
	case slices.Equal(markers, []string{r.database.Name}):
		return OwnRole, nil
	}
	return SharedRole, nil
}

// Claim marks the expected roles that have been committed, so that not even a killed run loses them.
func (r *Roles) Claim(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.claim(ctx)
}

// claim takes the roles that are younger than the database, or another experiment's, if they are
// expected, named after the database, or used in it alone.
func (r *Roles) claim(ctx context.Context) error {
	if r.locked == nil || len(r.expected) == 0 {
		return nil
	}
	const query = `SELECT ARRAY(SELECT rolname::text FROM pg_roles r, LATERAL (SELECT ` + markersOf + `) m (markers)
		WHERE rolname !~ $1 AND $2 <> ALL (markers) AND (markers <> '{}' OR oid <> ALL ($4))
		  AND (EXISTS (SELECT FROM unnest($3::text[]) e WHERE rolname = e::name OR e LIKE '%\_' AND starts_with(rolname, e))
		       OR strpos(rolname, $2) > 0
		       OR ARRAY(SELECT DISTINCT dbid FROM pg_shdepend WHERE refobjid = r.oid AND dbid <> 0) = ARRAY(SELECT oid FROM pg_database WHERE datname = $2)))`
	var names []string
	if err := r.locked.QueryRow(ctx, query, namePattern.String(), r.database.Name, r.expected, r.database.olderRoles).Scan(&names); err != nil || len(names) == 0 {
		return err
	}
	_, err := r.locked.Exec(ctx, "DO $$BEGIN CREATE ROLE "+r.database.Name+"; EXCEPTION WHEN duplicate_object THEN END$$; "+
		"GRANT "+quoteAll(names)+" TO "+r.database.Name)
	return err
}

// Release claims what is left to claim, and lets other experiments get on with their roles. It
// reports whether roles may have changed since the last call.
func (r *Roles) Release(ctx context.Context) (changed bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.locked != nil {
		ctx, cancel := detach(ctx)
		defer cancel()
		err = errors.Join(r.claim(ctx), r.locked.Close(ctx))
	}
	changed = r.changed
	r.locked, r.expected, r.changed = nil, nil, false
	return changed, err
}

// Admit lets the server's own user act as a role that the experiment made, without inheriting its
// rights. A superuser has no need of it.
func (r *Roles) Admit(ctx context.Context, name string) error {
	return r.database.server.withConn(ctx, func(conn *pgx.Conn) error {
		var grants []string
		err := conn.QueryRow(ctx, `SELECT ARRAY(SELECT format('GRANT %I TO CURRENT_USER', rolname) || suffix
			FROM pg_roles r, LATERAL (VALUES ('SET', ' WITH INHERIT FALSE, SET TRUE', true), ('MEMBER', '', false)) v (privilege, suffix, modern)
			WHERE rolname = $2::text AND $3 = ANY (`+markersOf+`)
			  AND CASE WHEN modern = (current_setting('server_version_num')::int >= 160000) THEN NOT pg_has_role(r.oid, privilege) END)`,
			namePattern.String(), name, r.database.Name).Scan(&grants)
		if err == nil && len(grants) > 0 {
			_, err = conn.Exec(ctx, grants[0])
		}
		return err
	})
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = pgx.Identifier{name}.Sanitize()
	}
	return strings.Join(quoted, ", ")
}
