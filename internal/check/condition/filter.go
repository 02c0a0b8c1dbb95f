package condition

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// filter is a filter selector of RFC 9535, such as [?@.id=='queue'].
type filter struct {
	selector *spec.FilterSelector
	// readsRoot is set if it refers to the whole document, as $.
	readsRoot bool
}

var (
	// These make a filter's work grow by a power of the body's size.
	descentOrUnion = regexp.MustCompile(`\.\.|\[[^\[\]()]*,`)
	manyNodes      = regexp.MustCompile(`[?*:]`)
)

// cutFilter reads the filter that text starts with.
func cutFilter(text string) (_ *filter, rest string, _ error) {
	var unquoted strings.Builder
	rest = text
	for depth := 0; depth > 0 || rest == text; {
		if rest == "" {
			return nil, "", errors.New("the filter's bracket is not closed")
		}
		if _, after, ok := cutQuoted(rest); ok {
			rest = after
			continue
		}
		switch rest[0] {
		case '[':
			depth++
		case ']':
			depth--
		}
		unquoted.WriteByte(rest[0])
		rest = rest[1:]
	}
	parsed, err := jsonpath.Parse("$" + text[:len(text)-len(rest)])
	if err != nil {
		return nil, "", fmt.Errorf("a filter is written as in RFC 9535, such as [?@.id=='db']: %w", err)
	}
	selectors := parsed.Query().Segments()[0].Selectors()
	selector, ok := selectors[0].(*spec.FilterSelector)
	_, inside, _ := strings.Cut(unquoted.String(), "?")
	readsRoot := strings.Contains(inside, "$")
	switch {
	case !ok || len(selectors) > 1 || descentOrUnion.MatchString(inside):
		return nil, "", errors.New("a filter takes no .. and no list of selectors")
	case readsRoot && manyNodes.MatchString(inside):
		return nil, "", errors.New("a filter that reads $ takes no wildcard, slice or other filter")
	}
	return &filter{selector, readsRoot}, rest, nil
}

// decoded turns valid JSON into Go values, and keeps each number's digits.
func decoded(document []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // It is valid.
	return v
}
