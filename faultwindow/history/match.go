package history

import (
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

// Matches reports whether the step's text contains pattern, whatever the letter case and spacing.
// A pattern that begins with a verb (SELECT, UPDATE, COMMIT, publish, ack and so on) must begin a
// statement, so "UPDATE" does not match SELECT … FOR UPDATE. The empty pattern matches every step.
func (s Step) Matches(pattern string) bool {
	pattern = fold(pattern)
	verb, _, _ := strings.Cut(pattern, " ")
	switch verb {
	case "select", "insert", "update", "delete", "merge", "copy", "commit", "rollback",
		"publish", "consume", "deliver", "get", "ack", "nack", "bind":
	default:
		return strings.Contains(fold(s.Text()), pattern)
	}
	if s.Kind != Statement {
		return strings.HasPrefix(fold(s.Text()), pattern)
	}
	return slices.ContainsFunc(sqltext.Split(s.SQL), func(st sqltext.Statement) bool {
		text := fold(st.Text)
		if st.Verb() != "with" {
			return strings.HasPrefix(text, pattern)
		}
		return strings.Contains(strings.ReplaceAll(text, "for update", ""), pattern)
	})
}

func fold(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
