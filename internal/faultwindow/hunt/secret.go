package hunt

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
)

var formPart = regexp.MustCompile(`name="([^"]+)"\r\n\r\n([^\r\n]+)`)

// A credential is a secret value, and the header or field that had it.
type credential struct{ name, value string }

func credentialsIn(r expfile.Request) (all []credential) {
	add := func(name, value string) {
		if expfile.SecretName.MatchString(name) && value != "" {
			all = append(all, credential{name, value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		for _, value := range r.Header[name] {
			if scheme, rest, ok := strings.Cut(value, " "); ok && strings.HasSuffix(name, "Authorization") {
				all = append(all, credential{map[bool]string{true: "basic_auth", false: "token"}[strings.EqualFold(scheme, "basic")], rest})
			} else {
				add(name, value)
			}
		}
	}
	for _, cookie := range (&http.Request{Header: r.Header}).Cookies() {
		if expfile.SecretName.MatchString(cookie.Name) || couldBeGenerated(cookie.Value) {
			all = append(all, credential{cookie.Name, cookie.Value})
		}
	}
	_, query, _ := strings.Cut(r.Path, "?")
	var walk func(name string, value any)
	walk = func(name string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(key, value[key])
			}
		case []any:
			for _, item := range value {
				walk(name, item)
			}
		case string:
			add(name, value)
		}
	}
	if document, ok := parseJSON(r.Body); ok {
		walk("", document)
	} else if strings.Contains(r.Header.Get("Content-Type"), "urlencoded") {
		query += "&" + r.Body
	}
	for _, part := range formPart.FindAllStringSubmatch(r.Body, -1) {
		add(part[1], part[2])
	}
	fields, _ := url.ParseQuery(query) // It returns those that are sound.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		for _, value := range fields[name] {
			add(name, value)
		}
	}
	return all
}

// secrets has every credential of the recording.
func (h *hunter) secrets() expfile.Secrets {
	s := h.newScript()
	for _, x := range h.recorded {
		for _, c := range credentialsIn(x.Request) {
			s.variableFor(c)
		}
	}
	return s.secrets
}
