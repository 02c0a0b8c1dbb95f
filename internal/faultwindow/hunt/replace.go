package hunt

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
)

// Clients escape a value in many ways, so it is looked for in the decoded pieces of a request.
var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	urlPiece   = regexp.MustCompile(`[^?&=;\s]+`)
)

func decodeJSON(piece string) (text string) {
	_ = json.Unmarshal([]byte(piece), &text) // What is no string holds nothing.
	return text
}

func decodeURL(piece string) string {
	text, _ := url.QueryUnescape(piece) // Likewise.
	return text
}

// textOf is all of a request that can carry a value, as it was sent and decoded.
func textOf(r expfile.Request) string {
	raw := fmt.Sprintln(r.Path, r.Header, r.Body)
	return raw + jsonString.ReplaceAllStringFunc(r.Body, decodeJSON) + urlPiece.ReplaceAllStringFunc(raw, decodeURL)
}

// replace puts a reference in the place of a value.
func replace(r expfile.Request, value, reference string) expfile.Request {
	inURL := func(text string) string {
		return urlPiece.ReplaceAllStringFunc(text, func(piece string) string {
			if decodeURL(piece) == value && piece != value {
				return reference
			}
			if escaped := url.PathEscape(value); escaped != value {
				return replaceWord(piece, escaped, reference)
			}
			return piece
		})
	}
	inJSON := func(piece string) string {
		text := decodeJSON(piece)
		replaced := replaceWord(text, value, reference)
		if replaced == text || piece == `"`+text+`"` {
			return piece
		}
		quoted, _ := json.Marshal(replaced) // A string always encodes.
		return string(quoted)
	}
	plain := func(text string) string { return replaceWord(text, value, reference) }
	r.Path, r.Body, r.Header = plain(inURL(r.Path)), plain(inURL(jsonString.ReplaceAllStringFunc(r.Body, inJSON))), r.Header.Clone()
	for _, values := range r.Header {
		for i := range values {
			values[i] = plain(values[i])
		}
	}
	return r
}

// unmistakable is the length from which a value is not in a text by chance.
const unmistakable = 12

var wordCharacter = regexp.MustCompile(`^[\w{]`)

// replaceWord leaves a short word alone where it is part of another, or the name of a field: a
// password may be "password".
func replaceWord(text, word, with string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		if b.WriteString(before); !found {
			return b.String()
		}
		isName := strings.HasPrefix(after, `":`) || strings.HasPrefix(after, "=")
		isPart := wordCharacter.MatchString(before[max(len(before)-1, 0):]) || wordCharacter.MatchString(after)
		if len(word) < unmistakable && (isName || isPart) {
			b.WriteString(word)
		} else {
			b.WriteString(with)
		}
		text = after
	}
}
