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
	expression *regexp.Regexp
}

func parseGlob(pattern string) (*glob, error) {
	if !strings.ContainsAny(pattern, `?[\`) {
		return &glob{pieces: strings.Split(pattern, "*")}, nil
	}
	var source strings.Builder
	var escaped, inClass bool
	var previous rune
	for _, r := range pattern {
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
			source.WriteString(".*")
		case !inClass && r == '?':
			source.WriteByte('.')
		default:
			source.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped, previous = r == '\\', r
	}
	expression, err := regexp.Compile(`(?s)^` + source.String() + `$`)
	if err != nil || escaped || inClass {
		return nil, errors.New(`bad pattern: close each [class], and write \[ for a bracket and \\ for a backslash`)
	}
	return &glob{expression: expression}, nil
}

// MatchString reports whether the pattern covers all of text.
func (g *glob) MatchString(text string) bool {
	if g.expression != nil {
		return g.expression.MatchString(text)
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
