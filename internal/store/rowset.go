package store

import (
	"fmt"
	"strings"
	"time"
)

// rowSet is the SQL of a table whose rows are the parameter $1, so that one
// statement writes any number of rows on either database. The parameter is
// jsonText of a list of lists. Each column is "name type"; a timestamptz is given
// in microseconds since 1970, and the extra column n counts the rows in order.
func (c conn) rowSet(columns ...string) string {
	var list strings.Builder
	for i, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		form := `CAST(value ->> %d AS ` + kind + `) AS %s, `
		switch {
		case kind == "timestamptz" && c.postgres:
			form = `timestamptz 'epoch' + CAST(value ->> %d AS bigint) * interval '1 microsecond' AS %s, `
		case !c.postgres:
			form = `value ->> %d AS %s, `
		}
		fmt.Fprintf(&list, form, i, name)
	}
	if c.postgres {
		return `(SELECT ` + list.String() + `n FROM jsonb_array_elements($1::text::jsonb) WITH ORDINALITY AS given (value, n))`
	}
	return `(SELECT ` + list.String() + `key AS n FROM json_each($1))`
}

// microsOrNull is a time as a rowSet takes it, with the zero time as NULL.
func microsOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMicro()
}
