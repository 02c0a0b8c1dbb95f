package pgproxy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// serializable is written by each step at that level, since whom the server aborts depends on the
// order of all their reads, writes and commits.
const serializable = "(serializable transactions)"

// owed is what the end of a transaction will access.
type owed struct {
	atEnd       gate.Accesses
	hasSnapshot bool
}

// accesses returns all that a piece has used, and adds to what its transaction owes. Level is the
// isolation level that it was expected to run at.
func (s *session) accesses(p *piece, level string, isStep bool) (own gate.Accesses, readStart bool) {
	code := s.proxy.effects.Load()
	if code == nil || !s.traces() {
		s.atEnd = nil
		return gate.Accesses{gate.Unknown: gate.Write}, false
	}
	found := p.effect(code)
	if found&changesCode != 0 {
		s.proxy.effects.Store(nil)
	}
	own, atEnd := gate.Accesses{}, gate.Accesses{}
	for table, written := range p.touched {
		switch {
		case written:
			own[table], atEnd[table], atEnd[gate.Snapshots] = gate.Lock, gate.Write, gate.Signal
		case found&locksRows != 0: // it may have locked a row, or passed over one that is locked
			own[table], atEnd[table] = gate.Lock, gate.Lock
		default:
			own[table] = gate.Read
		}
	}
	if found&locksAdvisory != 0 {
		own[gate.AdvisoryLocks], atEnd[gate.AdvisoryLocks] = gate.Lock, gate.Lock
	}
	if found&unknown != 0 {
		own[gate.Unknown], atEnd[gate.Unknown] = gate.Write, gate.Write
	}
	for _, sequence := range p.sequences {
		own[sequence] = gate.Write
	}
	if found&(readsClock|readsStart) != 0 {
		own[gate.Clock] = gate.Write
	}
	if code.deferred && found&(readsClock|readsStart) != 0 {
		atEnd[gate.Clock] = gate.Write
	}
	if level == "serializable" || p.level == "serializable" {
		own[serializable], atEnd[serializable] = gate.Write, gate.Write
	}
	if s.atEnd == nil {
		s.atEnd = gate.Accesses{}
	}
	s.atEnd.Add(atEnd)
	switch over := s.status == 'I' && (p.ended || s.skipping); {
	case over:
		own.Add(s.atEnd)
		s.owed = owed{}
	case p.has(endsTransaction) || p.step.SQLState != "": // an error lets go of the locks at once
		own.Add(s.atEnd)
		s.hasSnapshot = false
		fallthrough
	case !s.hasSnapshot && (level != "read committed" || cmp.Or(p.level, level) != level):
		own[gate.Snapshots] |= gate.Read
		s.hasSnapshot = isStep && p.has(sqltext.Statement.TouchesRows) && !p.has(endsTransaction)
	}
	return own, found&readsStart != 0
}

// unexecuted is what a step accesses whose connection is cut first, which rolls its transaction back.
func (s *session) unexecuted() gate.Accesses {
	own := gate.Accesses{}
	own.Add(s.atEnd)
	return own
}

func endsTransaction(part sqltext.Statement) bool { return part.Commits() || part.RollsBack() }

func rollsBackToSavepoint(part sqltext.Statement) bool {
	return part.Verb() == "rollback" && part.Has("to")
}

// effect is what a piece may have done that its counters do not show.
func (p *piece) effect(code *effects) (found effect) {
	if p.statement != nil {
		for _, part := range p.statement.parts {
			found |= code.ofStatement(part)
		}
	}
	if slices.ContainsFunc(p.args, argumentNow.MatchString) {
		found |= readsStart
	}
	rows := p.has(sqltext.Statement.TouchesRows)
	if !rows || p.has(endsTransaction) {
		found |= locksRows // what a commit touches, a deferred trigger does
	}
	for table := range p.touched {
		_, bare, qualified := strings.Cut(table, ".")
		if found |= code.of(table, found&locksRows != 0); qualified {
			found |= code.of(bare, found&locksRows != 0)
		}
	}
	if p.suspended || !p.traced && (rows || p.step.SQLState != "") || p.late && code.deferred {
		found |= unknown
	}
	return found
}
