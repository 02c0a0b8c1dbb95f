package secret

import (
	"reflect"
	"strings"
	"sync"
)

// place is where a value stands: under a key of the config, and there under the
// name of a header or a parameter.
type place struct{ key, name string }

// slot is a value that a secret could fill.
type slot struct {
	place
	value  string
	secret bool
	// echo is set for a value that the definition shows, but that is hidden where a peer repeats it.
	echo bool
}

// replacer returns what goes into a slot in place of its value.
type replacer func(slot) string

func mask(s slot) string {
	if s.secret {
		return Mask
	}
	return s.value
}

// likelyKey is the name of a slot whose value only looks like a key. No header has it.
const likelyKey = "/"

func maskKeys(s slot) string {
	if s.name == likelyKey {
		return Mask
	}
	return mask(s)
}

// Holder is a struct with plain fields that are secret in some of its values.
type Holder interface {
	// SecretFields has those that are secret in this one, by their keys.
	SecretFields() map[string]*string
}

// Masked returns a copy of a struct that is safe to show.
func Masked[T any](v *T) *T { return replaced(v, mask) }

// WithoutKeys is Masked for a reader who will make no edit. It also masks the words in a URL
// that only look like keys, which Keep could not put back.
func WithoutKeys[T any](v *T) *T { return replaced(v, maskKeys) }

// replaced returns a copy of v with each slot passed through f. It shares with v
// only what holds no slot.
func replaced[T any](v *T, f replacer) *T {
	clone := new(*v)
	walk(reflect.ValueOf(clone).Elem(), "", f)
	return clone
}

func walk(v reflect.Value, key string, f replacer) {
	if v.IsZero() {
		return
	}
	switch field := v.Addr().Interface().(type) {
	case *Text:
		*field = Text(f(slot{place: place{key: key}, value: string(*field), secret: true}))
	case *URL:
		*field = field.replaceKeys(key, f).replace(key, f)
	case *Headers:
		*field = field.replace(key, f)
	default:
		if v.Kind() == reflect.Slice {
			walkItems(v, key, f)
			return
		}
		if v.Kind() == reflect.Pointer {
			clone := reflect.New(v.Type().Elem())
			clone.Elem().Set(v.Elem())
			v.Set(clone)
			v = clone.Elem()
		}
		if key != "" {
			key += "."
		}
		if holder, ok := v.Addr().Interface().(Holder); ok {
			for name, field := range holder.SecretFields() {
				walk(reflect.ValueOf((*Text)(field)).Elem(), key+name, f)
			}
		}
		for _, field := range fieldsOf(v.Type()) {
			walk(v.Field(field.index), key+field.key, f)
		}
	}
}

type structField struct {
	index int
	key   string
}

// fieldCache saves reading the tags again for each of a hundred thousand services.
var fieldCache sync.Map

// fieldsOf lists the fields of a struct that can hold a secret, with their YAML keys.
func fieldsOf(t reflect.Type) []structField {
	if fields, ok := fieldCache.Load(t); ok {
		return fields.([]structField)
	}
	var fields []structField
	for field := range t.Fields() {
		if field.IsExported() && holdsSecret(field.Type) {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			fields = append(fields, structField{field.Index[0], key})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func holdsSecret(t reflect.Type) bool {
	switch {
	case t == reflect.TypeFor[Text](), t == reflect.TypeFor[URL](), t == reflect.TypeFor[Headers]():
		return true
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct, t.Kind() == reflect.Slice && t.Elem().Implements(reflect.TypeFor[Item]()):
		return holdsSecret(t.Elem())
	case t.Kind() == reflect.Struct:
		return len(fieldsOf(t)) > 0
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice, t.Kind() == reflect.Map:
		if holdsSecret(t.Elem()) {
			// Passing over it would show the secret. Any test of the type gets here.
			panic("secret: cannot mask the secrets in a " + t.String())
		}
	}
	return false
}
