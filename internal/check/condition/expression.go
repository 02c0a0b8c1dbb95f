package condition

import (
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	// maxRegexSize bounds regex(), whose repeats can make a short text a huge program.
	maxRegexSize = 4096
	// quickWork is the most steps, about 10 ms, that a match takes without a look at done.
	quickWork = 1 << 20
)

// expression is a regular expression whose match can be given up. A match takes
// time in proportion to the expression's size times the text's.
type expression struct {
	*regexp.Regexp
	size int
}

func parseRegex(source string) (*expression, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("regex() takes the RE2 syntax: %w", err)
	}
	size := sizeOf(tree)
	if size > maxRegexSize {
		return nil, fmt.Errorf("regex() may have at most %d parts, with repeats such as {100} written out", maxRegexSize)
	}
	compiled, err := regexp.Compile(source)
	return &expression{compiled, size}, err
}

func sizeOf(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += max(tree.Min, tree.Max, 1) * sizeOf(part)
	}
	return size
}

func (e *expression) match(text string, done <-chan struct{}) bool {
	if len(text) <= quickWork/e.size {
		return e.MatchString(text)
	}
	prefix, _ := e.LiteralPrefix()
	return strings.Contains(text, prefix) && e.MatchReader(stoppable{strings.NewReader(text), done})
}

// stoppable is a text that ends early once done is closed, since package regexp takes no context.
type stoppable struct {
	text *strings.Reader
	done <-chan struct{}
}

func (s stoppable) ReadRune() (rune, int, error) {
	if isClosed(s.done) {
		return 0, 0, io.EOF
	}
	return s.text.ReadRune()
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
