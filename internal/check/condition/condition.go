// Package condition parses and evaluates the conditions that decide a check,
// such as "[STATUS] == 200" or "len([BODY].items) > 0". The syntax is Gatus's.
// Whatever could only ever give a meaningless answer is refused by Parse, and a
// value that is missing fails its condition instead of standing for zero.
package condition

import (
	"cmp"
	"slices"
	"strconv"
)

// Condition compares something that a check saw with what was expected. It is
// immutable, so checks may share one.
type Condition struct {
	text string
	// subject is the side that holds a placeholder, wherever it was written.
	subject reference
	// subjectEnd is the offset in text at which Explain shows the value.
	subjectEnd int
	operator   operator

	// One of these three is the other side.
	literals []literal
	pattern  matcher
	other    *reference
}

// matcher is the argument of pat() or of regex(). Its answer means nothing once done is closed.
type matcher interface {
	match(text string, done <-chan struct{}) bool
}

// outOfTime is what a condition has seen if it was given up.
const outOfTime = "not decided: the conditions took too long"

type operator string

const (
	equal    operator = "=="
	notEqual operator = "!="
)

func (o operator) orders() bool { return o != equal && o != notEqual }

// String returns the condition as it was written.
func (c *Condition) String() string { return c.text }

// Needs is the set of placeholders that the condition reads.
func (c *Condition) Needs() Placeholder {
	if c.other != nil {
		return c.subject.placeholder | c.other.placeholder
	}
	return c.subject.placeholder
}

// Stored lists the names of the stored values that the condition reads.
func (c *Condition) Stored() (names []string) {
	for _, r := range []*reference{&c.subject, c.other} {
		if r != nil && r.placeholder == Store {
			names = append(names, r.path[0].key)
		}
	}
	return names
}

// ExpectsNoConnection reports whether the condition is "[CONNECTED] == false",
// in any spelling.
func (c *Condition) ExpectsNoConnection() bool {
	if c.Needs() != Connected {
		return false
	}
	_, without := c.Evaluate(&Facts{})
	_, with := c.Evaluate(&Facts{Connected: true})
	return without && !with
}

// Explain writes the condition with the value that Evaluate saw, as in
// "[STATUS] (503) == 200".
func (c *Condition) Explain(seen string) string {
	return c.text[:c.subjectEnd] + " (" + cmp.Or(seen, "empty") + ")" + c.text[c.subjectEnd:]
}

// Evaluate decides the condition. seen is the value, or says why there is none;
// it may be as long as the body, and hold any bytes.
func (c *Condition) Evaluate(facts *Facts) (seen string, passed bool) {
	if c.Needs()&Body != 0 && isClosed(facts.Done) {
		return outOfTime, false
	}
	v := c.subject.read(facts)
	if v.each == nil {
		return c.decide(v, facts)
	}
	for _, match := range v.each {
		if seen, passed := c.decide(match, facts); !passed {
			return seen, false
		}
	}
	return "all " + strconv.Itoa(len(v.each)) + " matches", true
}

func (c *Condition) decide(v value, facts *Facts) (seen string, passed bool) {
	switch {
	case c.subject.optional && c.operator == notEqual && !v.isThere() && !v.unread:
		return v.text, v.kind == absent || !slices.ContainsFunc(c.literals, literal.isNull)
	case v.kind == absent:
		return v.text, false
	case c.other != nil:
		return c.compareWith(v, c.other.read(facts).single())
	case v.kind == null && !slices.ContainsFunc(c.literals, literal.isNull):
		return v.text, false
	}
	if c.operator.orders() || len(c.literals) == 1 && c.literals[0].demandsNumber() {
		n, ok := v.number(c.literals[0].isDuration)
		if !ok {
			return "not a number: " + v.String(), false
		}
		return v.String(), c.operator.accepts(n.compare(c.literals[0].number))
	}
	matched := c.matches(v, facts.Done) || slices.ContainsFunc(v.parts, func(part string) bool { return c.matches(value{text: part}, facts.Done) })
	if c.pattern != nil && isClosed(facts.Done) {
		return outOfTime, false
	}
	return v.String(), matched == (c.operator == equal)
}

func (c *Condition) matches(v value, done <-chan struct{}) bool {
	if c.pattern != nil {
		return c.pattern.match(v.text, done)
	}
	return slices.ContainsFunc(c.literals, func(l literal) bool { return l.equals(v) })
}

// compareWith decides between two placeholders. Both are the target's words, so
// neither is ever read as a pattern or a list.
func (c *Condition) compareWith(v, other value) (seen string, passed bool) {
	seen = v.String() + " against " + other.String()
	if v.kind == null || !other.isThere() {
		return seen, v.kind != null && c.other.optional && c.operator == notEqual && !other.unread
	}
	a, aOK := v.number(false)
	b, bOK := other.number(false)
	switch {
	case aOK && bOK:
		return seen, c.operator.accepts(a.compare(b))
	case c.operator.orders():
		return "not a number: " + seen, false
	default:
		return seen, c.operator.accepts(cmp.Compare(v.text, other.text))
	}
}

// accepts reports whether the result of a three-way comparison satisfies o.
func (o operator) accepts(order int) bool {
	switch o {
	case equal:
		return order == 0
	case notEqual:
		return order != 0
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	default:
		return order >= 0
	}
}

// mirrored is the operator that means the same with its sides swapped.
func (o operator) mirrored() operator {
	switch o[0] {
	case '<':
		return ">" + o[1:]
	case '>':
		return "<" + o[1:]
	default:
		return o
	}
}
