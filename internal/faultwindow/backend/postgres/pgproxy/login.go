package pgproxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A login is who a client says that it is. The database that it names plays no part.
type login struct {
	user       string
	password   string // the role's own; empty if the client gave the proxy's
	parameters map[string]string
}

// privileged reports whether the proxy connects as a superuser for this login.
func (p *Proxy) privileged(l *login) bool { return p.superuser && l.password == "" }

// connect opens a server connection with the rights of the login's role. The client's parameters
// override the settings.
func (p *Proxy) connect(ctx context.Context, l *login, settings map[string]string) (*pgconn.PgConn, error) {
	config := p.config.Config.Copy()
	maps.Copy(config.RuntimeParams, settings)
	borrowed := l.user != config.User && l.password == ""
	if borrowed {
		if err := p.borrow(ctx, l, config.RuntimeParams); err != nil {
			return nil, err
		}
	} else if l.password != "" {
		config.User, config.Password = l.user, l.password
		if strings.HasPrefix(config.Host, "/") {
			config.RequireAuth = "!none" // peer authentication would vouch for this process, not for the client
		}
	}
	maps.Copy(config.RuntimeParams, l.parameters)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && borrowed && refusal.Code == "42501" {
		refusal.Message += fmt.Sprintf("; %s may not act as that role, so log in with the role's own password", config.User)
	}
	if err != nil || !borrowed || !p.superuser {
		return conn, err
	}
	if _, err := conn.Exec(ctx, "SET SESSION AUTHORIZATION "+pgx.Identifier{l.user}.Sanitize()).ReadAll(); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// borrow prepares to act as a role whose password the proxy does not have. It makes the checks and
// applies the settings that the server would at a real log-in.
func (p *Proxy) borrow(ctx context.Context, l *login, parameters map[string]string) error {
	if !p.superuser {
		if err := p.options.Fence.Roles().Admit(ctx, l.user); err != nil {
			return err
		}
	}
	const query = `
		SELECT rolcanlogin, has_database_privilege(r.oid, d.oid, 'CONNECT'),
		       ARRAY(SELECT unnest(setconfig) FROM pg_db_role_setting WHERE setrole = r.oid AND setdatabase IN (0, d.oid) ORDER BY setdatabase)
		FROM pg_roles r, pg_database d WHERE rolname = $1::text AND datname = current_database()`
	var (
		mayLogIn, mayConnect bool
		settings             []string
	)
	p.controlMu.Lock()
	err := p.control.QueryRow(ctx, query, l.user).Scan(&mayLogIn, &mayConnect, &settings)
	p.controlMu.Unlock()
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return &pgconn.PgError{Severity: "FATAL", Code: "28000", Message: fmt.Sprintf("role %q does not exist; make it in the set-up, or log in as $PGUSER", l.user)}
	case err != nil:
		return err
	case !mayLogIn:
		return &pgconn.PgError{Severity: "FATAL", Code: "28000", Message: fmt.Sprintf("role %q is not permitted to log in", l.user)}
	case !mayConnect:
		return &pgconn.PgError{Severity: "FATAL", Code: "42501", Message: fmt.Sprintf("role %q does not have the CONNECT privilege", l.user)}
	}
	// As a start-up parameter, it is also what RESET ROLE and DISCARD ALL return to.
	parameters["role"] = l.user
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if !strings.Contains(l.parameters["options"], name+"=") { // the client's options win, and the server reads them first
			parameters[name] = value
		}
	}
	return nil
}
