package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
)

// dialect hides the differences between the two databases; see conn.
type dialect struct {
	postgres bool
	expanded sync.Map // query as written → query as run
}

var macro = regexp.MustCompile(`\{(now|now [+-]|in|prune|for update|for share|skip locked)(?: (\$\d+|[a-z.]+))?\}`)

func (d *dialect) expand(query string) string {
	if done, ok := d.expanded.Load(query); ok {
		return done.(string)
	}
	spell := spellSQLite
	if d.postgres {
		spell = spellPostgres
	}
	done := macro.ReplaceAllStringFunc(query, func(m string) string {
		parts := macro.FindStringSubmatch(m)
		return spell(parts[1], parts[2])
	})
	d.expanded.Store(query, done)
	return done
}

func spellPostgres(name, parameter string) string {
	switch name {
	case "now":
		return "statement_timestamp()"
	case "now +", "now -":
		return fmt.Sprintf("(statement_timestamp() %s %s::bigint * interval '1 microsecond')", name[4:], parameter)
	case "in":
		return "= ANY(" + parameter + ")"
	case "prune":
		return "AND checked_at <= " + parameter
	default:
		return strings.ToUpper(name)
	}
}

func spellSQLite(name, parameter string) string {
	const now = "(CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000)"
	switch name {
	case "now":
		return now
	case "now +", "now -":
		return fmt.Sprintf("(%s %s %s)", now, name[4:], parameter)
	case "in":
		return "IN (SELECT value FROM json_each(" + parameter + "))"
	default:
		return ""
	}
}

// values turns arguments into what the driver takes.
func (d *dialect) values(args []any) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
		switch arg := arg.(type) {
		case time.Duration:
			values[i] = arg.Microseconds()
		case time.Time:
			if !d.postgres {
				values[i] = arg.UnixMicro()
			}
		case []string, []int64:
			if !d.postgres {
				values[i] = jsonText{arg}
			}
		}
	}
	return values
}

func destinations(dest []any) []any {
	for i, d := range dest {
		if t, ok := d.(*time.Time); ok {
			dest[i] = (*storedTime)(t)
		}
	}
	return dest
}

type storedTime time.Time

// Scan implements sql.Scanner.
func (t *storedTime) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		*t = storedTime{}
	case int64:
		*t = storedTime(time.UnixMicro(src).UTC())
	case time.Time:
		*t = storedTime(src.UTC())
	default:
		return fmt.Errorf("a %T is not a time", src)
	}
	return nil
}

// jsonText passes a value as JSON text, or scans such text into a pointer. NULL
// leaves the destination as it is.
type jsonText struct{ of any }

// Value implements driver.Valuer.
func (j jsonText) Value() (driver.Value, error) {
	text, err := json.Marshal(j.of)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j jsonText) Scan(src any) error {
	switch src := src.(type) {
	case nil:
		return nil
	case string:
		return json.Unmarshal([]byte(src), j.of)
	default:
		return fmt.Errorf("a %T is not JSON text", src)
	}
}

// orNull passes the zero value as NULL.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}
