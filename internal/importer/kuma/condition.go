package kuma

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
)

func (w *watch) expectations(kind string) (conditions []string, reason string) {
	conditions, reason = w.statuses()
	if reason != "" {
		return nil, reason
	}
	switch kind {
	case "keyword":
		operator := map[bool]string{false: "==", true: "!="}[w.is("invert_keyword")]
		// Kuma looks in JSON that it has parsed and written again, which leaves plain words as they were.
		body := "compact([BODY])"
		if plainWords.MatchString(w.raw("keyword")) {
			body = "[BODY]"
		}
		conditions = append(conditions, body+" "+operator+" pat(*"+glob(w.raw("keyword"))+"*)")
	case "json-query":
		if query, ok := w.query(); ok {
			conditions = append(conditions, query)
		} else {
			w.pause("its query %q is JSONata beyond a path with filters, and is dropped: write it as a condition", w.raw("json_path"))
		}
	}
	return conditions, ""
}

// statuses turns ranges such as 200-299 and 401 into conditions.
func (w *watch) statuses() (conditions []string, reason string) {
	ranges := []string{"200-299"}
	if w.decode("accepted_statuscodes_json", &ranges) != nil {
		return nil, "its accepted status codes are not a list of text"
	}
	var accepted [1000]bool
	for _, text := range ranges {
		from, to, _ := strings.Cut(text, "-")
		first, err := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(cmp.Or(to, from)))
		for code := max(first, 100); err == nil && lastErr == nil && code <= min(last, 999); code++ {
			accepted[code] = true
		}
	}
	var codes []string
	var lowest, highest int
	for code, ok := range accepted {
		if ok {
			codes, lowest, highest = append(codes, strconv.Itoa(code)), cmp.Or(lowest, code), code
		}
	}
	switch {
	case len(codes) == 0:
		return nil, "it accepts no status code"
	case len(codes) == 1:
		return []string{"[STATUS] == " + codes[0]}, ""
	case len(codes) <= 10:
		return []string{"[STATUS] == any(" + strings.Join(codes, ", ") + ")"}, ""
	}
	conditions = []string{fmt.Sprintf("[STATUS] >= %d", lowest), fmt.Sprintf("[STATUS] <= %d", highest)}
	return append(conditions, gaps(accepted[:highest], lowest)...), ""
}

// gaps excludes the codes from the lowest on that are not accepted, whole
// hundreds and tens by a pattern.
func gaps(accepted []bool, code int) (conditions []string) {
	var single []string
	refused := func(size int) bool {
		for _, ok := range accepted[code:min(code+size, len(accepted))] {
			if ok {
				return false
			}
		}
		return code%size == 0 && code+size <= len(accepted)
	}
	for code < len(accepted) {
		switch {
		case refused(100):
			conditions, code = append(conditions, fmt.Sprintf("[STATUS] != pat(%d??)", code/100)), code+100
		case refused(10):
			conditions, code = append(conditions, fmt.Sprintf("[STATUS] != pat(%d?)", code/10)), code+10
		case refused(1):
			single, code = append(single, strconv.Itoa(code)), code+1
		default:
			code++
		}
	}
	if single != nil {
		conditions = append(conditions, "[STATUS] != any("+strings.Join(single, ", ")+")")
	}
	return conditions
}

var (
	globSpecial = regexp.MustCompile(`[*?\[\]\\()"']`)
	plainWords  = regexp.MustCompile(`^[A-Za-z_ -]+$`)
)

func glob(text string) string { return config.Literal(globSpecial.ReplaceAllString(text, `\$0`)) }

// expression is one of the conditions that version 2 has for DNS and databases.
type expression struct{ Type, Operator, Value, AndOr string }

func (w *watch) unusedConditions() {
	var expressions []expression
	if w.decode("conditions", &expressions) != nil || len(expressions) > 0 {
		w.pause("its conditions are not carried over: write them with [BODY]")
	}
}

func (w *watch) recordConditions() []string {
	var expressions []expression
	if w.decode("conditions", &expressions) != nil || len(expressions) == 0 {
		w.unusedConditions()
		return nil
	}
	conditions := []string{"[DNS_RCODE] == NOERROR", "has([BODY]) == true"}
	for i, e := range expressions {
		operator, negated := strings.CutPrefix(e.Operator, "not_")
		form := map[string]string{"equals": "%[1]s", "contains": "%[2]s%[1]s%[2]s", "starts_with": "%[1]s%[2]s", "ends_with": "%[2]s%[1]s"}[operator]
		if form == "" || e.Type != "expression" || (i > 0 && e.AndOr == "or") {
			w.unusedConditions()
			return nil
		}
		sign := map[bool]string{false: "==", true: "!="}[negated]
		conditions = append(conditions, "[BODY] "+sign+" "+recordPattern(w.raw("dns_resolve_type"), form, e.Value))
		if negated || i > 0 {
			w.note("Kuma wanted one DNS record that meets every condition; here each == needs some record to match, and each != needs none to")
		}
	}
	return conditions
}

// recordPattern matches the part of a record that Kuma compares. A form has the place of
// the value, and then that of any other text.
func recordPattern(kind, form, value string) string {
	field := map[string]struct{ record, anything string }{
		"CAA": {`^\d+ issue \x22%s\x22$`, `.*`}, "SOA": {`^%s\.\s`, `\S*`}, "SRV": {`^%s\.:\d+$`, `.*`},
	}[kind]
	if field.record != "" {
		return "regex(" + config.Literal(fmt.Sprintf(field.record, fmt.Sprintf(form, regexp.QuoteMeta(value), field.anything))) + ")"
	}
	pattern := fmt.Sprintf(form, glob(value), "*")
	// Kuma sees a host's name without the dot that ends it in DNS.
	if slices.Contains([]string{"CNAME", "MX", "NS", "PTR"}, kind) && !strings.HasSuffix(form, "%[2]s") {
		pattern += "."
	}
	return "pat(" + pattern + ")"
}
