package secret

import (
	"reflect"
	"regexp"
)

// Item is a struct with secrets that stands in a list. They belong to its name, and not to
// its place, so a mask still means the same secret after the list has been reordered.
type Item interface{ ItemName() string }

// onlyReference is a value that names one which a flow stores, and holds nothing itself.
var onlyReference = regexp.MustCompile(`^(?i:bearer |basic |token )?\[STORE\]\.[\w-]+$`)

// walkItems gives each slot a key such as "steps[sign-in].password".
func walkItems(list reflect.Value, key string, f replacer) {
	list.Set(reflect.AppendSlice(reflect.Zero(list.Type()), list))
	for _, item := range list.Seq2() {
		prefix := key + "[" + item.Interface().(Item).ItemName() + "]."
		walk(item, "", func(s slot) string {
			own := !onlyReference.MatchString(s.value)
			s.key, s.secret, s.echo = prefix+s.key, s.secret && own, s.echo && own
			return f(s)
		})
	}
}
