package pgproxy

import (
	"context"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// The server's counters show which tables and sequences a statement used. Nothing shows that it took
// an advisory lock, sent a notification or read the clock. So the proxy reads the database's code once,
// and follows names from a statement to all that it could run. A name that matches by chance only
// makes steps conflict that need not.

// An effect is what code may do that no counter shows.
type effect uint8

const (
	locksRows effect = 1 << iota
	locksAdvisory
	readsClock
	readsStart // of its transaction
	unknown
	changesCode // after which the catalogue of effects is out of date
)

var (
	outsideTables = regexp.MustCompile(`^(pg_|lo_|txid_|dblink|(query|cursor)_to_xml|(xmin|xmax|information_schema)$)`)
	// These read only the schema, and a change of that conflicts with everything anyway.
	harmless = regexp.MustCompile(`^pg_(catalog|temp|sleep\w*|typeof|backend_pid|get_serial_sequence|type|class|attribute|namespace|range|enum)$`)
	// A literal can be read as the time, or can name the setting for the isolation level.
	literalNow       = regexp.MustCompile(`(?i)'now'`)
	argumentNow      = regexp.MustCompile(`(?i)^\W*now\W*$`)
	literalIsolation = regexp.MustCompile(`(?i)'\w*transaction_isolation'`)
)

// builtIn is the effect of one of PostgreSQL's own names.
func builtIn(name string) effect {
	switch name {
	case "now", "current_timestamp", "transaction_timestamp", "localtimestamp", "current_time", "localtime":
		return readsStart
	case "clock_timestamp", "statement_timestamp", "timeofday", "uuidv7", "uuid_generate_v1", "uuid_generate_v1mc":
		return readsClock
	}
	switch {
	case strings.HasPrefix(name, "pg_") && strings.Contains(name, "_advisory_"):
		return locksAdvisory
	case outsideTables.MatchString(name) && !harmless.MatchString(name):
		return unknown
	}
	return 0
}

// asVerb is the effect of a word in the body of a function, where it may begin a statement.
func asVerb(word string) effect {
	switch word {
	case "create", "alter", "drop", "execute", "grant", "revoke":
		return unknown | changesCode
	case "truncate", "lock", "notify", "listen", "commit", "rollback", "refresh", "analyze", "cluster", "reindex", "comment", "constraints", "refcursor", "open":
		return unknown
	}
	return 0
}

// effects is what is known of a database's code, by the names of its objects, in lower case and without their schemas.
type effects struct {
	onUse    map[string]effect // of functions, views and policies; under "", of code that has no name
	onWrite  map[string]effect // of a table's triggers, rules, defaults and constraints
	deferred bool              // some trigger or constraint may wait for the commit
}

// listCode returns each piece of the database's code, with the object that it belongs to.
const listCode = `
	WITH owned (relation, kind, text) AS (
		SELECT ev_class, CASE ev_type WHEN '1' THEN 'use' ELSE 'write' END, pg_get_ruledef(oid) FROM pg_rewrite WHERE oid >= 16384
		UNION ALL SELECT polrelid, 'use', concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) FROM pg_policy
		UNION ALL SELECT ftrelid, 'opaque', '' FROM pg_foreign_table
		UNION ALL SELECT tgrelid, 'write', pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
		UNION ALL SELECT adrelid, 'write', pg_get_expr(adbin, adrelid) FROM pg_attrdef
		UNION ALL SELECT conrelid, 'write', pg_get_constraintdef(oid) FROM pg_constraint WHERE oid >= 16384 AND contype = 'c'
		UNION ALL SELECT 0, 'write', typdefault FROM pg_type WHERE oid >= 16384 AND typdefault IS NOT NULL
		UNION ALL SELECT 0, 'use', oprcode::text FROM pg_operator WHERE oid >= 16384
		UNION ALL SELECT 0, 'use', castfunc::regproc::text FROM pg_cast WHERE oid >= 16384)
	SELECT DISTINCT coalesce(relname, ''), kind, text
	FROM owned LEFT JOIN pg_class c ON c.oid = relation OR c.oid = pg_partition_root(nullif(relation, 0))
	UNION ALL SELECT proname, CASE
			WHEN lanname IN ('sql', 'plpgsql') THEN 'body'
			WHEN lanname IN ('c', 'internal') AND (provolatile <> 'v' OR probin ~ 'uuid-ossp|pgcrypto') THEN 'use'
			ELSE 'opaque' END,
		CASE WHEN lanname IN ('sql', 'plpgsql') THEN concat_ws(' ', prosrc, pg_get_function_sqlbody(p.oid), pg_get_expr(proargdefaults, 0))
			ELSE coalesce((SELECT concat_ws(' ', aggtransfn, aggfinalfn) FROM pg_aggregate WHERE aggfnoid = p.oid), '') END
	FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE p.oid >= 16384`

func readEffects(ctx context.Context, conn *pgx.Conn) (*effects, error) {
	type code struct{ Owner, Kind, Text string }
	rows, _ := conn.Query(ctx, listCode) // CollectRows returns the error
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[code])
	if err != nil {
		return nil, err
	}
	e := &effects{onUse: map[string]effect{}, onWrite: map[string]effect{}}
	for grew := true; grew; {
		grew = false
		for _, c := range all {
			into, found := e.onUse, e.ofCode(c.Text, c.Kind == "body")
			switch c.Kind {
			case "write":
				into = e.onWrite
			case "opaque":
				found = unknown
			}
			owner := strings.ToLower(c.Owner)
			grew = grew || found&^into[owner] != 0
			into[owner] |= found
		}
	}
	return e, conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_trigger WHERE tgdeferrable)").Scan(&e.deferred)
}

