package config

import (
	"errors"
	"maps"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// decoder fills Go values from nodes. It takes a variable in place of any value.
//
// It writes over what the value already holds, which is how defaults merge, and
// copies a pointer's or a map's content before it changes that.
type decoder struct {
	yamltree.Walker
	// resolve returns what a variable, or a secret's file, holds.
	resolve func(name string) (string, error)
	file    string
	faults  Faults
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
	case !d.Plain(n, key):
	case yamltree.IsNull(n):
		v.SetZero()
	case v.Kind() == reflect.Pointer:
		fresh := reflect.New(v.Type().Elem())
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		d.decode(n, fresh.Elem(), key)
		v.Set(fresh)
	case key == "heartbeat.token" && n.Kind == yaml.SequenceNode:
		var tokens []string
		d.list(n, reflect.ValueOf(&tokens).Elem(), key)
		v.SetString(strings.Join(tokens, "\n"))
	case scalarName(v.Type()) != "":
		if d.Expect(n, yaml.ScalarNode, key, scalarName(v.Type())) {
			d.scalar(n, v, key)
		}
	case v.Kind() == reflect.Slice:
		d.list(n, v, key)
	case !d.Expect(n, yaml.MappingNode, key, "keys with values"):
	case len(n.Content) == 0:
		v.SetZero()
	case v.Type() == reflect.TypeFor[map[string]string]():
		d.texts(n, v.Addr().Interface().(*map[string]string), key)
	case v.Kind() == reflect.Map:
		d.headers(n, v.Addr().Interface().(*secret.Headers), key)
	default:
		d.fields(n, v, key)
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, key string) {
	if !d.Expect(n, yaml.SequenceNode, key, "a list, as in [a, b]") {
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

// texts merges by name, and a null takes a default away.
func (d *decoder) texts(n *yaml.Node, texts *map[string]string, key string) {
	inherited := *texts
	*texts = make(map[string]string, len(inherited)+len(n.Content)/2)
	maps.Copy(*texts, inherited)
	for _, pair := range d.Pairs(n) {
		var value string
		d.decode(pair.Value, reflect.ValueOf(&value).Elem(), key+"."+pair.Key.Value)
		(*texts)[pair.Key.Value] = value
		if _, had := inherited[pair.Key.Value]; had && yamltree.IsNull(pair.Value) {
			delete(*texts, pair.Key.Value)
		}
	}
}

// headers merges by name in any letter case, and a null takes a default away.
func (d *decoder) headers(n *yaml.Node, headers *secret.Headers, key string) {
	own, named := map[string]string{}, map[string]bool{}
	for _, pair := range d.Pairs(n) {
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
	for _, pair := range d.Pairs(n) {
		if field, known := d.field(v, pair, parent); known {
			d.decode(pair.Value, field, strings.TrimPrefix(parent+"."+pair.Key.Value, "."))
		}
	}
}

func (d *decoder) field(v reflect.Value, pair yamltree.Pair, parent string) (field reflect.Value, known bool) {
	keys := d.keysOf(v.Type())
	if i, known := keys[pair.Key.Value]; known {
		return v.Field(i), true
	}
	d.Unknown(pair.Key, parent, maps.Keys(keys))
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
