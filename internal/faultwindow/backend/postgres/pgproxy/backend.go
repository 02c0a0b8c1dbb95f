package pgproxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// maxIdle bounds the backends kept for reuse, should every client log in with other parameters.
const maxIdle = 8

// A backend is one connection to the server.
type backend struct {
	conn      net.Conn
	pid       uint32
	key       string            // the login, whose parameters DISCARD ALL returns to
	statuses  map[string]string // as reported at start-up
	isolation string            // the default level
	types     *pgtype.Map
	typesFrom *[]ownType   // what learnTypes was last given
	messages  chan message // closed when the connection ends
	client    atomic.Pointer[session]
}

// acquire returns a backend that looks newly started for this login.
func (p *Proxy) acquire(ctx context.Context, l *login) (*backend, error) {
	key := fmt.Sprint(*l) // fmt sorts a map
	p.mu.Lock()
	if i := slices.IndexFunc(p.idle, func(b *backend) bool { return b.key == key }); i >= 0 {
		b := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		p.mu.Unlock()
		return b, nil
	}
	p.mu.Unlock()

	// What a parallel worker reads is in no counter of its leader's.
	settings := map[string]string{"max_parallel_workers_per_gather": "0"}
	if !p.options.OwnCommitTiming {
		settings["synchronous_commit"] = "off"
	}
	if p.privileged(l) {
		// Each wait gets its one deadlock check at once and then says so. The next step is released
		// only after that, so the victim is always the one who closes the cycle.
		maps.Copy(settings, map[string]string{"deadlock_timeout": "1ms", "log_lock_waits": "on", "client_min_messages": "log"})
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := p.connect(ctx, l, settings)
	if err != nil {
		return nil, err
	}
	results, err := conn.Exec(ctx, "SHOW default_transaction_isolation").ReadAll()
	if err == nil {
		err = conn.SyncConn(ctx)
	}
	var raw *pgconn.HijackedConn
	if err == nil {
		raw, err = conn.Hijack()
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	b := &backend{
		conn: raw.Conn, pid: raw.PID, key: key, statuses: raw.ParameterStatuses,
		isolation: string(results[0].Rows[0][0]), types: pgtype.NewMap(), messages: make(chan message, 64),
	}
	p.readers.Go(b.read)
	return b, nil
}

func (b *backend) read() {
	defer close(b.messages)
	r := bufio.NewReader(b.conn)
	for {
		m, err := readMessage(r, maxMessage)
		if err != nil {
			return // the session sees the closed channel
		}
		if s := b.client.Load(); m.kind() != 'N' || s == nil || !s.swallowNotice(m) {
			b.messages <- m
		}
	}
}

// release takes a backend back, and returns once the server has dropped its locks.
func (p *Proxy) release(s *session) {
	if s.released {
		return
	}
	s.released = true
	defer p.gate.Poke()
	b := s.backend
	if s.busy || s.unsynced || s.spoiled || !p.reuse.Load() || b.discard(s.status != 'I', s.traces()) != nil {
		if p.signal("pg_terminate_backend", b.pid) == nil {
			b.awaitExit()
		}
		b.close()
		b = nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sessions, s.backend.pid)
	if b == nil {
		return
	}
	b.client.Store(nil)
	p.idle = append(p.idle, b)
	if len(p.idle) > maxIdle {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

func (b *backend) discard(inTransaction, traced bool) error {
	var queries []pgproto3.Message
	if inTransaction {
		queries = append(queries, &pgproto3.Query{String: "ROLLBACK"})
	}
	if inTransaction && traced { // or the next client's first step would seem to touch what this one did
		queries = append(queries, &pgproto3.Query{String: "SELECT" + forceReset})
	}
	queries = append(queries, &pgproto3.Query{String: "DISCARD ALL"})
	if err := send(b.conn, queries...); err != nil {
		return err
	}
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for pending := len(queries); pending > 0; {
		select {
		case m, ok := <-b.messages:
			if !ok || m.kind() == 'E' {
				return errServerLeft
			}
			if m.kind() == 'Z' {
				pending--
			}
		case <-timeout.C:
			return context.DeadlineExceeded
		}
	}
	return nil
}

// awaitExit relies on a backend keeping its socket open until its locks are gone.
func (b *backend) awaitExit() {
	if b.conn.SetReadDeadline(time.Now().Add(patience)) == nil {
		for range b.messages { //nolint:revive // only the end matters
		}
	}
}

func (b *backend) close() {
	// Both fail on a connection that the server has closed, which is just as good.
	_ = b.conn.SetWriteDeadline(time.Now().Add(time.Second))
	_ = send(b.conn, &pgproto3.Terminate{})
	_ = b.conn.Close()
	for range b.messages { //nolint:revive // frees the reader
	}
}
