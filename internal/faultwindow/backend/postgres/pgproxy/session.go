package pgproxy

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// A session is one client connection and the backend that serves it.
type session struct {
	proxy   *Proxy
	conn    *gate.Conn
	client  *gate.WatchedConn
	backend *backend
	secret  []byte
	trips   chan []message // nil is the last
	answer  []byte         // from the server, not yet passed on

	statements map[string]*statement
	portals    map[string]portal
	transaction
	tracer
	owed
	settings map[string]string // what the client has set, by name; under "", at its log-in

	busy         bool // the server owes an answer
	unsynced     bool // the server is in the middle of a batch
	skipping     bool // after an error in a batch, the server ignores all up to the Sync
	spoiled      bool // DISCARD ALL would not make the backend as good as new
	released     bool // the backend has been given back
	mayHoldLocks bool // a statement may have taken an advisory lock
	timed        bool
	holding      atomic.Pointer[gate.Op]
	abandoned    atomic.Bool // the client cancelled a statement that was being held
	executing    atomic.Bool
	ownNotices   atomic.Bool // the client changed a setting that the notices of lock waits depend on
}

func newSession(p *Proxy, conn *gate.Conn, client *gate.WatchedConn, b *backend, parameters map[string]string) *session {
	s := &session{
		proxy: p, conn: conn, client: client, backend: b, secret: newSecret(), trips: make(chan []message, 16),
		statements: map[string]*statement{}, portals: map[string]portal{},
		transaction: transaction{status: 'I', defaultLevel: b.isolation}, settings: map[string]string{"": parameters["options"]},
	}
	s.noteSettings(fmt.Sprint(parameters))
	return s
}

func (s *session) noteSettings(text string) {
	text = strings.ToLower(text)
	s.timed = s.timed || strings.Contains(text, "lock_timeout") || strings.Contains(text, "statement_timeout")
	if strings.Contains(text, "client_min_messages") || strings.Contains(text, "deadlock_timeout") {
		s.ownNotices.Store(true)
	}
}

// swallowNotice takes the notices that only the proxy's own settings cause.
func (s *session) swallowNotice(m message) bool {
	var notice pgproto3.NoticeResponse
	if notice.Decode(m.body()) != nil || notice.SeverityUnlocalized != "LOG" || !s.proxy.superuser {
		return false
	}
	if notice.Routine != "ProcSleep" {
		return !s.ownNotices.Load()
	}
	if notice.Detail != "" || strings.Contains(notice.Message, "still waiting") {
		s.conn.Notices.Add(1)
		s.proxy.gate.Poke()
	}
	return true
}

func (s *session) run(ctx context.Context, r *bufio.Reader, hangUp func()) {
	var reader sync.WaitGroup
	defer reader.Wait()
	defer s.conn.Cut()
	reader.Go(func() {
		for {
			// As the server would, treat an error as the end of the session, and first do what came before it.
			trip, err := readTrip(r)
			if err != nil && s.abandoned.Load() {
				hangUp()
			}
			select {
			case s.trips <- trip:
			case <-ctx.Done():
			}
			if err != nil {
				return
			}
		}
	})
	for {
		select {
		case trip := <-s.trips:
			if trip == nil {
				s.leave(ctx)
				return
			}
			if s.serveTrip(ctx, trip) != nil {
				return
			}
		case m, ok := <-s.backend.messages: // a notification, or the server's last words
			s.answer = append(s.answer, m...)
			if s.flush(); !ok {
				return
			}
		case <-s.conn.Gone:
			return
		}
	}
}

// serveTrip runs each statement of a round trip as a step of its own.
func (s *session) serveTrip(ctx context.Context, trip []message) error {
	if kind := trip[0].kind(); kind == 'd' || kind == 'c' || kind == 'f' {
		return nil // the rest of a COPY that has failed
	}
	isExecute := func(m message) bool { return m.kind() == 'E' }
	for len(trip) > 0 {
		n := slices.IndexFunc(trip, isExecute) + 1
		if !slices.ContainsFunc(trip[n:], isExecute) {
			n = len(trip)
		}
		p, err := s.plan(trip[:n], n < len(trip))
		if err == nil {
			err = s.servePiece(ctx, p)
		}
		if err != nil {
			return err
		}
		trip = trip[n:]
	}
	s.flush()
	return nil
}

