package gatus

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/check/condition"
)

// comparison is a condition as Gatus cuts it.
type comparison struct{ left, operator, right string }

func cut(text string) (comparison, bool) {
	for _, operator := range []string{"==", "!=", "<=", ">=", ">", "<"} {
		if left, right, found := strings.Cut(text, " "+operator+" "); found {
			return comparison{strings.TrimSpace(left), operator, strings.TrimSpace(right)}, true
		}
	}
	return comparison{}, false
}

func (c comparison) orders() bool { return c.operator != "==" && c.operator != "!=" }

func (e *endpoint) conditions(written []string) (conditions []string) {
	if e.bannerOnly {
		return nil
	}
	if list := e.take("conditions", yaml.SequenceNode); list != nil && slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }) {
		e.pause("one of its conditions is lost")
	}
	for _, text := range written {
		// Gatus spells empty text as nothing after the operator's space.
		if c, ok := cut(text); ok && c.right == "" && !c.orders() {
			conditions = append(conditions, e.keepVerdict(strings.TrimSpace(text)+` ""`))
			e.pointOut(strings.TrimSpace(text), c)
			continue
		}
		for _, part := range e.rewrite(strings.TrimSpace(text)) {
			conditions = append(conditions, e.keepVerdict(part))
			if c, ok := cut(part); ok {
				// Quotes that rewrite added change no meaning.
				if !strings.Contains(text, c.right) {
					c.right = strings.Trim(c.right, `"`)
				}
				e.pointOut(part, c)
			}
		}
	}
	if len(conditions) == 0 {
		e.note("it has no conditions, which Gatus refuses; here it gets the default for its kind")
	} else if passesWhenDead(conditions) {
		e.note("its conditions also passed in Gatus when the target could not be reached; here that is down, unless a condition is [CONNECTED] == false")
	}
	return conditions
}

// keepVerdict spells out what Gatus does with a value that is not there.
func (e *endpoint) keepVerdict(text string) string {
	c, _ := cut(text)
	switch {
	case e.scheme() == "dns" && c.left == "[BODY]" && c.right == `""` && !c.orders():
		return "has([BODY]) == " + strconv.FormatBool(c.operator == "!=")
	case c.operator != "!=" || !bodyPath.MatchString(c.left):
		return text
	case strings.HasPrefix(c.left, "len("):
		return strings.TrimSuffix(c.left, ")") + "?) != " + c.right
	default:
		return c.left + "? != " + c.right
	}
}

var (
	// The next part must start like a condition, since a body may hold && or ||.
	connective = regexp.MustCompile(`\s*(&&|\|\|)\s*((?:len\(|has\()?\[[A-Z_]+\])`)
	bracketed  = regexp.MustCompile(`^\[\w+\]$`)
	dotIndex   = regexp.MustCompile(`^((?:len\(|has\()?\[BODY\][^ ]*)\.\[`)
)

// rewrite gives && and || the meaning that their author had in mind.
func (e *endpoint) rewrite(text string) []string {
	text = dotIndex.ReplaceAllString(text, "$1[")
	// To Gatus, the [OK] of [BODY] == [OK] is text. Here it needs quotes.
	if c, _ := cut(text); !c.orders() && bracketed.MatchString(c.right) {
		if _, err := condition.Parse(text); err != nil {
			return []string{c.left + " " + c.operator + ` "` + c.right + `"`}
		}
	}
	parts := strings.Split(connective.ReplaceAllString(text, "\x00$2"), "\x00")
	hasAnd, hasOr := strings.Contains(text, "&&"), strings.Contains(text, "||")
	if len(parts) == 1 || hasAnd && hasOr {
		return []string{text}
	}
	if hasAnd {
		e.note("%q: Gatus has no && and did not test what this says; here it is %d conditions that must all pass", text, len(parts))
		return parts
	}
	first, _ := cut(parts[0])
	var values []string
	for _, part := range parts {
		c, _ := cut(part)
		if c.operator != "==" || c.left != first.left || strings.ContainsAny(c.right, ",(") {
			return []string{text}
		}
		values = append(values, c.right)
	}
	rewritten := first.left + " == any(" + strings.Join(values, ", ") + ")"
	e.note("%q: Gatus has no || and did not test what this says; here it is %q", text, rewritten)
	return []string{rewritten}
}

