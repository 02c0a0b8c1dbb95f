package fence

import (
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// An edit replaces a range of bytes in a query string.
type edit struct {
	start, end int
	text       string
}

func apply(sql string, changes []edit) string {
	if len(changes) == 0 {
		return sql
	}
	slices.SortStableFunc(changes, func(a, b edit) int { return a.start - b.start })
	var b strings.Builder
	at := 0
	for _, change := range changes {
		b.WriteString(sql[at:change.start] + change.text)
		at = change.end
	}
	return b.String() + sql[at:]
}

// editLiterals passes the text of each string literal through change.
func editLiterals(st sqltext.Statement, change func(string) (string, error)) (changes []edit, err error) {
	for _, span := range st.Spans() {
		text, ok := sqltext.Unquote(st.Text[span[0]:span[1]])
		if !ok {
			continue
		}
		changed, err := change(text)
		if err != nil {
			return nil, err
		}
		if changed != text {
			changes = append(changes, edit{st.Offset + span[0], st.Offset + span[1], " " + sqltext.Quote(changed)})
		}
	}
	return changes, nil
}

// ownBackend turns a process id into null, which signals nobody, unless it is in this database.
const ownBackend = "(SELECT faultwindow_pid FROM (SELECT pid FROM pg_catalog.pg_stat_activity " +
	"WHERE datname = pg_catalog.current_database()) faultwindow (faultwindow_pid) WHERE faultwindow_pid = ("

// confineSignals keeps pg_terminate_backend and pg_cancel_backend from the sessions of other
// databases. Their argument is a value, so no reading of the text could tell whom it means.
func confineSignals(sql string, depth int) string {
	if depth > maxDepth || !strings.Contains(strings.ToLower(sql), "_backend") {
		return sql
	}
	var changes []edit
	for _, st := range sqltext.Split(sql) {
		if depth > 0 || st.Verb() == "do" || isDefinition(st) {
			inner, _ := editLiterals(st, func(code string) (string, error) { return confineSignals(code, depth+1), nil }) // it cannot fail
			changes = append(changes, inner...)
		}
		spans := st.Spans()
		for i, name := range calls(st) {
			if name != "pg_terminate_backend" && name != "pg_cancel_backend" {
				continue
			}
			if end := endOfArgument(st.Words, i+2); end < len(spans) {
				from, to := st.Offset+spans[i+1][1], st.Offset+spans[end][0]
				changes = append(changes, edit{from, from, ownBackend}, edit{to, to, "))"})
			}
		}
	}
	return apply(sql, changes)
}

func endOfArgument(words []string, i int) int {
	for open := 0; i < len(words) && (open > 0 || words[i] != "," && words[i] != ")"); i++ {
		switch words[i] {
		case "(", "[":
			open++
		case ")", "]":
			open--
		}
	}
	return i
}
