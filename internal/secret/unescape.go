package secret

import (
	"encoding/hex"
	"encoding/json"
	"html"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// maxNesting covers a URL in JSON in a page.
const maxNesting = 3

// escaping is a way to write characters as sequences that begin with one byte. Encoders
// differ in which characters they escape, and how, so a secret is looked for in the
// decoded text, and not in every spelling.
type escaping struct {
	lead byte
	// decode reads the sequence at the start of a text. size is zero if there is none.
	decode func(text string) (plain string, size int)
}

var escapings = []escaping{{'%', decodePercent}, {'\\', decodeBackslash}, {'&', decodeEntity}}

// view is a text with some layers of escapes decoded.
type view struct {
	text string
	// of is the view that this one decodes, and nil for the text itself.
	of      *view
	escapes []escape
}

// escape is where one sequence stands in a view, and where in the view that it decodes.
type escape struct{ plain, escaped span }

// viewsOf returns the text, and each different result of decoding it.
func viewsOf(text string) []*view {
	views, next := []*view{{text: text}}, 0
	for range maxNesting {
		layer := views[next:]
		next = len(views)
		for _, v := range layer {
			for _, e := range escapings {
				decoded := v.decode(e)
				if decoded != nil && !slices.ContainsFunc(views, func(known *view) bool { return known.text == decoded.text }) {
					views = append(views, decoded)
				}
			}
		}
	}
	return views
}

// decode returns nil if the view has no such escape.
func (v *view) decode(e escaping) *view {
	var text strings.Builder
	var escapes []escape
	copied := 0
	for at := 0; ; {
		i := strings.IndexByte(v.text[at:], e.lead)
		if i < 0 {
			break
		}
		at += i
		plain, size := e.decode(v.text[at:])
		if size == 0 {
			at++
			continue
		}
		text.WriteString(v.text[copied:at])
		escapes = append(escapes, escape{span{text.Len(), text.Len() + len(plain)}, span{at, at + size}})
		text.WriteString(plain)
		at, copied = at+size, at+size
	}
	if escapes == nil {
		return nil
	}
	return &view{text.String() + v.text[copied:], v, escapes}
}

// source returns the part of the text itself that a part of the view stands for.
func (v *view) source(at span) span {
	for ; v.of != nil; v = v.of {
		at = span{v.sourceOfByte(at.from).from, v.sourceOfByte(at.to - 1).to}
	}
	return at
}

func (v *view) sourceOfByte(i int) span {
	if n := sort.Search(len(v.escapes), func(n int) bool { return v.escapes[n].plain.from > i }); n > 0 {
		last := v.escapes[n-1]
		if i < last.plain.to {
			return last.escaped
		}
		i += last.escaped.to - last.plain.to
	}
	return span{i, i + 1}
}

func decodePercent(text string) (string, int) {
	plain, err := hex.DecodeString(text[1:min(len(text), len("%2F"))])
	if err != nil || len(plain) == 0 {
		return "", 0
	}
	return string(plain), len("%2F")
}

// decodeBackslash reads the escapes of JSON, and those that Go and Python print.
func decodeBackslash(text string) (string, int) {
	const surrogatePair = len(`\ud83d\udea8`)
	if len(text) > 1 && strings.IndexByte(`/"'`, text[1]) >= 0 {
		return text[1:2], 2
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, 0)
	var plain string
	switch {
	case err == nil && multibyte:
		return string(r), len(text) - len(rest)
	case err == nil:
		return string([]byte{byte(r)}), len(text) - len(rest)
	case len(text) >= surrogatePair && text[1] == 'u' && json.Unmarshal([]byte(`"`+text[:surrogatePair]+`"`), &plain) == nil:
		return plain, surrogatePair
	default:
		return "", 0
	}
}

func decodeEntity(text string) (string, int) {
	const longest = len("&#x0001F6A8;")
	entity := text[:strings.IndexByte(text[:min(len(text), longest)], ';')+1]
	if plain := html.UnescapeString(entity); plain != entity {
		return plain, len(entity)
	}
	return "", 0
}
