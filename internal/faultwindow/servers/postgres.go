package servers

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// adminTimeout bounds the making or removing of one database or virtual host.
const adminTimeout = 2 * time.Minute

// Postgres is a PostgreSQL server.
type Postgres struct {
	// URL leads to an existing database, as a role that may create others.
	URL string
}

// Database is a database that the kit made.
type Database struct {
	Name   string
	URL    string
	server *Postgres
	// olderRoles were there before the database, so its experiment did not make them.
	olderRoles []uint32
}

// SharedPostgres returns the server that FAULTWINDOW_POSTGRES names, or else a
// private one that all callers in this process share.
func SharedPostgres(ctx context.Context) (*Postgres, error) {
	if raw := strings.TrimSpace(os.Getenv(PostgresVariable)); raw != "" {
		if _, err := parseURL(raw, "postgres", "postgresql"); err != nil {
			return nil, fmt.Errorf("%s: %w", PostgresVariable, err)
		}
		return &Postgres{URL: raw}, nil
	}
	private, err := processPostgres.get(ctx)
	if err != nil {
		return nil, err
	}
	return &private.Postgres, nil
}

// CreateDatabase makes an empty database. The caller drops it.
func (p *Postgres) CreateDatabase(ctx context.Context) (*Database, error) {
	// template0 takes no connections, so nobody can make a copy of it fail.
	return p.create(ctx, "template0")
}

// CreatePlainDatabase makes an empty database in UTF-8 with the C locale, where
// text sorts alike on every server. The caller drops it.
func (p *Postgres) CreatePlainDatabase(ctx context.Context) (*Database, error) {
	return p.create(ctx, "template0 ENCODING 'UTF8' LOCALE 'C'")
}

// Clone makes a copy of d, to which nobody may be connected. The caller drops it.
func (d *Database) Clone(ctx context.Context) (*Database, error) {
	return d.server.create(ctx, d.Name)
}

func (p *Postgres) create(ctx context.Context, template string) (*Database, error) {
	address, err := parseURL(p.URL, "postgres", "postgresql")
	if err != nil {
		return nil, err
	}
	name := NewName()
	query := address.Query()
	query.Del("dbname")
	// In a PostgreSQL URL a plus is not a space.
	address.Path, address.RawQuery = "/"+name, strings.ReplaceAll(query.Encode(), "+", "%20")
	d := &Database{Name: name, URL: address.String(), server: p}
	err = p.withConn(ctx, func(conn *pgx.Conn) error {
		if err := conn.QueryRow(ctx, "SELECT ARRAY(SELECT oid FROM pg_roles)").Scan(&d.olderRoles); err != nil {
			return err
		}
		// Abandoning the statement would leave a database that nobody drops.
		ctx, cancel := detach(ctx)
		defer cancel()
		_, err := conn.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("create a database: %w", err)
	}
	return d, nil
}

// Drop removes the database and ends its sessions, even if ctx is cancelled.
func (d *Database) Drop(ctx context.Context) error {
	return d.server.DropDatabase(ctx, d.Name)
}

// DropDatabase removes a database that the kit made, with its roles, even if ctx is cancelled.
func (p *Postgres) DropDatabase(ctx context.Context, name string) error {
	if err := mustBeOurs(name); err != nil {
		return err
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	err := p.withConn(ctx, func(conn *pgx.Conn) error {
		if err := rollBackPrepared(ctx, conn, name); err != nil {
			return err
		}
		if _, err := conn.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
			return err
		}
		return dropRoles(ctx, conn, name)
	})
	if err != nil {
		return fmt.Errorf("drop database %s: %w", name, err)
	}
	return nil
}

// rollBackPrepared ends the prepared transactions of a database, which outlast
// their sessions and which not even FORCE removes.
func rollBackPrepared(ctx context.Context, admin *pgx.Conn, database string) (err error) {
	var statements []string
	const list = "SELECT array(SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE database = $1)"
	if err := admin.QueryRow(ctx, list, database).Scan(&statements); err != nil || len(statements) == 0 {
		return err
	}
	config := admin.Config()
	config.Database = database
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		_, failure := conn.Exec(ctx, statement)
		err = errors.Join(err, failure)
	}
	return errors.Join(err, conn.Close(ctx))
}

// Databases lists the databases that any run of the kit made on the server, and those of
// which only roles are left.
func (p *Postgres) Databases(ctx context.Context) (names []string, err error) {
	err = p.withConn(ctx, func(conn *pgx.Conn) error {
		const query = `SELECT ARRAY(SELECT datname::text FROM pg_database WHERE datname ~ $1
			UNION SELECT rolname::text FROM pg_roles WHERE rolname ~ $1 ORDER BY 1)`
		return conn.QueryRow(ctx, query, namePattern.String()).Scan(&names)
	})
	return names, err
}

func (p *Postgres) withConn(ctx context.Context, use func(*pgx.Conn) error) error {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := pgx.Connect(connecting, p.URL)
	if err != nil {
		return fmt.Errorf("PostgreSQL is unreachable: %w", err)
	}
	return errors.Join(use(conn), conn.Close(context.WithoutCancel(ctx)))
}

const connectTimeout = 30 * time.Second

func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), adminTimeout)
}

// parseURL keeps raw out of its error, since raw may hold a password.
func parseURL(raw string, schemes ...string) (*url.URL, error) {
	if address, err := url.Parse(raw); err == nil {
		for _, scheme := range schemes {
			if address.Scheme == scheme && address.Opaque == "" {
				return address, nil
			}
		}
	}
	return nil, fmt.Errorf("want a URL of the form %s://user:password@host:port", schemes[0])
}
