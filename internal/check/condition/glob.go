package condition

import (
	"errors"
	"regexp"
	"strings"
)

// glob is the argument of pat(). It matches a whole value in time linear in it.
type glob struct {
	// pieces is the text around the stars of a pattern with no other wildcard,
	// which is nearly every pattern, and needs neither a regexp's time nor its memory.
	pieces     []string
	expression *expression
}

func parseGlob(pattern string) (*glob, error) {
	if !strings.ContainsAny(pattern, `?[\`) {
		return &glob{pieces: strings.Split(pattern, "*")}, nil
	}
	var source strings.Builder
	var escaped, inClass, star bool
	var previous rune
	for _, r := range pattern {
		// A star goes after the question marks that follow it. That means the same, and
		// spares the matcher from counting them from every place in the text.
		if star && r != '*' && r != '?' {
			source.WriteString(".*")
			star = false
		}
		switch {
		case escaped && r == '-':
			source.WriteString(`\-`)
		case escaped:
			source.WriteString(regexp.QuoteMeta(string(r)))
			r = 0 // An escaped rune opens no class and escapes nothing.
		case r == '\\':
		case inClass && previous == '[' && (r == '^' || r == '!'):
			source.WriteByte('^')
		case inClass && r == ']', !inClass && r == '[':
			source.WriteRune(r)
			inClass = !inClass
		case !inClass && r == '*':
			star = true
		case !inClass && r == '?':
			source.WriteByte('.')
		default:
			source.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped, previous = r == '\\', r
	}
	if star {
		source.WriteString(".*")
	}
	compiled, err := regexp.Compile(`(?s)^` + source.String() + `$`)
	if err != nil || escaped || inClass {
		return nil, errors.New(`bad pattern: close each [class], and write \[ for a bracket and \\ for a backslash`)
	}
	return &glob{expression: &expression{compiled, len(pattern)}}, nil
}

// match reports whether the pattern covers all of text.
func (g *glob) match(text string, done <-chan struct{}) bool {
	if g.expression != nil {
		return g.expression.match(text, done)
	}
	text, ok := strings.CutPrefix(text, g.pieces[0])
	if !ok || len(g.pieces) == 1 {
		return ok && text == ""
	}
	last := len(g.pieces) - 1
	for _, piece := range g.pieces[1:last] {
		_, text, ok = strings.Cut(text, piece)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(text, g.pieces[last])
}
