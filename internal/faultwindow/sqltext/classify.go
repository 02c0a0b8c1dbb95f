package sqltext

import (
	"slices"
	"strings"
)

// Private reports whether the statement neither sees nor changes anything that another session
// can, so that its place in a schedule does not matter.
func (s Statement) Private() bool {
	switch s.Verb() {
	case "begin", "start", "show", "reset", "deallocate", "savepoint", "release", "unlisten":
		return true
	case "set":
		return !s.Has("set", "constraints") && !s.Has("transaction", "snapshot")
	}
	return false
}

// Ping reports whether the statement is one that pools and drivers send at times of their own
// choosing. Inside a transaction it would still take the snapshot.
func (s Statement) Ping() bool {
	switch strings.Join(s.Words, " ") {
	case "select ?", "select version ( )", "select pg_catalog . version ( )", "select current_schema ( )", "discard all":
		return true
	}
	return false
}

// Commits reports whether the statement asks for a commit.
func (s Statement) Commits() bool {
	return s.Verb() == "commit" || s.Verb() == "end" || s.Verb() == "prepare" && s.Has("prepare", "transaction")
}

// RollsBack reports whether the statement abandons a whole transaction.
func (s Statement) RollsBack() bool {
	return (s.Verb() == "rollback" || s.Verb() == "abort") && !s.Has("to")
}

// Begins reports whether the statement opens a transaction block.
func (s Statement) Begins() bool { return s.Verb() == "begin" || s.Verb() == "start" }

func (s Statement) isQuery() bool {
	return slices.Contains([]string{"select", "with", "values", "table", "("}, s.Verb())
}

// TouchesRows reports whether the statement is a query, changes rows, or runs code that may.
func (s Statement) TouchesRows() bool {
	return s.isQuery() || slices.Contains([]string{"insert", "update", "delete", "merge", "copy", "call", "do", "execute"}, s.Verb())
}

// Defines reports whether the statement changes the schema.
func (s Statement) Defines() bool {
	return slices.Contains([]string{"create", "alter", "drop"}, s.Verb()) && !s.Has("temp") && !s.Has("temporary")
}

// LooksUpTypes reports whether the statement is a driver's question about types or columns: a read
// of pg_type or pg_attribute, and of nothing outside the catalogue.
func (s Statement) LooksUpTypes() bool {
	if !s.isQuery() || s.Writes() || !s.Has("pg_type") && !s.Has("pg_attribute") {
		return false
	}
	for i, word := range s.Words[:len(s.Words)-1] {
		if word != "from" && word != "join" {
			continue
		}
		name := s.Words[i+1]
		isCall := i+2 < len(s.Words) && s.Words[i+2] == "("
		ownQuery := s.Has(name, "as", "(") || s.Has("recursive", name) || s.Has("with", name) || s.Has(")", ",", name, "(")
		if Name(name) != "" && !strings.HasPrefix(name, "pg_") && name != "lateral" && !isCall && !ownQuery {
			return false
		}
	}
	return true
}

// LocksRows reports whether the statement has a locking clause.
func (s Statement) LocksRows() bool {
	return s.Has("for", "update") || s.Has("for", "share") || s.Has("for", "key") || s.Has("for", "no", "key")
}

// Writes reports whether the statement's own words change data or the schema.
func (s Statement) Writes() bool {
	if !s.isQuery() {
		return !s.Private() && !s.Commits() &&
			!slices.Contains([]string{"rollback", "abort", "listen", "lock", "declare", "fetch", "move", "close", "discard"}, s.Verb())
	}
	for i, word := range s.Words {
		if word == "into" || word == "delete" || word == "update" && s.Words[i-1] != "for" && s.Words[i-1] != "key" {
			return true
		}
	}
	return false
}

// MayWrite reports whether the statement writes, or calls a function that is not known to be
// harmless.
func (s Statement) MayWrite() bool {
	if s.Writes() || !s.isQuery() {
		return s.Writes()
	}
	const harmless = " select from join on using where and or not in any all some exists as by over filter values " +
		"union except intersect lateral when then else case having distinct limit offset array row cast materialized " +
		"count sum min max avg coalesce nullif greatest least lower upper length now extract date_trunc " +
		"array_agg string_agg bool_and bool_or row_number unnest "
	for i, word := range s.Words[:len(s.Words)-1] {
		named := isLetterOrDigit(word[0]) || word[0] == '"'
		if named && s.Words[i+1] == "(" && !strings.Contains(harmless, " "+word+" ") {
			return true
		}
	}
	return false
}

// Isolation returns the isolation level that the statement sets, if any, and whether it sets the
// session's default rather than the current transaction's level.
func (s Statement) Isolation() (level string, session bool) {
	if !s.Private() || !s.Has("isolation") && !s.Has("transaction_isolation") && !s.Has("default_transaction_isolation") {
		return "", false
	}
	text := strings.ToLower(strings.Join(strings.Fields(s.Text), " "))
	for _, level := range []string{"serializable", "repeatable read", "read committed", "read uncommitted"} {
		if strings.Contains(text, level) {
			return level, s.Has("characteristics") || s.Has("default_transaction_isolation")
		}
	}
	return "", false
}
