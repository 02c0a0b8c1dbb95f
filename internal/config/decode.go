package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// decoder fills Go values from nodes. The YAML library's own would stop at a
// variable in place of a number, and quotes values in its errors.
//
// It writes over what the value already holds, which is how defaults merge, and
// copies a pointer's or a map's content before it changes that.
type decoder struct {
	lookup func(string) (string, bool)
	file   string
	faults Faults
	// failed has the nodes that were reported, so that later checks do not
	// complain of the same mistake again.
	failed map[*yaml.Node]bool
	keys   map[reflect.Type]map[string]int
}

func (d *decoder) fail(n *yaml.Node, key string, err error) {
	d.failed[n] = true
	d.faults = append(d.faults, Fault{File: d.file, Line: n.Line, Problem: Problem{key, err.Error()}})
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value, key string) {
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.ShortTag(), "!!"):
		d.fail(n, key, errors.New("put a value that starts with ! in quotes"))
	case yamltree.IsNull(n) && n.Anchor != "":
		d.fail(n, key, errors.New("put a value that starts with & in quotes"))
	case yamltree.IsNull(n):
		v.SetZero()
	case v.Kind() == reflect.Pointer:
		fresh := reflect.New(v.Type().Elem())
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		d.decode(n, fresh.Elem(), key)
		v.Set(fresh)
	case scalarName(v.Type()) != "":
		if d.expect(n, yaml.ScalarNode, key, scalarName(v.Type())) {
			d.scalar(n, v, key)
		}
	case v.Kind() == reflect.Slice:
		d.list(n, v, key)
	case !d.expect(n, yaml.MappingNode, key, "keys with values"):
	case len(n.Content) == 0:
		v.SetZero()
	case v.Kind() == reflect.Map:
		d.headers(n, v.Addr().Interface().(*secret.Headers), key)
	default:
		d.fields(n, v, key)
	}
}

func (d *decoder) expect(n *yaml.Node, kind yaml.Kind, key, wanted string) bool {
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
		found += "; " + yamltree.NoBreakHint
	} else if kind == yaml.ScalarNode {
		found += `; put text that starts with [ or {, or has ": " in it, in quotes`
	}
	d.fail(n, key, fmt.Errorf("expected %s, but found %s", wanted, found))
	return false
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, key string) {
	if !d.expect(n, yaml.SequenceNode, key, "a list, as in [a, b]") {
		return
	}
	v.SetZero()
	if len(n.Content) > 0 {
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	}
	for i, child := range n.Content {
		if yamltree.IsNull(child) {
			d.fail(child, key, errors.New("this item is empty"))
			continue
		}
		d.decode(child, v.Index(i), key)
	}
}

// pairs is yamltree.Pairs without the repeated keys, which it reports.
func (d *decoder) pairs(n *yaml.Node) []yamltree.Pair {
	lines := map[string]int{}
	return slices.DeleteFunc(yamltree.Pairs(n), func(pair yamltree.Pair) bool {
		first, repeated := lines[pair.Key.Value]
		if repeated {
			d.fail(pair.Key, "", fmt.Errorf("the key %.60q is already set on line %d", pair.Key.Value, first))
		} else {
			lines[pair.Key.Value] = pair.Key.Line
		}
		return repeated
	})
}

// headers merges by name in any letter case, and a null takes a default away.
func (d *decoder) headers(n *yaml.Node, headers *secret.Headers, key string) {
	own, named := map[string]string{}, map[string]bool{}
	for _, pair := range d.pairs(n) {
		name := pair.Key.Value
		named[strings.ToLower(name)] = true
		var value *string
		if d.decode(pair.Value, reflect.ValueOf(&value).Elem(), key+"."+name); value != nil {
			own[name] = *value
		}
	}
	for name, value := range *headers {
		if !named[strings.ToLower(name)] {
			own[name] = value
		}
	}
	*headers = own
}

func (d *decoder) fields(n *yaml.Node, v reflect.Value, parent string) {
	for _, pair := range d.pairs(n) {
		if field, known := d.field(v, pair, parent); known {
			d.decode(pair.Value, field, strings.TrimPrefix(parent+"."+pair.Key.Value, "."))
		}
	}
}

func (d *decoder) field(v reflect.Value, pair yamltree.Pair, parent string) (field reflect.Value, known bool) {
	keys := d.keysOf(v.Type())
	name := pair.Key.Value
	if i, known := keys[name]; known {
		return v.Field(i), true
	}
	best, likely := nearest(name, slices.Collect(maps.Keys(keys)))
	hint := fmt.Sprintf("the nearest known key is %q", best)
	if likely {
		hint = fmt.Sprintf("did you mean %q?", best)
	}
	// With no space after the colon, the value, which may be secret, is part of the key.
	if before, _, joined := strings.Cut(name, ":"); joined {
		name, hint = before+":…", "put a space after the colon"
	}
	d.fail(pair.Key, parent, fmt.Errorf("unknown key %.60q; %s", name, hint))
	return field, false
}

func (d *decoder) keysOf(t reflect.Type) map[string]int {
	if d.keys[t] == nil {
		d.keys[t] = yamlKeys(t)
	}
	return d.keys[t]
}

// yamlKeys maps each key of a struct to the index of its field.
func yamlKeys(t reflect.Type) map[string]int {
	keys := map[string]int{}
	for i := range t.NumField() {
		if name, _, _ := strings.Cut(t.Field(i).Tag.Get("yaml"), ","); name != "" && name != "-" {
			keys[name] = i
		}
	}
	return keys
}
