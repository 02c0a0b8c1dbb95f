package expfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/service"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const maxFaultsShown = 20

// reader goes on after a fault, so that one run reports them all.
type reader struct {
	yamltree.Walker
	path, dir string
	env       []string // NAME=value, for every command
	apps      *apps    // nil without an app
	faults    []error

	database postgres.Config
	broker   rabbitmq.Config
	amqp     bool // the broker is needed, even with nothing to declare
	services []service.Config
	// outside names a key which shows that the actors have effects outside the servers.
	outside string

	secrets     Secrets
	known       map[string]bool // the names of those, and of what the given requests store
	credentials map[string]bool // of these, the ones that sign a request in
	handed      sync.Map        // the name of each value that those have had

	assignments []yamltree.Pair // of every env in the file
}

// wholeFile is how a message names the top level.
const wholeFile = "the experiment"

func newReader() *reader {
	r := &reader{secrets: Secrets{}, known: map[string]bool{}, credentials: map[string]bool{}}
	r.Fail = func(n *yaml.Node, what string, err error) {
		if what != "" && what != wholeFile {
			err = fmt.Errorf("in %s: %w", what, err)
		}
		r.fail(n, "%s", err)
	}
	return r
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	if len(r.faults) < maxFaultsShown {
		r.faults = append(r.faults, &yamltree.Error{File: r.path, Line: n.Line, Cause: fmt.Sprintf(format, args...)})
	}
}

// keys has what to do with the value of each key that a mapping may have.
type keys map[string]func(*yaml.Node)

// fields reads a mapping with fixed keys, and returns the values that it has.
func (r *reader) fields(n *yaml.Node, what string, known keys) map[string]*yaml.Node {
	found := map[string]*yaml.Node{}
	for _, pair := range r.pairs(n, what) {
		read, ok := known[pair.Key.Value]
		if !ok {
			r.Unknown(pair.Key, what, maps.Keys(known))
			continue
		}
		found[pair.Key.Value] = pair.Value
		if read != nil {
			read(pair.Value)
		}
	}
	return found
}

// oneOf returns which of the choices a mapping has, or "" unless it is exactly one.
func (r *reader) oneOf(n *yaml.Node, what string, found map[string]*yaml.Node, choices ...string) string {
	present := slices.DeleteFunc(slices.Clone(choices), func(key string) bool { return found[key] == nil })
	if len(present) == 1 {
		return present[0]
	}
	// After a misspelt key this would only repeat the news.
	if n.Kind == yaml.MappingNode && len(found) == len(yamltree.Pairs(n)) {
		r.fail(n, "%s needs exactly one of: %s", what, strings.Join(choices, ", "))
	}
	return ""
}

// only refuses the keys that do not go with the one that was chosen.
func (r *reader) only(found map[string]*yaml.Node, chosen string, companions ...string) {
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if key != chosen && !slices.Contains(companions, key) {
			r.fail(found[key], "%s does not go with %s", key, chosen)
		}
	}
}

func (r *reader) pairs(n *yaml.Node, what string) []yamltree.Pair {
	r.Expect(n, yaml.MappingNode, what, "keys with values")
	return r.Pairs(n)
}

// items lets one value stand for a list of one.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case n.Kind == yaml.SequenceNode:
		return n.Content
	case yamltree.IsNull(n):
		return nil
	}
	return []*yaml.Node{n}
}

// scalar is the value as it was typed, which may be empty.
func (r *reader) scalar(n *yaml.Node) string {
	if r.Expect(n, yaml.ScalarNode, "", "text") {
		r.Plain(n, "")
	}
	return n.Value
}

func (r *reader) text(n *yaml.Node) string {
	if yamltree.IsNull(n) || n.Kind == yaml.ScalarNode && strings.TrimSpace(n.Value) == "" {
		r.fail(n, "this value is empty")
	}
	return r.scalar(n)
}

func (r *reader) texts(n *yaml.Node) (texts []string) {
	for _, item := range items(n) {
		texts = append(texts, r.text(item))
	}
	return texts
}

func (r *reader) integer(n *yaml.Node, least, most int) int {
	value, err := strconv.Atoi(n.Value)
	if err != nil || value < least || value > most {
		r.fail(n, "expected a whole number from %d to %d", least, most)
	}
	return value
}

func (r *reader) intoBool(to *bool) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var ok bool
		*to, ok = yamltree.Bool(n.Value)
		if !ok {
			r.fail(n, "expected true or false")
		}
	}
}

func (r *reader) intoCount(to *int, most int) func(*yaml.Node) {
	return func(n *yaml.Node) { *to = r.integer(n, 1, most) }
}

func (r *reader) intoDuration(to *time.Duration) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var err error
		*to, err = time.ParseDuration(n.Value)
		if err != nil || *to <= 0 {
			r.fail(n, "expected a duration such as 500ms, 30s or 2m")
		}
	}
}
