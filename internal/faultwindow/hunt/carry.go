package hunt

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A generated value is one that the app made up, and will make up differently next time: a token, a
// cookie, a random id. A saved file stores it from the response, and does not repeat it.
type generated struct {
	value  string
	name   string // a word for it
	source string // where to find it, as an experiment file says so
	by     *exchange
}

// maxGenerated bounds what is taken from one response.
const maxGenerated = 1000

var (
	plainKey = regexp.MustCompile(`^[\w-]+$`)
	// formField finds a hidden field or a meta tag, with enough before its value to find it again.
	formField = regexp.MustCompile(`(?i)(name="([\w-]+)"[^<>]{0,80}?(?:value|content)=")([^"<>&]+)"`)
	dull      = []string{"Date", "Expires", "Last-Modified", "Server", "Set-Cookie", "Vary", "Cache-Control", "Location", "Connection", "Allow"}
)

// couldBeGenerated leaves out small numbers, which a sequence gives again, and short words.
func couldBeGenerated(value string) bool {
	return len(value) >= 16 || len(value) >= 6 && strings.ContainsAny(value, "0123456789")
}

// generatedBy lists the values in a response that a later request might carry.
func generatedBy(x *exchange) (all []generated) {
	add := func(value, name, source string) {
		if couldBeGenerated(value) && len(all) < maxGenerated {
			all = append(all, generated{value, name, source, x})
		}
	}
	for _, cookie := range (&http.Response{Header: x.reply.header}).Cookies() {
		add(cookie.Value, cookie.Name, "[COOKIE]."+cookie.Name)
	}
	var walk func(value any, name, source string)
	walk = func(value any, name, source string) {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if plainKey.MatchString(key) {
					walk(value[key], key, source+"."+key)
				}
			}
		case []any:
			for i, item := range value {
				walk(item, name, fmt.Sprintf("%s[%d]", source, i))
			}
		case string, json.Number:
			add(fmt.Sprint(value), name, source)
		}
	}
	if document, ok := parseJSON(x.reply.body); ok {
		walk(document, "body", "[BODY]")
	} else if text := strings.TrimSpace(x.reply.body); !strings.ContainsAny(text, " \n<") {
		add(text, "answer", "[BODY]")
	}
	for _, field := range formField.FindAllStringSubmatch(x.reply.body, maxGenerated) {
		add(field[3], field[2], "regex("+regexp.QuoteMeta(field[1])+`([^"]+))`)
	}
	for _, name := range slices.Sorted(maps.Keys(x.reply.header)) {
		if plainKey.MatchString(name) && !slices.Contains(dull, name) && !strings.HasPrefix(name, "Content-") {
			add(x.reply.header.Get(name), name, "[HEADER]."+name)
		}
	}
	if location := x.reply.header.Get("Location"); location != "" {
		for i, part := range strings.Split(location, "/") {
			add(part, "location", fmt.Sprintf("[HEADER].Location[%d]", i))
		}
	}
	return all
}

func parseJSON(text string) (document any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid([]byte(text)) && decoder.Decode(&document) == nil
	return document, ok
}

// generatedValues lists what the app said before any client did, the longest first.
func generatedValues(recorded []*exchange) (all []generated) {
	var sent strings.Builder
	seen := map[string]bool{}
	for _, x := range recorded {
		sent.WriteString(textOf(x.Request))
		if !succeeded(x.reply.status) {
			continue
		}
		for _, g := range generatedBy(x) {
			if !seen[g.value] && !strings.Contains(sent.String(), g.value) {
				all = append(all, g)
			}
			seen[g.value] = true
		}
	}
	slices.SortStableFunc(all, func(a, b generated) int { return len(b.value) - len(a.value) })
	return all
}
