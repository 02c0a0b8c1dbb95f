package condition

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// compact writes valid JSON without its spaces, and with only the escapes that a string
// needs: "Größe" for "Gr\u00f6\u00dfe". With shortNumbers, 1.50 becomes 1.5, as in JavaScript.
func compact(document []byte, shortNumbers bool) string {
	var out bytes.Buffer
	out.Grow(len(document))
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	rewrite := func(v any) {
		_ = encoder.Encode(v) // Text and finite numbers always can be.
		out.Truncate(out.Len() - len("\n"))
	}
	for len(document) > 0 {
		token := document[:tokenLength(document)]
		document = document[len(token):]
		switch first := token[0]; {
		case first <= ' ':
		case first == '"' && bytes.IndexByte(token, '\\') >= 0:
			rewrite(unquote(token))
		case shortNumbers && startsNumber(first):
			if n, err := strconv.ParseFloat(string(token), 64); err == nil {
				rewrite(n)
			} else {
				out.Write(token)
			}
		default:
			out.Write(token)
		}
	}
	return out.String()
}

// tokenLength is that of the string or the number that valid JSON starts with, and else 1.
func tokenLength(document []byte) int {
	n := 1
	switch {
	case document[0] == '"':
		for ; document[n] != '"'; n++ {
			if document[n] == '\\' {
				n++
			}
		}
		n++
	case startsNumber(document[0]):
		for n < len(document) && strings.IndexByte("0123456789.eE+-", document[n]) >= 0 {
			n++
		}
	}
	return n
}

func startsNumber(c byte) bool { return c == '-' || '0' <= c && c <= '9' }

func unquote(literal []byte) (text string) {
	_ = json.Unmarshal(literal, &text) // It is a valid string.
	return text
}

// compactBody is compact([BODY]): JSON as JavaScript writes it, and any other body as it is.
func compactBody(body string) string {
	switch document := []byte(body); {
	case !json.Valid(document):
		return body
	case document[0] == '"':
		return unquote(document)
	default:
		return compact(document, true)
	}
}