func (s *session) servePiece(ctx context.Context, p *piece) error {
	op := s.opFor(ctx, p)
	if op == nil {
		defer s.conn.Work()()
		err := s.execute(ctx, p, false)
		if err == nil && p.statement != nil && s.isUnscheduled(p.statement) {
			s.proxy.gate.Report(gate.Unscheduled{Conn: s.conn, Accesses: p.accesses})
		}
		s.advance(p, false)
		if err != nil {
			s.flush() // the server's last words, if the client is there to hear them
		}
		return err
	}
	s.announce(op)
	fault, err := op.Await()
	p.step, p.mute = op.Step, fault != ""
	if err == nil && fault != history.BeforeCommit {
		err = s.execute(ctx, p, true)
	}
	p.step.Fault = fault
	result := gate.Result{Changed: true, Releases: fault != "" || p.has(rollsBackToSavepoint)}
	if err == nil && fault == history.BeforeCommit {
		result.Accesses = s.unexecuted()
	}
	if err == nil && fault != history.BeforeCommit {
		result.Changed, result.Open = s.advance(p, true), s.open()
		result.Touched, result.Wrote = p.touched, p.wrote
		result.Accesses, result.ReadsStart = p.accesses, p.readStart
		result.Listens, result.Defines = p.step.Error == "" && p.has(listens), p.step.Error == "" && p.has(sqltext.Statement.Defines)
	} else {
		p.step.RolledBack = true
	}
	if err != nil && p.step.Error == "" {
		p.step.Error = err.Error()
	}
	if err == nil && fault != "" {
		err, s.answer, result.Changed, result.Open = errCut, nil, true, false
	}
	if err != nil {
		// The locks must be gone before the scheduler hears that the step is over.
		s.proxy.release(s)
	}
	result.Step = p.step
	op.Finish(result)
	if err != nil {
		s.flush() // as above
	}
	return err
}

// execute has the server carry out a piece, and notes what that touched.
func (s *session) execute(ctx context.Context, p *piece, isStep bool) error {
	level := s.levelOf(cmp.Or(p.statement, &statement{}))
	s.mayHoldLocks = s.mayHoldLocks || p.has(s.mayWrite)
	if err := s.beginTrace(p); err != nil {
		return err
	}
	if err := s.exchange(ctx, p); err != nil {
		return err
	}
	if err := s.trace(ctx, p); err != nil {
		return err
	}
	p.accesses, p.readStart = s.accesses(p, level, isStep)
	return nil
}

func listens(part sqltext.Statement) bool { return part.Verb() == "listen" }

// exchange sends a piece to the server and collects the answer.
func (s *session) exchange(ctx context.Context, p *piece) error {
	s.busy = true
	s.executing.Store(true)
	defer s.executing.Store(false)
	// A backend that waits for a lock reads nothing, so a large write can block.
	defer context.AfterFunc(ctx, func() { _ = s.backend.conn.SetWriteDeadline(time.Now()) })()
	var wire []byte
	for _, m := range p.messages { // Only now, since time may have been skipped while the piece was held.
		wire = append(wire, s.proxy.copies.move(m)...)
	}
	if _, err := s.backend.conn.Write(wire); err != nil {
		return errServerLeft
	}
	var copyData chan []message // nil unless the server is waiting for some
	for p.synced || p.owed > 0 && !s.skipping {
		select {
		case m, ok := <-s.backend.messages:
			if !ok {
				return errServerLeft
			}
			if len(s.answer) > maxWithheld && (m.kind() == 'D' || m.kind() == 'd') {
				s.spill(p)
			}
			s.answer = append(s.answer, m...)
			if err := s.record(p, m); err != nil {
				return err
			}
			if m.kind() == 'Z' {
				s.busy, s.unsynced, s.skipping, p.ended = false, false, false, true
				return nil
			}
			if m.kind() == 'G' {
				copyData, p.synced = s.trips, true
				s.flush()
			}
		case trip := <-copyData:
			if trip == nil {
				return errClientLeft
			}
			for _, m := range trip {
				if _, err := s.backend.conn.Write(m); err != nil {
					return errServerLeft
				}
				p.copied = p.copied || m.kind() == 'c' || m.kind() == 'f'
				if p.copied && (p.simple || m.kind() == 'S') {
					copyData = nil
				}
			}
		case <-s.conn.Gone:
			return errClientLeft
		}
	}
	s.busy, s.unsynced = false, true
	return nil
}

// spill passes on the start of a large answer, unless a fault is to swallow it.
func (s *session) spill(p *piece) {
	if p.mute {
		s.answer = s.answer[:0]
	}
	s.flush()
}

func (s *session) flush() {
	if len(s.answer) > 0 {
		_, _ = s.client.Write(s.answer) // the reader notices a client that has left
		s.answer = s.answer[:0]
	}
}
