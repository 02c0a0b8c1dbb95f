package yamltree

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Walker reads nodes strictly. It goes on after a fault, so that one run reports them all.
// The YAML library's own decoder stops at the first, and quotes values, which may be secret.
type Walker struct {
	// Fail gets each fault, with the path of the key that it is under, which may be empty.
	Fail func(n *yaml.Node, key string, err error)
}

// Plain reports a value that YAML took for a tag or an anchor.
func (w Walker) Plain(n *yaml.Node, key string) bool {
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.ShortTag(), "!!") || n.Tag == "!":
		w.Fail(n, key, errors.New("put a value that starts with ! in quotes"))
	case IsNull(n) && n.Anchor != "":
		w.Fail(n, key, errors.New("put a value that starts with & in quotes"))
	default:
		return true
	}
	return false
}

// Expect reports a node of another kind. wanted says what to write.
func (w Walker) Expect(n *yaml.Node, kind yaml.Kind, key, wanted string) bool {
	if n.Kind == kind {
		return true
	}
	found := "a single value"
	switch n.Kind {
	case yaml.SequenceNode:
		found = "a list"
	case yaml.MappingNode:
		found = "keys with values"
	}
	if strings.ContainsRune(n.Value, '\u00a0') {
		found += "; " + noBreakHint
	} else if kind == yaml.ScalarNode {
		found += `; put text that starts with [ or {, or has ": " in it, in quotes`
	}
	w.Fail(n, key, fmt.Errorf("expected %s, but found %s", wanted, found))
	return false
}

// Pairs is the function Pairs without the repeated keys, which it reports.
func (w Walker) Pairs(n *yaml.Node) []Pair {
	lines := map[string]int{}
	return slices.DeleteFunc(Pairs(n), func(pair Pair) bool {
		first, repeated := lines[pair.Key.Value]
		if repeated {
			w.Fail(pair.Key, "", fmt.Errorf("the key %.60q is already set on line %d", pair.Key.Value, first))
		} else {
			lines[pair.Key.Value] = pair.Key.Line
		}
		return repeated
	})
}

// Unknown reports a key that is not among the known ones, with the likely mistake.
func (w Walker) Unknown(key *yaml.Node, parent string, known iter.Seq[string]) {
	name := key.Value
	best, likely := nearest(name, slices.Collect(known))
	hint := fmt.Sprintf("the nearest known key is %q", best)
	if likely {
		hint = fmt.Sprintf("did you mean %q?", best)
	}
	// With no space after the colon, the value, which may be secret, is part of the key.
	if before, _, joined := strings.Cut(name, ":"); joined {
		name, hint = before+":…", "put a space after the colon"
	}
	if strings.ContainsRune(key.Value, '\u00a0') {
		w.Fail(key, parent, errors.New(noBreakHint))
		return
	}
	w.Fail(key, parent, fmt.Errorf("unknown key %.60q; %s", name, hint))
}
