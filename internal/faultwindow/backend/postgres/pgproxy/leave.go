package pgproxy

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// flushLimit bounds the wait for a client that left behind a slow statement which is no step.
const flushLimit = 2 * time.Second

// leave ends the session of a client that has hung up. That is a step if it frees a lock.
func (s *session) leave(ctx context.Context) {
	if !s.holdsLocks(ctx) {
		return
	}
	op := &gate.Op{
		Conn: s.conn, Label: string(history.Disconnect), Async: true, Ends: s.open(),
		Step: history.Step{Kind: history.Disconnect, Backend: int(s.backend.pid)},
	}
	s.announce(op)
	_, _ = op.Await() // if the connection is cut meanwhile, the session ends just the same
	s.proxy.release(s)
	step := op.Step
	step.RolledBack = s.open()
	op.Finish(gate.Result{Step: step, Touched: gate.Footprint{gate.AdvisoryLocks: true}, Accesses: s.unexecuted(), Releases: true, Changed: true})
}

// holdsLocks asks whether the session has a lock that others could notice: any but a plain read's.
func (s *session) holdsLocks(ctx context.Context) (holds bool) {
	if !s.mayHoldLocks && !s.open() || !s.proxy.gate.Attached() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	s.proxy.controlMu.Lock()
	defer s.proxy.controlMu.Unlock()
	err := s.proxy.control.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_locks WHERE pid = $1 AND locktype <> 'virtualxid' AND mode NOT IN ('AccessShareLock', 'SIReadLock'))`,
		s.backend.pid).Scan(&holds)
	return err == nil && holds // a server that has gone holds nothing
}

func (s *session) announce(op *gate.Op) {
	s.abandoned.Store(false)
	s.proxy.gate.Announce(op)
	s.holding.Store(op)
}

func (p *Proxy) sessionsOf(source string) (all []*session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sessions {
		if s.conn.Source == source {
			all = append(all, s)
		}
	}
	return all
}

// Flush returns once each connection that a source has closed has ended, or is at a step. A client
// does not wait for its disconnect, so only this tells whether that came before its next statement.
func (p *Proxy) Flush(ctx context.Context, source string) error {
	for began := time.Now(); time.Since(began) < flushLimit; {
		behind := false
		for _, s := range p.sessionsOf(source) {
			op := s.holding.Load()
			behind = behind || (op == nil || op.Replied()) && !s.client.Drained()
		}
		if !behind {
			break
		}
		if err := gate.Pause(ctx, 100*time.Microsecond); err != nil {
			return err
		}
	}
	return nil
}

// HangUp treats the connections of a source as closed by their client, and reports whether any of
// them has yet to end. What the client had sent is still carried out.
func (p *Proxy) HangUp(source string) (lingering bool) {
	all := p.sessionsOf(source)
	for _, s := range all {
		_ = s.client.CloseRead() // it fails if the connection has ended already
	}
	return len(all) > 0
}
