// Package sqltext reads just enough of PostgreSQL's SQL to schedule it: where statements end, and
// which words they hold outside literals and comments.
package sqltext

import (
	"slices"
	"strings"
)

// A Statement is one statement of a query string.
type Statement struct {
	Text   string // without leading comments and the final semicolon
	Offset int    // of Text in the query string, in bytes
	// Words are its tokens: keywords and names in lower case, "?" for each literal or parameter,
	// and each punctuation mark on its own.
	Words []string
}

// Verb is the statement's first word.
func (s Statement) Verb() string { return s.Words[0] }

// Has reports whether the statement holds these words, one after another.
func (s Statement) Has(words ...string) bool {
	for i := range len(s.Words) - len(words) + 1 {
		if slices.Equal(s.Words[i:i+len(words)], words) {
			return true
		}
	}
	return false
}

// Split returns the statements of sql, leaving out the empty ones.
func Split(sql string) []Statement {
	var all []Statement
	var words []string
	start := 0
	finish := func(end int) {
		if len(words) > 0 {
			all = append(all, Statement{Text: strings.TrimSpace(sql[start:end]), Offset: start, Words: words})
		}
		words = nil
	}
	for i := 0; i < len(sql); {
		word, n := token(sql[i:])
		if word == ";" {
			finish(i)
		} else if word != "" {
			if len(words) == 0 {
				start = i
			}
			words = append(words, word)
		}
		i += n
	}
	finish(len(sql))
	return all
}

// Shape is sql without its literals, comments and digits: what stays the same when a driver
// writes arguments into the text or numbers its cursors.
func Shape(sql string) string {
	var b strings.Builder
	for _, s := range Split(sql) {
		for _, word := range s.Words {
			if word != "-" {
				b.WriteString(strings.TrimRight(word, "0123456789_") + " ")
			}
		}
	}
	return b.String()
}

// token returns the word at the start of s, empty for space or a comment, and its length.
func token(s string) (string, int) {
	c := s[0]
	switch {
	case c <= ' ':
		return "", 1
	case strings.HasPrefix(s, "--"):
		return "", past(s, 2, "\n")
	case strings.HasPrefix(s, "/*"):
		return "", blockComment(s)
	case c == '\'':
		return "?", quoted(s, 0, false)
	case (c == 'e' || c == 'E') && strings.HasPrefix(s[1:], "'"):
		return "?", quoted(s, 1, true)
	case c == '"':
		n := quoted(s, 0, false)
		return s[:n], n
	case c == '$':
		n := span(s, 1, isLetterOrDigit)
		if strings.HasPrefix(s[n:], "$") && (n == 1 || !isDigit(s[1])) {
			n = past(s, n+1, s[:n+1])
		}
		return "?", n
	case isDigit(c):
		return "?", span(s, 1, func(c byte) bool { return c == '.' || isLetterOrDigit(c) })
	case isLetterOrDigit(c):
		n := span(s, 1, func(c byte) bool { return c == '$' || isLetterOrDigit(c) })
		return strings.ToLower(s[:n]), n
	}
	return s[:1], 1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetterOrDigit(c byte) bool {
	return isDigit(c) || c == '_' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func span(s string, i int, in func(byte) bool) int {
	for i < len(s) && in(s[i]) {
		i++
	}
	return i
}

func past(s string, from int, end string) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(s)
}

func quoted(s string, open int, backslashes bool) int {
	for i := open + 1; i < len(s); i++ {
		switch {
		case backslashes && s[i] == '\\', s[i] == s[open] && i+1 < len(s) && s[i+1] == s[open]:
			i++
		case s[i] == s[open]:
			return i + 1
		}
	}
	return len(s)
}

func blockComment(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth, i = depth-1, i+1
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
