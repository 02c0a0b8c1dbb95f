package hunt

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A script is the requests of a saved file. None of them has a secret or a generated value in it.
type script struct {
	given, actors []expfile.Request
	secrets       expfile.Secrets

	environment []string          // NAME=value
	names       map[string]string // of the variables, by value
	taken       map[string]bool
}

func (h *hunter) newScript() *script {
	return &script{secrets: expfile.Secrets{}, environment: slices.Concat(h.app.Env, os.Environ()), names: map[string]string{}, taken: map[string]bool{}}
}

// scriptFor goes back through the recording for the requests that a line-up depends on. Unless whole
// is set, those are the ones that gave it a value, or wrote a table that it used, and so on.
func (h *hunter) scriptFor(l lineUp, whole bool) *script {
	s, values := h.newScript(), generatedValues(h.recorded[:l.at.index])
	stores, names, used := map[*exchange]map[string]string{}, map[string]string{}, gate.Footprint{}
	rewrite := func(r expfile.Request, index int) expfile.Request {
		text := textOf(r)
		for _, g := range values {
			if g.by.index >= index || !strings.Contains(text, g.value) {
				continue
			}
			if stores[g.by] == nil {
				stores[g.by] = map[string]string{}
			}
			if names[g.value] == "" {
				names[g.value] = s.freeName(strings.ToLower(g.name))
			}
			stores[g.by][names[g.value]] = g.source
			r = replace(r, g.value, "[STORE].{"+names[g.value]+"}")
		}
		for _, c := range credentialsIn(r) {
			if !strings.Contains(c.value, "[STORE].") {
				r = replace(r, c.value, "${"+s.variableFor(c)+"}")
			}
		}
		return r
	}
	for _, e := range l.entrants {
		used.Add(h.outcomes[attempt{l.at, e}].touched)
		s.actors = append(s.actors, rewrite(e.request(), l.at.index))
	}
	for _, x := range slices.Backward(h.recorded[:l.at.index]) {
		matters := x.wrote && slices.ContainsFunc(x.touched.Changed(), func(table string) bool { _, ok := used[table]; return ok })
		if succeeded(x.reply.status) && (matters || stores[x] != nil || whole && (x.wrote || x.Method != http.MethodGet)) {
			used.Add(x.touched)
			r := rewrite(x.Request, x.index)
			r.Store = stores[x]
			s.given = append(s.given, r)
		}
	}
	slices.Reverse(s.given)
	return s
}

var notInName = regexp.MustCompile(`^[\W\d_]+|\W`)

func (s *script) freeName(word string) string {
	word = cmp.Or(strings.Trim(notInName.ReplaceAllString(word, "_"), "_"), "V")
	name := word
	for n := 2; s.taken[name]; n++ {
		name = fmt.Sprint(word, "_", n)
	}
	s.taken[name] = true
	return name
}

// variableFor prefers a variable that has the value already, as the client probably took it from there.
func (s *script) variableFor(c credential) string {
	if s.names[c.value] != "" {
		return s.names[c.value]
	}
	name := ""
	for _, variable := range s.environment {
		own, value, _ := strings.Cut(variable, "=")
		if s.taken[own] = true; value == c.value && name == "" && !notInName.MatchString(own) {
			name = own
		}
	}
	if name == "" {
		name = s.freeName(strings.ToUpper(c.name))
	}
	s.names[c.value], s.secrets[name] = name, c.value
	return name
}

func (s *script) variables() []string { return slices.Sorted(maps.Keys(s.secrets)) }