// ofCode is the effect of an expression or a definition, or of a function's body.
func (e *effects) ofCode(text string, isBody bool) (found effect) {
	if isBody {
		found = locksRows
	}
	for _, part := range sqltext.Split(text) {
		found |= e.ofNames(part, isBody || part.Has("insert") || part.Has("update") || part.Has("delete"))
		for _, word := range part.Words {
			if isBody {
				found |= asVerb(word)
			}
		}
	}
	return found
}

func (e *effects) ofNames(part sqltext.Statement, mayWrite bool) (found effect) {
	for _, word := range part.Words {
		if name := sqltext.Name(word); name != "" {
			found |= builtIn(name) | e.of(name, mayWrite)
		}
	}
	if part.LocksRows() {
		found |= locksRows
	}
	if literalNow.MatchString(part.Text) {
		found |= readsStart
	}
	if literalIsolation.MatchString(part.Text) && part.Has("set_config") {
		found |= unknown | changesCode
	}
	return found
}

func (e *effects) of(name string, mayWrite bool) effect {
	if name = strings.ToLower(name); mayWrite {
		return e.onUse[name] | e.onWrite[name]
	}
	return e.onUse[name]
}

// ofStatement is the effect of a statement that a client sent.
func (e *effects) ofStatement(part sqltext.Statement) effect {
	switch verb := part.Verb(); {
	case part.Private(), (part.Commits() || verb == "rollback" || verb == "abort") && !part.Has("prepared") && !part.Has("prepare") && !part.Has("chain"):
		return 0
	case verb == "do":
		found := locksRows
		for _, span := range part.Spans() {
			if body, ok := sqltext.Unquote(part.Text[span[0]:span[1]]); ok {
				found |= e.ofCode(body, true)
			}
		}
		if part.Has("language") && !part.Has("plpgsql") {
			found |= unknown | changesCode
		}
		return found
	case verb == "execute", part.Has("into") && !part.Has("insert") && !part.Has("merge"):
		return unknown | changesCode
	case !part.TouchesRows():
		return unknown | asVerb(verb)
	case part.MayWrite():
		return locksRows | e.ofNames(part, true) | e.of("", true)
	}
	return e.ofNames(part, false) | e.of("", false)
}
