package condition

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"strings"
)

// StoredName is the form of the name under which a flow stores a value.
const StoredName = `\w+(?:-\w+)*`

var storedName = regexp.MustCompile(`^` + StoredName + `$`)

// CheckStoredName says why a value cannot be stored under name.
func CheckStoredName(name string) error {
	const longest = 50
	if len(name) > longest || !storedName.MatchString(name) {
		return fmt.Errorf("%.60q is not a name for a value: use up to %d letters, digits, _ and -", name, longest)
	}
	return nil
}

// Source says where in a response a flow finds a value to store. It is immutable.
type Source struct {
	// One of the two is set.
	reference  *reference
	expression *expression
}

// ParseSource reads a placeholder with its path, or regex(…) with one group.
func ParseSource(text string) (*Source, error) {
	text = strings.TrimSpace(text)
	if err := checkText(text); err != nil {
		return nil, err
	}
	if source, ok := call("regex", text); ok {
		e, err := parseRegex(source)
		if err == nil && e.NumSubexp() != 1 {
			err = errors.New(`regex() needs exactly one group, around the value to store, as in regex(token="([^"]+)")`)
		}
		return &Source{expression: e}, err
	}
	r, err := parseReference(text)
	if err == nil && (r == nil || r.placeholder&(Body|Header|Status) == 0) {
		err = errors.New("a value comes from [BODY].path, [HEADER].name, [STATUS] or regex(…)")
	}
	return &Source{reference: r}, err
}

// Needs is the placeholder that the source reads.
func (s *Source) Needs() Placeholder {
	if s.expression != nil {
		return Body
	}
	return s.reference.placeholder
}

// Extract returns the value, or says why there is none.
func (s *Source) Extract(facts *Facts) (string, error) {
	if s.expression != nil {
		return s.capture(facts)
	}
	v := s.reference.read(facts).single()
	if v.kind == absent || v.kind == null {
		return "", errors.New(v.text)
	}
	return v.text, nil
}

func (s *Source) capture(facts *Facts) (string, error) {
	body := (&reference{placeholder: Body}).read(facts)
	if body.kind == absent {
		return "", errors.New(body.text)
	}
	at := s.expression.FindReaderSubmatchIndex(stoppable{strings.NewReader(body.text), facts.Done})
	switch {
	case isClosed(facts.Done):
		return "", errors.New(outOfTime)
	case at == nil || at[2] < 0:
		return "", errors.New("no match")
	case strings.Contains(strings.ToLower(facts.Header.Get("Content-Type")), "html"):
		return entity.ReplaceAllStringFunc(body.text[at[2]:at[3]], html.UnescapeString), nil
	default:
		return body.text[at[2]:at[3]], nil
	}
}

// entity needs its semicolon, as in an attribute: the &copy of ?a=1&copy=2 is none.
var entity = regexp.MustCompile(`&#?\w+;`)
