package config

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// size is the most that a key may hold: its bytes of text, over all its items if it
// has any, and the number of those.
type size struct{ bytes, items int }

// usualSize is for a key that sizes does not list, so that a new key has a limit from the start.
var usualSize = size{bytes: 8 << 10, items: maxListItems}

// ownLimit marks a key whose own check has a limit, and words that suit it better.
var ownLimit = size{bytes: -1}

// sizes is by the last part of a key's path.
var sizes = map[string]size{
	"name": ownLimit, "title": ownLimit, "group": ownLimit, "aliases": ownLimit, "logo": ownLimit, "locations": ownLimit,
	"services": {bytes: 1 << 20, items: maxWindowItems}, "groups": {bytes: 1 << 20, items: maxWindowItems},
	"subjects": {bytes: maxRuleSubjects * maxSubject, items: maxRuleSubjects},

	"method": {bytes: 64}, "timezone": {bytes: 64}, "server-name": {bytes: 255}, "cron": {bytes: monitor.MaxCronLength},
	"conditions": {bytes: 32 << 10}, "warn": {bytes: 32 << 10},
	"headers": {bytes: 64 << 10}, "cert": {bytes: 64 << 10}, "key": {bytes: 64 << 10},
	"body": {bytes: 256 << 10}, "ca": {bytes: 512 << 10},
}

// oversized lists the keys of a definition that hold too much. It comes before the
// other checks, which take time and memory in proportion to what they are given.
func oversized(definition any) (p problems) {
	p.measure("", usualSize, reflect.ValueOf(definition))
	return p
}

func (p *problems) measure(key string, most size, v reflect.Value) {
	v = reflect.Indirect(v)
	switch kind := v.Kind(); {
	case most == ownLimit || !v.IsValid() || v.IsZero():
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).IsZero() {
				continue
			}
			if name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ","); name != "" && name != "-" {
				p.measure(strings.TrimPrefix(key+"."+name, "."), sizes[name], v.Field(i))
			}
		}
	case (kind == reflect.Slice || kind == reflect.Map) && v.Len() > cmp.Or(most.items, usualSize.items):
		p.add(key, "more than %d items", cmp.Or(most.items, usualSize.items))
	case textBytes(v) > cmp.Or(most.bytes, usualSize.bytes):
		p.add(key, "may hold at most %d bytes", cmp.Or(most.bytes, usualSize.bytes))
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.String:
		for i := range v.Len() {
			p.measure(item(key, i), most, v.Index(i))
		}
	}
}

// textBytes counts a text, or the texts in a list or a map.
func textBytes(v reflect.Value) (n int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice:
		for i := range v.Len() {
			n += textBytes(v.Index(i))
		}
	case reflect.Map:
		for name, value := range v.Seq2() {
			n += textBytes(name) + textBytes(value)
		}
	}
	return n
}
