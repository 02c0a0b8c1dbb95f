package condition

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"unicode/utf8"
)

// maxLength bounds the text of a condition, in bytes.
const maxLength = 4096

// Parse reads one condition. Its error says what to write instead, and leaves
// quoting the condition to the caller.
func Parse(text string) (*Condition, error) {
	text = strings.TrimSpace(text)
	if err := checkText(text); err != nil {
		return nil, err
	}
	left, op, right, err := split(text)
	if err != nil {
		return nil, err
	}
	subject, err := parseReference(left)
	if err != nil {
		return nil, err
	}
	other, err := parseReference(right)
	if err != nil {
		return nil, err
	}
	c := &Condition{text: text, operator: op, subjectEnd: len(left)}
	switch {
	case subject == nil && other == nil:
		return nil, fmt.Errorf("neither side is a placeholder, so the answer would never change: use one of %s", everyPlaceholder)
	case subject == nil:
		c.subject, c.operator, c.subjectEnd = *other, op.mirrored(), len(text)
		err = c.expect(left)
	case other == nil:
		c.subject = *subject
		err = c.expect(right)
	default:
		c.subject, c.other = *subject, other
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func checkText(text string) error {
	switch {
	case len(text) > maxLength:
		return fmt.Errorf("a condition may be at most %d bytes long", maxLength)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errors.New("a condition must be UTF-8 text with no NUL")
	default:
		return nil
	}
}

// secondComparison finds the "or [STATUS] == 201" that would otherwise be part of a literal.
var secondComparison = regexp.MustCompile(`(?i)^(and|or)\s+(len\(|has\()?\[[a-z_]+\]`)

// split cuts text at its first operator outside of quotes and brackets.
func split(text string) (left string, op operator, right string, err error) {
	depth := 0
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		if _, after, ok := cutQuoted(rest); ok && (i == 0 || strings.ContainsRune(" =<>[(,", rune(text[i-1]))) {
			i += len(rest) - len(after) - 1
			continue
		}
		switch {
		case rest[0] == '\\':
			i++
		case rest[0] == '(' || rest[0] == '[':
			depth++
		case rest[0] == ')' || rest[0] == ']':
			depth = max(0, depth-1)
		case depth > 0:
		case strings.HasPrefix(rest, "&&"), strings.HasPrefix(rest, "||"), rest[0] == ' ' && secondComparison.MatchString(rest[1:]):
			return "", "", "", errors.New("&& and || are not supported: list each condition by itself, since all must pass, or use any(a, b) for alternatives")
		case op == "":
			op = leadingOperator(rest)
			left, right = strings.TrimSpace(text[:i]), strings.TrimSpace(rest[len(op):])
		}
	}
	switch {
	case op == "" && depth > 0:
		err = errors.New("a bracket is not closed")
	case op == "" || strings.HasPrefix(right, "=") || strings.HasSuffix(left, "="):
		err = errors.New("a condition compares two sides with one of == != < <= > >=, as in [STATUS] == 200")
	case left == "" || right == "":
		err = fmt.Errorf(`%s needs a value on each side; write "" for empty text`, op)
	}
	return left, op, right, err
}

func leadingOperator(text string) operator {
	for _, op := range []operator{equal, notEqual, "<=", ">=", "<", ">"} {
		if strings.HasPrefix(text, string(op)) {
			return op
		}
	}
	return ""
}

// expect reads the side that holds no placeholder.
func (c *Condition) expect(text string) (err error) {
	pattern, isPattern := call("pat", text)
	list, isList := call("any", text)
	source, isRegex := call("regex", text)
	switch {
	case strings.Contains(text, "[STORE]."):
		return errors.New("a stored value is a whole side of a condition, as in [BODY].id == [STORE].id")
	case (isPattern || isList || isRegex) && c.operator.orders():
		return errors.New("pat(), regex() and any() work with == and != only")
	case isRegex:
		c.pattern, err = parseRegex(source)
		return err
	case isPattern:
		c.pattern, err = parseGlob(pattern)
		return err
	case isList:
		for _, item := range splitList(list) {
			if err := c.addLiteral(item); err != nil {
				return err
			}
		}
		return nil
	case unclosedCall.MatchString(text):
		return errors.New("pat(), regex(), any(), len(), has() and compact() are written in lower case, and end their side with )")
	default:
		return c.addLiteral(text)
	}
}

var unclosedCall = regexp.MustCompile(`(?i)^(pat|regex|any|len|has|compact) ?\(`)

func (c *Condition) addLiteral(text string) error {
	l := literal{text: text}
	if inside, after, ok := cutQuoted(text); ok && after == "" {
		l.text, l.quoted = inside, true
	} else if text == "" || placeholderForm.MatchString(text) || unclosedCall.MatchString(text) {
		return errors.New(`any() takes plain values between commas; write "" for empty text`)
	}
	l.number, l.isNumber = parseDecimal(l.text)
	if !l.isNumber && (c.subject.placeholder&timed != 0 || c.operator.orders() && !c.subject.isNumber()) {
		l.number, l.isDuration = parseMilliseconds(l.text)
		l.isNumber = l.isDuration
	}
	switch {
	case c.operator.orders() && (c.subject.isBoolean() || c.subject.placeholder&(IP|DNSRcode) != 0):
		return fmt.Errorf("%s compares numbers, and this value is never one: use == or !=", c.operator)
	case !l.isNumber && c.subject.placeholder&timed != 0:
		return fmt.Errorf("%q is neither a number of milliseconds nor a duration such as 500ms or 14d", l.text)
	case !l.isNumber && (c.operator.orders() || c.subject.isNumber()):
		return fmt.Errorf("%q is not a number", l.text)
	case c.subject.isBoolean():
		l.text = strings.ToLower(l.text)
		if l.text != "true" && l.text != "false" {
			return fmt.Errorf("%q can never match: the value is true or false", text)
		}
	case c.subject.placeholder == DNSRcode:
		l.text = strings.ToUpper(l.text)
		if l.isNumber {
			return errors.New("[DNS_RCODE] is a name, such as NOERROR or NXDOMAIN")
		}
	case c.subject.placeholder == IP:
		address, err := netip.ParseAddr(l.text)
		if err != nil {
			return fmt.Errorf("%q is not an IP address; for a range, use a pattern such as pat(192.0.2.*)", l.text)
		}
		l.text = address.Unmap().String()
	}
	c.literals = append(c.literals, l)
	return nil
}

var unknownCall = regexp.MustCompile(`^(\w+) ?\(.*\)$`)

// Doubt says why the condition may not mean what its writer thinks, if there is a reason.
func (c *Condition) Doubt() string {
	for _, l := range c.literals {
		if m := unknownCall.FindStringSubmatch(l.text); m != nil && !l.quoted {
			return fmt.Sprintf("%s() is no function, so it is compared as text: use pat(), regex() or any(), or put it in quotes", m[1])
		}
	}
	return ""
}
