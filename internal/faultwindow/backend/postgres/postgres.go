// Package postgres is the backend for PostgreSQL: a new database on the shared server, behind a proxy.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres/fence"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres/pgproxy"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres/snapshot"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// Name is the backend's.
const Name = "postgres"

// Config is what an experiment says about its database.
type Config struct {
	Setup       string   // SQL that runs first
	Unscheduled []string // statements that contain one of these pass without being steps
	// HoldEverything makes BEGIN, SET and the like steps too. It is the full search that tests
	// compare the usual one with.
	HoldEverything bool
}

type database struct {
	*pgproxy.Proxy
	setup    string
	skips    bool // time may be skipped
	note     func(format string, args ...any)
	db       *servers.Database // its URL leads straight to the server, so no user code gets it
	fence    *fence.Fence
	observer *pgx.Conn
	keeper   *pgx.Conn // holds the snapshot
	snapshot *snapshot.Snapshot
	// rolesChanged is set once roles are not as the snapshot found them.
	rolesChanged bool
}

var _ backend.Database = (*database)(nil)

// Open makes an empty database.
func (c Config) Open(ctx context.Context, lane backend.Lane) (backend.Backend, error) {
	if slices.Contains(c.Unscheduled, "") {
		return nil, errors.New("an empty pattern would leave every statement unscheduled")
	}
	d := &database{setup: c.Setup, note: lane.Note, skips: lane.SkipsTime}
	server, err := servers.SharedPostgres(ctx)
	if err == nil {
		d.db, err = server.CreateDatabase(ctx)
	}
	if err != nil {
		return nil, unreachable(err)
	}
	d.fence = fence.New(d.db.Name, d.db.Roles())
	d.Proxy, err = pgproxy.Start(ctx, d.db.URL, lane.Gate, pgproxy.Options{
		Fence: d.fence, Unscheduled: c.Unscheduled, HoldEverything: c.HoldEverything, OwnCommitTiming: lane.Stress,
	})
	if err != nil {
		return nil, errors.Join(unreachable(err), d.db.Drop(ctx))
	}
	return d, nil
}

func unreachable(err error) error { return fmt.Errorf("PostgreSQL is unreachable or refuses: %w", err) }

func (d *database) Name() string { return Name }

func (d *database) Doors() *gate.Doors { return d.Proxy.Doors }

func (d *database) SetUp(ctx context.Context, url string) error {
	if d.setup == "" {
		return nil
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, d.setup); err != nil {
		return err
	}
	if conn.PgConn().TxStatus() != 'I' {
		return errors.New("it leaves a transaction open")
	}
	return nil
}

// EndHook leaves a hook's connections open, since Go code may keep a pool.
func (d *database) EndHook(context.Context) error { return nil }

// Refusal also ends the lane's turn with the server's roles.
func (d *database) Refusal(ctx context.Context) error {
	changed, err := d.fence.Roles().Release(ctx)
	d.rolesChanged = d.rolesChanged || changed
	return cmp.Or(d.fence.Refusal(), err)
}

func (d *database) Mark(ctx context.Context) (err error) {
	if d.keeper != nil { // Its copies must be gone before the schema is looked at.
		if _, err := d.keeper.Exec(ctx, "DISCARD TEMP"); err != nil {
			return err
		}
	}
	d.disconnect(ctx)
	if d.observer, err = d.connect(ctx); err != nil {
		return err
	}
	if d.keeper, err = d.connect(ctx); err != nil {
		return err
	}
	d.rolesChanged = false
	d.forgetCopies()
	d.snapshot, err = snapshot.Take(ctx, d.keeper)
	return errors.Join(err, d.Inspect(ctx))
}

// connect returns a connection that sees every row of a table, or gets an error that says why not.
func (d *database) connect(ctx context.Context) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(d.db.URL)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["row_security"] = "off"
	return pgx.ConnectConfig(ctx, config)
}

func (d *database) Restore(ctx context.Context, thorough bool) error {
	if d.rolesChanged {
		return fmt.Errorf("%w: roles were changed", backend.ErrInexact)
	}
	d.forgetCopies()
	return d.snapshot.Restore(ctx, thorough)
}

func (d *database) Save(ctx context.Context) (backend.State, error) { return d.snapshot.Save(ctx) }

func (d *database) Adopt(ctx context.Context, s backend.State) error { return d.snapshot.Adopt(ctx, s) }

func (d *database) Ping(ctx context.Context, quick bool) error {
	if quick && d.observer.Ping(ctx) == nil {
		return nil
	}
	conn, err := pgx.Connect(ctx, d.db.URL)
	if err != nil {
		return fmt.Errorf("PostgreSQL is unreachable: %w", err)
	}
	_ = conn.Close(ctx) // it has answered
	return nil
}

func (d *database) disconnect(ctx context.Context) {
	for _, conn := range []*pgx.Conn{d.keeper, d.observer} {
		if conn != nil {
			_ = conn.Close(ctx) // fails only if the server has gone already
		}
	}
}

func (d *database) Close(ctx context.Context) error {
	d.disconnect(ctx)
	err := d.Proxy.Close()
	ctx, cancel := experiment.CleanupContext(ctx)
	defer cancel()
	_, roles := d.fence.Roles().Release(ctx)
	return errors.Join(err, roles, d.db.Drop(ctx))
}
