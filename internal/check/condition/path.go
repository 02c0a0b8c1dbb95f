package condition

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxPathSteps bounds a path, each step of which reads its part of the body again.
const maxPathSteps = 32

// path leads into a JSON document. Only its filters are JSONPath, where the keys that
// Gatus takes bare (content-type, 2fa, @id) would need quotes.
type path []step

// step is a key, an index or a filter.
type step struct {
	key string
	// index counts from the end if it is negative.
	index   int
	isIndex bool
	filter  *filter
}

func parsePath(text string) (path, error) {
	var steps path
	for text != "" {
		var next step
		var err error
		switch {
		case text[0] == '.':
			next.key, text, err = cutKey(text[1:])
		case text[0] != '[':
			err = fmt.Errorf("expected . or [ before %q", text)
		case strings.HasPrefix(strings.TrimSpace(text[1:]), "?"):
			next.filter, text, err = cutFilter(text)
		default:
			next, text, err = cutBrackets(text[1:])
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, next)
		if len(steps) > maxPathSteps {
			return nil, fmt.Errorf("it has more than %d steps", maxPathSteps)
		}
	}
	return steps, nil
}

func cutKey(text string) (key, rest string, err error) {
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	key = text[:end]
	switch {
	case key == "":
		return "", "", errors.New("a key must follow each dot")
	case strings.ContainsAny(key, "*?]()\"'=!&|") || key != strings.TrimSpace(key):
		return "", "", fmt.Errorf("paths have no wildcards or functions; if %q is a key, write it as [%[1]q]", key)
	}
	return key, text[end:], nil
}

func cutBrackets(text string) (next step, rest string, err error) {
	if key, after, ok := cutQuoted(text); ok && strings.HasPrefix(after, "]") {
		return step{key: key}, after[1:], nil
	}
	inside, rest, closed := strings.Cut(text, "]")
	index, err := strconv.Atoi(inside)
	if !closed || err != nil || !isDigits(strings.TrimPrefix(inside, "-")) {
		return step{}, "", errors.New(`brackets hold an index, as in [0] or [-1], a quoted key, as in ["a.b"], or a filter, as in [?@.id=='db']`)
	}
	return step{index: index, isIndex: true}, rest, nil
}

func (p path) endsInFilter() bool { return len(p) > 0 && p[len(p)-1].filter != nil }
