package pgproxy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// transaction is what a session knows of its current transaction, explicit or implicit.
type transaction struct {
	status         byte // 'I' outside a transaction block, 'T' inside, 'E' after an error in one
	defaultLevel   string
	level          string // empty unless this transaction chose one
	stepped        bool   // it has had a step
	mayHaveWritten bool
	wrote          bool
	locked         bool // it has locked rows
}

func (t *transaction) open() bool { return t.stepped }

func (t *transaction) levelOf(st *statement) string {
	level := cmp.Or(t.level, t.defaultLevel)
	for _, part := range st.parts {
		if set, session := part.Isolation(); set != "" && !session {
			level = set
		}
	}
	return level
}

// commits reports whether running st commits something that may have been written. Outside a
// transaction block that takes the end of the round trip, which synced promises.
func (s *session) commits(st *statement, synced bool) bool {
	inBlock, writes := s.status != 'I', s.mayHaveWritten
	for _, part := range st.parts {
		switch {
		case part.Commits():
			return s.status != 'E'
		case part.Begins():
			inBlock = true
		case part.RollsBack():
			writes = false
		}
		writes = writes || s.mayWrite(part)
	}
	return synced && !inBlock && writes
}

// mayWrite has only the text to go by, since a fault is chosen before the statement runs.
func (s *session) mayWrite(part sqltext.Statement) bool {
	return part.MayWrite() || part.TouchesRows() && s.proxy.readsMayWrite.Load()
}

// advance applies what the server did with a piece, and reports whether that ended a transaction
// in a way that a poller could notice.
func (s *session) advance(p *piece, isStep bool) (changed bool) {
	t := &s.transaction
	t.stepped, t.wrote = t.stepped || isStep, t.wrote || p.wrote && p.step.SQLState == ""
	var parts []sqltext.Statement
	if p.statement != nil {
		parts = p.statement.parts
	}
	end := func(committed bool) {
		if p.step.Kind == history.Statement && t.stepped {
			p.step.Committed, p.step.RolledBack = committed, !committed
		}
		changed = changed || t.wrote || t.locked && !committed
		*t = transaction{status: t.status, defaultLevel: t.defaultLevel}
	}
	// Each tag answers one statement; those after an error have none.
	for i, part := range parts[:min(len(parts), len(p.tags))] {
		switch level, session := part.Isolation(); {
		case session:
			t.defaultLevel = level
		case level != "":
			t.level = level
		}
		s.noteStatement(part, p.args)
		tag := pgconn.NewCommandTag(p.tags[i])
		none := strings.HasSuffix(p.tags[i], " 0")
		if part.Writes() && !none && (!p.traced || !part.TouchesRows()) {
			t.wrote, p.wrote = true, true
		}
		t.mayHaveWritten = t.mayHaveWritten || s.mayWrite(part)
		t.locked = t.locked || part.LocksRows() && !none
		ends := part.Commits() || part.RollsBack()
		if ends {
			end(tag.String() != "ROLLBACK")
		}
		if !p.ended && part.Begins() {
			t.status = 'T'
		} else if !p.ended && ends && !part.Has("and", "chain") {
			t.status = 'I'
		}
		t.stepped = t.stepped || isStep && slices.ContainsFunc(parts[i+1:], func(next sqltext.Statement) bool { return !next.Private() })
	}
	if t.status == 'I' && (p.ended || s.skipping) {
		end(p.step.SQLState == "")
	}
	return changed
}

// settingName matches how a statement says which setting it changes.
var settingName = regexp.MustCompile(`(?i)^set\s+(local\s+|session\s+)?[\w."]+|set_config\s*\(\s*[^,]*`)

// noteStatement looks for changes of settings that the proxy has to know about.
func (s *session) noteStatement(part sqltext.Statement, args []string) {
	if part.Verb() != "set" && !part.Has("set_config") {
		return
	}
	s.noteSettings(part.Text)
	name := settingName.FindString(part.Text)
	if strings.HasSuffix(name, "$1") && len(args) > 0 {
		name = args[0]
	}
	s.settings[name] = fmt.Sprint(part.Text, args)
}
