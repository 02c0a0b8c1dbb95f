package monitor

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/secret"
)

// Difference is one key in which two versions of a definition differ. It holds no secret.
type Difference struct {
	// Key is the path in the config's spelling, such as "alert.channels".
	Key string `json:"key"`
	// Before and After are empty for a key that is not set.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Secret is set if what has changed is masked.
	Secret bool `json:"secret,omitempty"`
}

// Differences compares two versions of a struct that has YAML keys, by key. Either may be nil.
// Each of the unknown texts, in either version, may stand for anything.
func Differences[T any](before, after *T, unknown ...string) (found []Difference) {
	old, present := map[string]value{}, map[string]value{}
	flatten(old, "", reflect.ValueOf(before))
	flatten(present, "", reflect.ValueOf(after))
	keys := maps.Clone(old)
	maps.Copy(keys, present)
	for key := range keys {
		a, b := old[key], present[key]
		switch {
		case a.text == b.text:
		case !slices.ContainsFunc(unknown, func(text string) bool { return strings.Contains(a.text+b.text, text) }):
			found = append(found, Difference{Key: key, Before: a.shown, After: b.shown, Secret: a.shown == b.shown})
		case !mayBe(a.text, b.text, unknown) && !mayBe(b.text, a.text, unknown):
			found = append(found, Difference{Key: key, Secret: true}) // The other version may have the value.
		}
	}
	slices.SortFunc(found, func(a, b Difference) int { return strings.Compare(a.Key, b.Key) })
	return found
}

// Mentions reports whether some key of a definition, secret or not, has a text in it.
func Mentions[T any](definition *T, text string) bool {
	values := map[string]value{}
	flatten(values, "", reflect.ValueOf(definition))
	return slices.ContainsFunc(slices.Collect(maps.Values(values)), func(v value) bool { return strings.Contains(v.text, text) })
}

// mayBe reports whether some values of the unknown texts in a pattern would make it the text.
func mayBe(pattern, text string, unknown []string) bool {
	open := regexp.QuoteMeta(pattern)
	for _, reference := range unknown {
		open = strings.ReplaceAll(open, regexp.QuoteMeta(reference), ".+")
	}
	matches, err := regexp.MatchString("(?s)^"+open+"$", text)
	return matches && err == nil
}

// value is what a key holds, and what of that may be shown.
type value struct{ text, shown string }

// maxShown keeps a certificate, or a list of thousands, from filling a page.
const maxShown = 300

// Abridged cuts a long text short, with a digest that tells it from others.
func Abridged(text string) string {
	if runes := []rune(text); len(runes) > maxShown {
		return fmt.Sprintf("%s… (%.4x)", string(runes[:maxShown]), sha256.Sum256([]byte(text)))
	}
	return text
}

func flatten(into map[string]value, key string, v reflect.Value) {
	if v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0 {
		return
	}
	v = reflect.Indirect(v)
	put := func(text, shown string) { into[key] = value{text, Abridged(shown)} }
	switch field := v.Interface().(type) {
	case secret.Text:
		put(string(field), secret.Mask)
	case secret.URL:
		put(string(field), field.WithoutKeys())
	case secret.Headers:
		for name, text := range field {
			into[key+"."+name] = value{text, secret.Mask}
		}
	case time.Time:
		put(FormatTime(field), field.UTC().Format(time.RFC3339))
	case []byte:
		put(string(field), fmt.Sprintf("%d bytes (%.4x)", len(field), sha256.Sum256(field)))
	case fmt.Stringer:
		put(field.String(), field.String())
	default:
		if !flattenParts(into, key, v) {
			text := spell(v)
			put(text, text)
		}
	}
	if strings.HasSuffix("."+key, ".body") { // A body may be a login.
		put(into[key].text, secret.Mask)
	}
}

// flattenParts reports false for a value that has no keys in it.
func flattenParts(into map[string]value, key string, v reflect.Value) bool {
	under := func(name string) string { return strings.TrimPrefix(key+"."+name, ".") }
	switch {
	case v.Kind() == reflect.Map:
		for name, item := range v.Seq2() {
			flatten(into, under(name.String()), item)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct && !v.Type().Elem().Implements(reflect.TypeFor[fmt.Stringer]()):
		for i := range v.Len() {
			flatten(into, fmt.Sprintf("%s[%d]", key, i), v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).IsZero() {
				continue
			}
			if name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ","); name != "" && name != "-" && under(name) != "name" {
				flatten(into, under(name), v.Field(i))
			}
		}
		if holder, ok := v.Addr().Interface().(secret.Holder); ok {
			for name, text := range holder.SecretFields() {
				flatten(into, under(name), reflect.ValueOf(secret.Text(*text)))
			}
		}
	default:
		return false
	}
	return true
}

func spell(v reflect.Value) string {
	if v.Kind() != reflect.Slice {
		return fmt.Sprint(v.Interface())
	}
	items := make([]string, v.Len())
	for i := range items {
		items[i] = fmt.Sprint(v.Index(i).Interface())
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// String is for people: "interval 30s → 1m".
func (d Difference) String() string {
	if d.Secret {
		return d.Key + " changed"
	}
	return fmt.Sprintf("%s %s → %s", d.Key, cmp.Or(d.Before, "unset"), cmp.Or(d.After, "unset"))
}
