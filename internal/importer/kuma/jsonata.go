package kuma

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
)

// The part of JSONata that a path can say too.
const (
	fieldForm      = "(?:[A-Za-z_]\\w*|`[^`\"'\\\\]+`)"
	constantForm   = `'[^'\\]*'|"[^"\\]*"|-?\d+(?:\.\d+)?|true|false|null`
	comparisonForm = `\s*(` + fieldForm + `(?:\.` + fieldForm + `)*)\s*(!=|<=|>=|=|<|>)\s*(` + constantForm + `)\s*`
)

var (
	plainStep  = regexp.MustCompile(`^(?:\.` + fieldForm + `|\[-?\d+\])`)
	comparison = regexp.MustCompile(`^` + comparisonForm + `(and\b|or\b|\])`)
	backticks  = regexp.MustCompile("\\.`([^`]+)`")
	plainValue = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
)

// query writes a JSON query as a condition, if it can be one.
func (w *watch) query() (condition string, ok bool) {
	expression := strings.TrimSpace(w.raw("json_path"))
	counted, counts := strings.CutPrefix(expression, "$count(")
	if counts {
		expression = strings.TrimSuffix(counted, ")")
	}
	path, filters, endsInFilter, ok := pathOf(strings.TrimSpace(expression))
	if !ok || counts && filters && !endsInFilter {
		return "", false
	}
	subject := config.Literal("[BODY]" + path)
	switch {
	case counts:
		subject = "len(" + subject + ")"
		w.note("$count() becomes len(), which is the same for an array; a missing one fails here, where it counted as 0")
	case filters:
		w.note("where its filter matches several elements, all of them must pass here")
	case path == "":
		subject = "compact([BODY])"
	}
	w.note("a path here names each array's index, as in items[0].state, where JSONata also looks inside an array without one")
	operator, expected := cmp.Or(w.raw("json_path_operator"), "=="), w.raw("expected_value")
	switch {
	case operator == "contains":
		return subject + " == pat(*" + glob(expected) + "*)", true
	case counts || operator != "==" && operator != "!=":
		return subject + " " + operator + " " + config.Literal(strings.TrimSpace(expected)), true
	case plainValue.MatchString(expected) && expected != "null":
		return subject + " " + operator + " " + expected, true
	default: // Kuma compares text, where 1.10 is not 1.1.
		return subject + " " + operator + " " + config.Literal(`"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(expected)+`"`), true
	}
}

func pathOf(expression string) (path string, filters, endsInFilter, ok bool) {
	rest, fromRoot := strings.CutPrefix(expression, "$")
	if !fromRoot && rest != "" {
		rest = "." + rest
	}
	for rest != "" {
		step := plainStep.FindString(rest)
		switch {
		case endsInFilter && step == "[0]": // It picks the first match, and here all must pass.
			rest, endsInFilter = rest[len(step):], false
			continue
		case endsInFilter && rest[0] == '[':
			return "", false, false, false
		case step != "":
			rest, endsInFilter = rest[len(step):], false
		default:
			step, rest = cutPredicate(rest)
			filters, endsInFilter = true, true
		}
		if step == "" {
			return "", false, false, false
		}
		if !endsInFilter {
			step = backticks.ReplaceAllString(step, `["$1"]`)
		}
		path += step
	}
	return path, filters, endsInFilter, true
}

// cutPredicate turns [id='db' and lag<5] into a filter of RFC 9535, and is empty for anything else.
func cutPredicate(text string) (filter, rest string) {
	rest, ok := strings.CutPrefix(text, "[")
	for filter = "[?"; ok; {
		m := comparison.FindStringSubmatch(rest)
		if m == nil {
			break
		}
		field, operator, joint := "@"+backticks.ReplaceAllString("."+m[1], `['$1']`), m[2], m[4]
		switch operator {
		case "=":
			operator = "=="
		case "!=": // In JSONata a missing field differs from nothing.
			filter += field + " && "
		}
		filter += field + operator + m[3] + map[string]string{"and": " && ", "or": " || ", "]": "]"}[joint]
		rest = rest[len(m[0]):]
		if joint == "]" {
			return filter, rest
		}
	}
	return "", ""
}
