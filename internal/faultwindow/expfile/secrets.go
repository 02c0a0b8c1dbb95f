package expfile

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/faultwindow/history"
)

// shortestHidden keeps a password such as "a" from blotting out a report.
const shortestHidden = 4

// Secrets are the values of the variables that requests may use, by name.
type Secrets map[string]string

// readSecrets looks in the file's env, and then in the environment.
func (r *reader) readSecrets(n *yaml.Node) {
	for _, item := range items(n) {
		name := r.text(item)
		value, ok := r.secrets[name]
		if !ok {
			value, ok = lookUp(name, append(os.Environ(), r.env...))
			value = expand(value, os.Environ())
		}
		if !variableName.MatchString(name) {
			r.fail(item, "%.60q cannot be the name of a variable", name)
		} else if !ok {
			r.fail(item, "the variable %s is not set", name)
		}
		r.secrets[name], r.known[name] = value, true
	}
}

// withSecrets turns each ${NAME} of a secret into a stored value, which is escaped for where it lands.
func (r *reader) withSecrets(text string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if name := strings.Trim(reference, "${}"); r.secrets[name] != "" {
			return "[STORE].{" + name + "}"
		}
		return reference
	})
}

// Hider returns a function that puts the names of the secrets in place of their values.
func (s Secrets) Hider() func(string) string {
	names := map[string]string{}
	for name, value := range s {
		forms := []string{value}
		if basic, err := base64.StdEncoding.DecodeString(value); err == nil {
			_, password, _ := strings.Cut(string(basic), ":")
			forms = append(forms, password)
		}
		for _, form := range forms {
			if len(form) >= shortestHidden {
				names[form] = "${" + name + "}"
			}
		}
	}
	forms := slices.SortedFunc(maps.Keys(names), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	patterns := make([]*regexp.Regexp, len(forms))
	for i, form := range forms {
		patterns[i] = anyEscaping(form)
	}
	return func(text string) string {
		for i, pattern := range patterns {
			text = pattern.ReplaceAllLiteralString(strings.ReplaceAll(text, forms[i], names[forms[i]]), names[forms[i]])
		}
		return text
	}
}

// anyEscaping matches a value as SQL, JSON, a URL or HTML may write it. Of a long one it matches the start.
func anyEscaping(value string) *regexp.Regexp {
	const longest = 4096
	var pattern strings.Builder
	for _, c := range value[:min(len(value), longest)] {
		if c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)) {
			pattern.WriteRune(c)
			continue
		}
		fmt.Fprintf(&pattern, `(?:(?:%%[[:xdigit:]]{2}){%d}|(?:\\u[[:xdigit:]]{4}){%d}|&#?\w+;|''|\\*%s|\+)`, utf8.RuneLen(c), utf16.RuneLen(c), regexp.QuoteMeta(string(c)))
	}
	return regexp.MustCompile(pattern.String())
}

// SecretName matches the headers and fields that hold credentials.
var SecretName = regexp.MustCompile(`(?i)pass(word|wd|phrase|$)|secret|token|api.?key|access.?key|private.?key|credential|session|signature|^(x-)?auth(orization)?$|^(pwd|pin|otp|jwt|key)$`)

// noteCredentials remembers which stored values a header uses to sign in.
func (r *reader) noteCredentials(header, value string) {
	if header == "Cookie" || SecretName.MatchString(header) {
		for _, use := range stored.FindAllStringSubmatch(value, -1) {
			r.credentials[strings.Trim(use[1], "{}")] = true
		}
	}
}

// Hide takes the secrets out of a result, and the credentials that the given requests were handed.
func (f *File) Hide(r *history.Result) {
	all := maps.Clone(f.reader.secrets)
	for value, name := range f.reader.handed.Range {
		key := fmt.Sprint(name)
		for all[key] != "" && all[key] != value { // Each lane has its own.
			key += "'"
		}
		all[key] = fmt.Sprint(value)
	}
	if len(all) == 0 {
		return
	}
	hider := all.Hider()
	hide := func(texts ...*string) {
		for _, text := range texts {
			*text = hider(*text)
		}
	}
	hideAll := func(lists ...[]string) {
		for _, list := range lists {
			for i := range list {
				hide(&list[i])
			}
		}
	}
	hide(&r.Reason, &r.Pattern)
	hideAll(r.Notes)
	for i := range r.Actors {
		a := &r.Actors[i]
		hide(&a.Error, &a.Output, &a.Log, &a.StoppedAt)
	}
	for i := range r.History {
		step := &r.History[i]
		hide(&step.SQL, &step.Error, &step.Message.Body, &step.Call.Target, &step.Call.Body, &step.Call.Reply)
		hideAll(append(slices.Clip(step.Rows), step.Args)...)
	}
}
