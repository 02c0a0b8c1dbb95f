// Package pgproxy stands between clients and one PostgreSQL database. It holds each statement at a
// gate, records what the server answered, and cuts connections when told to.
//
// The proxy logs in to the server itself, with whatever password and TLS the server's URL asks
// for, and reuses backends from one client to the next. Clients reach it in plain text on
// loopback, with a password that is made up for each proxy, or with that of their own role.
// Whatever database they name, they get this one.
package pgproxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres/fence"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// patience bounds each exchange that the proxy has with the server on its own account.
const patience = 15 * time.Second

// Options say what counts as a step.
type Options struct {
	Fence          *fence.Fence // vets every statement
	Unscheduled    []string     // statements that contain one of these pass
	HoldEverything bool         // BEGIN, SET and the like are steps too
	// OwnCommitTiming keeps the server's synchronous_commit. Turning it off changes nothing that
	// a client can see, but shortens the windows that a stress run aims for.
	OwnCommitTiming bool
}

// A Proxy serves one database.
type Proxy struct {
	*gate.Doors

	gate      *gate.Gate
	options   Options
	config    *pgx.ConnConfig
	password  string
	superuser bool
	reuse     atomic.Bool // a backend may serve one client after another
	observing atomic.Bool
	tracing   atomic.Bool
	canTrace  bool // the server counts, and is PostgreSQL 15 or later
	// readsMayWrite is set if a view or a policy calls a function that could write.
	readsMayWrite atomic.Bool
	types         atomic.Pointer[[]ownType]
	effects       atomic.Pointer[effects] // nil while the database's code is not known
	copies        copies
	matched       sync.Map        // the patterns of Unscheduled that a statement has matched
	life          context.Context //nolint:containedctx // it ends at Close
	end           context.CancelFunc

	controlMu sync.Mutex
	control   *pgx.Conn
	tables    map[uint32]string // by the oid of a relation

	mu       sync.Mutex
	idle     []*backend
	sessions map[uint32]*session // by backend pid
	direct   map[uint32][]byte   // the cancel keys of the hooks' backends
	surveyed gate.Footprint      // nil outside Survey
	readers  sync.WaitGroup
}

// Start returns a proxy for the database at serverURL.
func Start(ctx context.Context, serverURL string, g *gate.Gate, options Options) (*Proxy, error) {
	config, err := pgx.ParseConfig(serverURL)
	if err != nil {
		return nil, err
	}
	p := &Proxy{gate: g, options: options, config: config, password: rand.Text(), sessions: map[uint32]*session{}, direct: map[uint32][]byte{}, tables: map[uint32]string{}}
	control := config.Copy()
	control.RuntimeParams["plan_cache_mode"] = "force_generic_plan" // planning would cost more than asking
	p.control, err = pgx.ConnectConfig(ctx, control)
	if err != nil {
		return nil, err
	}
	p.superuser = p.control.PgConn().ParameterStatus("is_superuser") == "on"
	const counts = "SELECT current_setting('track_counts')::bool AND to_regproc('pg_stat_force_next_flush') IS NOT NULL"
	if err := p.control.QueryRow(ctx, counts).Scan(&p.canTrace); err != nil {
		return nil, errors.Join(err, p.control.Close(ctx))
	}
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	p.Doors = gate.NewDoors(p.serve)
	return p, nil
}

// URL admits the connections of a source, and returns the URL for it to use.
func (p *Proxy) URL(source string) (string, error) {
	address, err := p.Open(source)
	u := url.URL{
		Scheme: "postgres", User: url.UserPassword(p.config.User, p.password),
		Host: address, Path: "/" + p.config.Database, RawQuery: "sslmode=disable",
	}
	return u.String(), err
}

// Unscheduled says, of each pattern of Options.Unscheduled, whether a statement has matched it.
func (p *Proxy) Unscheduled() map[string]bool {
	matched := map[string]bool{}
	for _, pattern := range p.options.Unscheduled {
		_, matched[pattern] = p.matched.Load(pattern)
	}
	return matched
}

// Close ends every connection, to clients and to the server.
func (p *Proxy) Close() error {
	p.end()
	err := p.Doors.Close()
	for _, b := range p.idle {
		b.close()
	}
	p.readers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = p.control.Close(ctx) // fails only if the server has gone already
	return err
}

// Waits asks the server which of the backends are waiting, and for whom.
func (p *Proxy) Waits(ctx context.Context, pids []int) (map[int]gate.Wait, error) {
	p.controlMu.Lock()
	defer p.controlMu.Unlock()
	rows, err := p.control.Query(ctx, `
		SELECT b, CASE locks WHEN '{}' THEN pg_safe_snapshot_blocking_pids(b) ELSE locks END,
		       (SELECT max(coalesce(waitstart, now())) FROM pg_locks WHERE locks <> '{}' AND pid = b AND NOT granted)
		FROM unnest($1::int[]) b, pg_blocking_pids(b) locks`, pids)
	if err != nil {
		return nil, fmt.Errorf("asking PostgreSQL about lock waits: %w", err)
	}
	waits := map[int]gate.Wait{}
	var (
		pid      int
		blockers []int
		since    *time.Time
	)
	_, err = pgx.ForEachRow(rows, []any{&pid, &blockers, &since}, func() error {
		if len(blockers) > 0 {
			wait := gate.Wait{Blockers: blockers}
			if since != nil {
				wait.Since = *since
			}
			waits[pid], blockers = wait, nil
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("asking PostgreSQL about lock waits: %w", err)
	}
	return waits, nil
}

// ConnOf returns the client connection that a backend serves, or nil for a stranger's backend.
func (p *Proxy) ConnOf(pid int) *gate.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.sessions[uint32(pid)]; s != nil {
		return s.conn
	}
	return nil
}

// signal calls pg_cancel_backend or pg_terminate_backend.
func (p *Proxy) signal(function string, pid uint32) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	p.controlMu.Lock()
	defer p.controlMu.Unlock()
	_, err := p.control.Exec(ctx, "SELECT "+function+"(pid) FROM pg_stat_get_activity($1) WHERE datid = (SELECT oid FROM pg_database WHERE datname = current_database())", pid)
	return err
}

var (
	errServerLeft = errors.New("PostgreSQL closed the connection")
	errClientLeft = errors.New("the client closed the connection")
	errCut        = errors.New("the connection was cut")
)
