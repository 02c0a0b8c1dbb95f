package importer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// Entry is a service, a channel, a window or the settings, on its way into a
// config. It is not one of monitor's types because any of its values, a number
// too, may be a ${VAR} reference. Text in it is as the config spells it: see
// config.Literal. The zero value is empty and ready to use.
//
// A key is "name" or "block.name", and keys are written in the order they were set.
type Entry struct {
	root yaml.Node
}

// Set sets a key, unless the value is its type's zero. The value is a string, a
// []string, a bool, an int or a monitor.Duration.
func (e *Entry) Set(key string, value any) {
	switch v := value.(type) {
	case string:
		if v != "" {
			e.put(key, text(v))
		}
	case []string:
		if len(v) > 0 {
			e.put(key, list(v, key != "conditions" && key != "warn"))
		}
	case bool, int, monitor.Duration:
		if v != false && v != 0 && v != monitor.Duration(0) {
			e.Force(key, v)
		}
	default:
		panic(fmt.Sprintf("importer: no YAML form for %T", value))
	}
}

// Force sets a key to a number or a truth value, even one that is zero.
func (e *Entry) Force(key string, value any) {
	e.put(key, &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)})
}

// SetNumber sets a key to text that holds a number, a truth value or a reference to one.
func (e *Entry) SetNumber(key, value string) {
	if n, err := strconv.Atoi(value); err == nil {
		e.Force(key, n)
	} else if truth, ok := yamltree.Bool(value); ok {
		e.Set(key, truth)
	} else {
		e.Set(key, value)
	}
}

// SetHeader sets a header, even an empty one, in place of any of that name.
func (e *Entry) SetHeader(name, value string) {
	for _, pair := range yamltree.Pairs(yamltree.Find(e.node(), "headers").Value) {
		if strings.EqualFold(pair.Key.Value, name) {
			e.Remove("headers." + pair.Key.Value)
		}
	}
	e.put("headers."+name, text(value))
}

// Header returns a header's value, whatever the case of its name.
func (e *Entry) Header(name string) string {
	for _, pair := range yamltree.Pairs(yamltree.Find(e.node(), "headers").Value) {
		if strings.EqualFold(pair.Key.Value, name) {
			return pair.Value.Value
		}
	}
	return ""
}

// Append adds an item to the list under a key.
func (e *Entry) Append(key string, item *Entry) {
	if yamltree.Find(e.node(), key).Value == nil {
		e.put(key, sequence())
	}
	list := yamltree.Find(e.node(), key).Value
	list.Content = append(list.Content, item.node())
}

// CopyTo sets in other those of the top-level keys that are set here.
func (e *Entry) CopyTo(other *Entry, keys ...string) {
	for _, key := range keys {
		if value := yamltree.Find(e.node(), key).Value; value != nil {
			other.put(key, new(*value))
		}
	}
}

// Get returns the text under a key.
func (e *Entry) Get(key string) string {
	if parent, name := e.parent(key); parent != nil {
		if value := yamltree.Find(parent, name).Value; value != nil {
			return value.Value
		}
	}
	return ""
}

// Remove takes away a key, or with "key[2]" one item of its list, and then
// whatever that leaves empty. It reports whether there was one.
func (e *Entry) Remove(key string) bool {
	key, index, isItem := strings.Cut(key, "[")
	parent, name := e.parent(key)
	pair := yamltree.Find(parent, name)
	if pair.Key == nil {
		return false
	}
	if i, err := strconv.Atoi(strings.TrimSuffix(index, "]")); isItem && err == nil && len(pair.Value.Content) > max(i, 1) {
		pair.Value.Content = slices.Delete(pair.Value.Content, i, i+1)
		return true
	}
	at := slices.Index(parent.Content, pair.Key)
	parent.Content = slices.Delete(parent.Content, at, at+2)
	if block, _, nested := strings.Cut(key, "."); nested && len(parent.Content) == 0 {
		e.Remove(block)
	}
	return true
}

func (e *Entry) node() *yaml.Node {
	e.root.Kind = yaml.MappingNode
	return &e.root
}

func (e *Entry) parent(key string) (parent *yaml.Node, name string) {
	if block, name, nested := strings.Cut(key, "."); nested {
		return yamltree.Find(e.node(), block).Value, name
	}
	return e.node(), key
}

func (e *Entry) put(key string, value *yaml.Node) {
	parent, name := e.parent(key)
	if parent == nil {
		parent = &yaml.Node{Kind: yaml.MappingNode}
		e.put(strings.TrimSuffix(key, "."+name), parent)
	}
	if old := yamltree.Find(parent, name).Value; old != nil {
		*old = *value
	} else {
		parent.Content = append(parent.Content, text(name), value)
	}
}

func text(value string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(value, "\uFFFD")}
	// A block is kept for lines that it shows faithfully.
	block := strings.Contains(value, "\n") && value[0] > ' ' && !strings.HasSuffix(value, "\n\n") &&
		!strings.ContainsFunc(value, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) })
	if block {
		n.Style = yaml.LiteralStyle
	} else if strings.Contains(value, "${") || strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsPrint(r) }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func list(values []string, short bool) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	if short && len(values) <= 5 {
		n.Style = yaml.FlowStyle
	}
	for _, value := range values {
		n.Content = append(n.Content, text(value))
	}
	return n
}
