package pgproxy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// A statement is a prepared statement, or the text of a simple query.
type statement struct {
	sql        string
	parts      []sqltext.Statement
	parameters []uint32
	columns    []string
	types      []uint32
}

func newStatement(sql string) *statement { return &statement{sql: sql, parts: sqltext.Split(sql)} }

type portal struct {
	statement *statement
	args      []string
	formats   []int16
}

// A piece is the part of a round trip that executes at most one thing.
type piece struct {
	messages  []message
	portal                 // what it executes; the statement is nil if nothing
	parsed    []*statement // what it prepares or binds
	described []*statement // whose descriptions the server owes, in order
	owed      int          // answers, when there is no Sync to wait for
	simple    bool
	synced    bool // the answer ends with ReadyForQuery
	inBatch   bool
	mute      bool // the client is not to hear the answer

	step   history.Step
	tags   []string
	copied bool // the client has ended its COPY data
	ended  bool // ReadyForQuery came

	touched gate.Footprint
	traced  bool // the server has said whether it wrote
	late    bool // it could no longer say
	wrote   bool

	sequences []string // those that it used
	level     string   // its isolation level, if the server has said
	suspended bool     // it has left rows to fetch, which no counter will show
	accesses  gate.Accesses
	readStart bool
}

// has reports whether the piece executes a statement of some kind.
func (p *piece) has(is func(sqltext.Statement) bool) bool {
	return p.statement != nil && slices.ContainsFunc(p.statement.parts, is)
}

// plan reads a piece's messages, and keeps track of statements and portals.
func (s *session) plan(messages []message, inBatch bool) (*piece, error) {
	p := &piece{inBatch: inBatch}
	for _, m := range messages {
		p.messages = append(p.messages, s.proxy.vet(m))
		if err := s.planMessage(p, m); err != nil {
			return nil, err
		}
	}
	if inBatch {
		p.messages = append(p.messages, newMessage('H', nil))
	}
	return p, nil
}

func (s *session) planMessage(p *piece, m message) (err error) {
	switch m.kind() {
	case 'Q':
		var query pgproto3.Query
		err = query.Decode(m.body())
		p.statement, p.simple, p.synced = newStatement(query.String), true, true
		s.spoiled = s.spoiled || leavesTrace.MatchString(" "+query.String)
	case 'F':
		p.statement, p.simple, p.synced = newStatement("SELECT fastpath_function()"), true, true
	case 'S':
		p.synced = true
	case 'P':
		var parse pgproto3.Parse
		err = parse.Decode(m.body())
		st := newStatement(parse.Query)
		s.spoiled = s.spoiled || leavesTrace.MatchString(" "+parse.Query)
		st.parameters = parse.ParameterOIDs
		s.statements[parse.Name], p.parsed = st, append(p.parsed, st)
	case 'B':
		var bind pgproto3.Bind
		err = bind.Decode(m.body())
		st := s.statementNamed(bind.PreparedStatement)
		s.portals[bind.DestinationPortal] = portal{st, s.texts(bind.Parameters, st.parameters, bind.ParameterFormatCodes), bind.ResultFormatCodes}
		p.parsed = append(p.parsed, st)
	case 'D':
		var describe pgproto3.Describe
		err = describe.Decode(m.body())
		st := s.portalNamed(describe.Name).statement
		if describe.ObjectType == 'S' {
			st = s.statementNamed(describe.Name)
		}
		p.described = append(p.described, st)
	case 'E':
		var execute pgproto3.Execute
		err = execute.Decode(m.body())
		p.portal = s.portalNamed(execute.Portal)
	case 'C':
		var closing pgproto3.Close
		err = closing.Decode(m.body())
		if closing.ObjectType == 'S' {
			delete(s.statements, closing.Name)
		} else {
			delete(s.portals, closing.Name)
		}
	}
	if strings.IndexByte("PBDEC", m.kind()) >= 0 {
		p.owed++
	}
	return err
}

// statementNamed also answers for a statement that SQL's PREPARE made.
func (s *session) statementNamed(name string) *statement {
	if st := s.statements[name]; st != nil {
		return st
	}
	return newStatement("EXECUTE " + name)
}

// portalNamed also answers for a cursor that SQL's DECLARE made.
func (s *session) portalNamed(name string) portal {
	if p, ok := s.portals[name]; ok {
		return p
	}
	return portal{statement: newStatement("FETCH " + name)}
}

// opFor returns the step that a piece amounts to, or nil if it may pass.
func (s *session) opFor(ctx context.Context, p *piece) *gate.Op {
	op := &gate.Op{
		Conn: s.conn, Locks: true, InBatch: p.inBatch, Settings: fmt.Sprint(s.settings), Timed: s.timed,
		Noticed: s.proxy.superuser && !s.ownNotices.Load(),
		Step:    history.Step{Kind: history.Statement, Backend: int(s.backend.pid), Args: p.args},
	}
	st, commits := p.statement, p.synced
	implicit := s.status == 'I' && s.stepped && p.synced
	switch {
	case s.skipping:
		return nil
	case st != nil && (implicit || !s.passes(st) || p.has(discardsAll) && s.holdsLocks(ctx)):
	case implicit:
		// The Sync of a pipeline commits what was flushed before it.
		st = newStatement("COMMIT")
	case st != nil:
		return nil
	default:
		// Parsing takes locks and, from repeatable read upwards, the snapshot.
		for _, parsed := range p.parsed {
			if !s.passes(parsed) && !parsed.endsTransaction() {
				op.Prepares = append(op.Prepares, parsed.sql)
				st = parsed
			}
		}
		if st == nil {
			return nil
		}
		op.Step.Kind, commits = history.Prepare, len(op.Prepares) == 1
	}
	op.Step.SQL, op.Step.Isolation, op.Label = st.sql, s.levelOf(st), sqltext.Shape(st.sql)
	op.Ends = len(st.parts) == 1 && st.endsTransaction() && !st.parts[0].Has("prepared")
	op.Polls = !op.Ends
	// From repeatable read upwards, the first statement of a transaction takes its snapshot.
	op.Lookup = len(st.parts) == 1 && st.parts[0].LooksUpTypes() && (s.status == 'I' || s.stepped || op.Step.Isolation == "read committed")
	if s.commits(st, commits) {
		op.Windows = []history.Fault{history.BeforeCommit, history.AfterCommit}
	}
	return op
}

func discardsAll(part sqltext.Statement) bool { return part.Has("discard", "all") }

func (st *statement) endsTransaction() bool {
	return slices.ContainsFunc(st.parts, endsTransaction)
}

func (s *session) isUnscheduled(st *statement) bool {
	for _, pattern := range s.proxy.options.Unscheduled {
		if (history.Step{Kind: history.Statement, SQL: st.sql}).Matches(pattern) {
			s.proxy.matched.Store(pattern, true)
			return true
		}
	}
	return false
}

// passes reports whether a statement's place in the schedule cannot matter.
func (s *session) passes(st *statement) bool {
	if s.isUnscheduled(st) {
		return true
	}
	outside := s.status == 'I' && !s.stepped
	for _, part := range st.parts {
		empty := !s.stepped && (part.Commits() || part.RollsBack()) && !part.Has("prepared")
		if s.proxy.options.HoldEverything || !part.Private() && !empty && (!outside || !part.Ping()) {
			return false
		}
		outside = outside && !part.Begins()
	}
	return true
}
