package probe

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"

	"github.com/tocsin/tocsin/internal/check/condition"
)

// maxStoredValue leaves room for a SAML assertion or a form's view state.
const maxStoredValue = 64 << 10

var storedValue = regexp.MustCompile(`\[STORE\]\.(` + condition.StoredName + `)`)

// storedIn lists the names of the stored values that a text refers to.
func storedIn(text string) (names []string) {
	for _, match := range storedValue.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func isOneStoredValue(text string) bool { return text != "" && storedValue.FindString(text) == text }

// escaper writes a value for the place that follows the text before.
type escaper func(before, value string) string

// fill puts the stored values into a text. What they hold is not looked at again.
func fill(text string, stored map[string]string, escape escaper) string {
	var out strings.Builder
	end := 0
	for _, at := range storedValue.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[end:at[0]])
		out.WriteString(escape(text[:at[0]], stored[text[at[2]:at[3]]]))
		end = at[1]
	}
	return out.String() + text[end:]
}

func asItIs(_, value string) string { return value }

// inURL also keeps a value of dots from climbing the path.
func inURL(_, value string) string {
	if strings.Trim(value, ".") == "" {
		return strings.ReplaceAll(value, ".", "%2E")
	}
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

func inXML(_, value string) string { return html.EscapeString(value) }

// inJSON writes part of a string between quotes, and one whole value elsewhere.
func inJSON(before, value string) string {
	quoted, _ := json.Marshal(value) // A string always can be.
	inString := false
	for i := 0; i < len(before); i++ {
		switch before[i] {
		case '\\':
			i++
		case '"':
			inString = !inString
		}
	}
	switch {
	case inString:
		return string(quoted[1 : len(quoted)-1])
	case json.Valid([]byte(value)):
		return value
	default:
		return string(quoted)
	}
}

func escaperFor(contentType string) escaper {
	switch kind, _, _ := strings.Cut(strings.ToLower(contentType), ";"); {
	case strings.Contains(kind, "json"):
		return inJSON
	case strings.Contains(kind, "x-www-form-urlencoded"):
		return inURL
	case strings.Contains(kind, "xml"):
		return inXML
	default:
		return asItIs
	}
}

// contentTypeOf is for a step that does not say what its body is. As with curl, a form is the usual one.
func contentTypeOf(body string) string {
	switch body = strings.TrimSpace(storedValue.ReplaceAllString(body, "0")); {
	case strings.HasPrefix(body, "{"), strings.HasPrefix(body, "["):
		return "application/json"
	case strings.HasPrefix(body, "<"):
		return "application/xml"
	case strings.Contains(body, "="):
		return "application/x-www-form-urlencoded"
	default:
		return "text/plain; charset=utf-8"
	}
}
