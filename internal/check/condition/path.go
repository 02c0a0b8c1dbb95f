package condition

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// maxPathSteps bounds a path, each step of which reads its part of the body again.
const maxPathSteps = 32

// path leads into a JSON document. It is not JSONPath, where the keys that
// Gatus takes bare (content-type, 2fa, @id) would need quotes.
type path []step

// step is a key, or an index if that is not negative.
type step struct {
	key   string
	index int
}

func parsePath(text string) (path, error) {
	var steps path
	for text != "" {
		next := step{index: -1}
		var err error
		switch text[0] {
		case '.':
			next.key, text, err = cutKey(text[1:])
		case '[':
			next, text, err = cutBrackets(text[1:])
		default:
			err = fmt.Errorf("expected . or [ before %q", text)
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
		return "", "", fmt.Errorf("paths have no wildcards, filters or functions; if %q is a key, write it as [%[1]q]", key)
	}
	return key, text[end:], nil
}

func cutBrackets(text string) (next step, rest string, err error) {
	if key, after, ok := cutQuoted(text); ok && strings.HasPrefix(after, "]") {
		return step{key: key, index: -1}, after[1:], nil
	}
	inside, rest, closed := strings.Cut(text, "]")
	index, err := strconv.Atoi(inside)
	if !closed || err != nil || !isDigits(inside) {
		return step{}, "", errors.New(`brackets hold an index from 0, as in [0], or a quoted key, as in ["a.b"]`)
	}
	return step{index: index}, rest, nil
}

func (p path) find(document []byte) value {
	if !json.Valid(document) {
		return missing("the body is not JSON")
	}
	for _, s := range p {
		var ok bool
		document, ok = s.take(document)
		if !ok {
			return missing("missing")
		}
	}
	var text string
	if document[0] == '"' && json.Unmarshal(document, &text) == nil {
		return value{text: text}
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, document); err != nil {
		return missing("the body is not JSON")
	}
	v := value{text: compact.String()}
	switch document[0] {
	case 'n':
		v.kind = null
	case '[':
		v.kind = array
	case '{', 't', 'f':
	default:
		v.kind = numeric
	}
	return v
}

// take streams through one valid object or array. Decoding it into Go values
// would let a body of "[0,0,0…" take many times its size in memory.
func (s step) take(container []byte) (member json.RawMessage, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(container))
	opening, err := decoder.Token()
	isObject := opening == json.Delim('{')
	if err != nil || isObject != (s.index < 0) || !isObject && opening != json.Delim('[') {
		return nil, false
	}
	for i := 0; decoder.More(); i++ {
		wanted := i == s.index
		if isObject {
			key, err := decoder.Token()
			wanted = err == nil && key == s.key
		}
		if err := decoder.Decode(&member); err != nil || wanted {
			return member, err == nil
		}
	}
	return nil, false
}
