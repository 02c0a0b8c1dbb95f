package fence

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

var (
	serverFunctions = strings.Fields(`pg_reload_conf pg_rotate_logfile pg_promote pg_wal_replay_pause pg_wal_replay_resume
		pg_backup_start pg_start_backup pg_stat_reset_shared pg_stat_reset_slru pg_stat_statements_reset
		pg_create_physical_replication_slot pg_copy_physical_replication_slot pg_drop_replication_slot pg_replication_slot_advance
		pg_replication_origin_create pg_replication_origin_drop pg_replication_origin_advance
		lo_export pg_file_write pg_file_rename pg_file_unlink`)
	// dblink and dblink_exec take a connection string, or the name of a connection that was vetted.
	linkFunctions = strings.Fields("dblink dblink_exec dblink_connect dblink_connect_u")
	routineKinds  = []string{"function", "procedure", "routine"}
)

// calls yields the functions that a statement calls, each with the place of its name. To alter or
// drop a function is not to call it, but to make it a trigger is.
func calls(st sqltext.Statement) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		onlyNames := slices.Contains([]string{"alter", "drop", "comment", "grant", "revoke"}, st.Verb()) &&
			slices.ContainsFunc(routineKinds, func(kind string) bool { return st.Has(kind) })
		for i := 0; !onlyNames && i+1 < len(st.Words); i++ {
			if st.Words[i+1] == "(" && !yield(i, sqltext.Name(st.Words[i])) {
				return
			}
		}
	}
}

func isDefinition(st sqltext.Statement) bool {
	c := clause{words: st.Words}
	return c.begins("create", "function|procedure") || c.begins("create", "or", "replace", "function|procedure")
}

// define remembers the body of a function, and reports whether st defines one.
func (r *reading) define(st sqltext.Statement) bool {
	open := slices.Index(st.Words, "(")
	if !isDefinition(st) || open < 0 {
		return false
	}
	spans := st.Spans()
	body := st.Text[spans[open][0]:] // a body in standard SQL is no string
	for i := open + 1; i < len(spans); i++ {
		if text, ok := sqltext.Unquote(st.Text[spans[i][0]:spans[i][1]]); ok && st.Words[i-1] == "as" {
			body = text
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if name := sqltext.Name(st.Words[open-1]); !slices.Contains(r.functions[name], body) {
		r.functions[name] = append(r.functions[name], body)
	}
	return true
}

// vetCalls reads the functions that st calls, and reports whether one may run its arguments as SQL.
func (r *reading) vetCalls(ctx context.Context, st sqltext.Statement, in scope) (executes bool, err error) {
	for _, name := range calls(st) {
		switch {
		case slices.Contains(serverFunctions, name):
			return false, refuse(st.Text, changesServer)
		case slices.Contains(linkFunctions, name):
			if !r.meansOwnDatabase(in) && (strings.HasPrefix(name, "dblink_connect") || hasConnectionString(in.context)) {
				return false, refuse(st.Text, leavesProxy)
			}
		}
		r.mu.Lock()
		bodies := r.functions[name]
		r.mu.Unlock()
		for _, body := range bodies {
			inside := scope{depth: in.depth, context: in.context + "\n" + body}.inside(body)
			executes = executes || inside.executes
			if r.called[body] {
				continue
			}
			r.called[body] = true
			if _, err := r.vet(ctx, body, inside); err != nil {
				return false, fmt.Errorf("%w (in function %s)", err, name)
			}
		}
	}
	return executes, nil
}

func hasConnectionString(text string) bool {
	return strings.Contains(text, "dbname") || strings.Contains(text, "host=") || strings.Contains(text, "://")
}