var (
	quoted       = regexp.MustCompile(`^(any\(.*)?["'].*["']\)?$`)
	bodyPath     = regexp.MustCompile(`^(len\()?\[BODY\][.\[]`)
	lowerCase    = regexp.MustCompile(`\[(body|Body|ip|Ip|domain_expiration)\]`)
	days         = regexp.MustCompile(`^[\d.]+d`)
	fraction     = regexp.MustCompile(`^-?\d*\.\d+$`)
	prefixed     = regexp.MustCompile(`^0[0-9xXoObB][0-9a-fA-F]*$`)
	million      = regexp.MustCompile(`^-?\d{7,}$`)
	printedArray = regexp.MustCompile(`^\[[^,]* [^,]*\]$`)
)

// pointOut notes each way in which the condition may get another answer here.
func (e *endpoint) pointOut(text string, c comparison) {
	onPath := bodyPath.MatchString(c.left)
	_, durationErr := time.ParseDuration(c.right)
	for _, difference := range []struct {
		applies bool
		what    string
	}{
		{quoted.MatchString(c.right), "the quotes were part of the value in Gatus, and are not here"},
		{onPath && c.orders() && passesWhenMissing(c), "a missing or non-numeric value passed in Gatus, and fails here"},
		{c.orders() && days.MatchString(c.right), "Gatus read days as 0; here they are days"},
		{c.orders() && fraction.MatchString(c.right), "Gatus cut the fraction off both sides; here numbers compare exactly"},
		{c.orders() && onPath && durationErr != nil && !fraction.MatchString(c.right) && strings.HasPrefix(c.left, "[") && c.operator != ">=" && c.operator != "<",
			"Gatus cut the fraction off the value; here numbers compare exactly"},
		{!c.orders() && fraction.MatchString(c.right), "Gatus compared this as text; here 1.0 equals 1"},
		{!c.orders() && prefixed.MatchString(c.right), "Gatus read a leading 0 as octal or hexadecimal; here numbers are decimal"},
		{!c.orders() && onPath && million.MatchString(c.right), "Gatus wrote a JSON number this large with an exponent, so it never matched; here it does"},
		{onPath && printedArray.MatchString(c.right), "Gatus wrote an array as [1 2]; here it is JSON, [1,2]"},
		{strings.HasPrefix(c.right, "pat(") && strings.Contains(c.right, "/"), "Gatus ignored each / in a pattern and in the value; here they must match"},
		{lowerCase.MatchString(text), "Gatus fetched nothing for a placeholder in lower case; here it has its value"},
		{c.left == "len([BODY])", "a JSON array counts its elements here even if a line break follows it, where Gatus counted bytes"},
		{e.scheme() == "dns" && strings.Contains(c.left, "[BODY]"), "Gatus saw only the last DNS answer; here == passes if any answer matches, and != if there is one and none does"},
	} {
		if difference.applies {
			e.note("%q: %s", text, difference.what)
		}
	}
	if strings.HasPrefix(e.scheme(), "http") && c.left == "[RESPONSE_TIME]" {
		e.note("[RESPONSE_TIME] includes DNS, TCP and TLS here, where Gatus reused its connection; keep-alive: true does the same")
	}
	if strings.HasPrefix(e.scheme(), "http") && c.left == "[CERTIFICATE_EXPIRATION]" {
		e.note("[CERTIFICATE_EXPIRATION] is the earliest along any redirects here, where Gatus took the last")
	}
}

// passesWhenMissing follows Gatus, where a missing value differs from any text and orders as 0.
func passesWhenMissing(c comparison) bool {
	if !c.orders() {
		return c.operator == "!="
	}
	limit, err := strconv.ParseFloat(c.right, 64)
	if d, notDuration := time.ParseDuration(c.right); err != nil && notDuration == nil {
		limit = float64(d.Milliseconds())
	}
	switch c.operator {
	case "<":
		return limit > 0
	case "<=":
		return limit >= 0
	case ">":
		return limit < 0
	default:
		return limit <= 0
	}
}

// passesWhenDead follows Gatus, where no answer is status 0 with an empty body.
func passesWhenDead(conditions []string) bool {
	return !slices.ContainsFunc(conditions, func(text string) bool {
		c, _ := cut(text)
		if bodyPath.MatchString(c.left) || strings.HasSuffix(c.left, "_EXPIRATION]") {
			return !passesWhenMissing(c)
		}
		parsed, err := condition.Parse(text)
		if err != nil || parsed.ExpectsNoConnection() {
			return true
		}
		_, passed := parsed.Evaluate(&condition.Facts{Answered: true})
		return !passed
	})
}
