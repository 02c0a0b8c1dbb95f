// Package secrettest makes up secrets, and repeats them as real servers do.
package secrettest

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Marker is a secret of plain words with awkward characters between them. No word looks
// like a key, so it is hidden only if the whole is recognised.
type Marker struct {
	Text  string
	words []string
}

// NewMarker draws one. Each of its separators comes from the characters in between.
func NewMarker(random *rand.Rand, between string) (m Marker) {
	separators := []rune(between)
	for i := range 4 {
		word := make([]byte, 9)
		for i := range word {
			word[i] = byte('g' + random.IntN(20))
		}
		if i > 0 {
			m.Text += string(separators[random.IntN(len(separators))])
		}
		m.Text, m.words = m.Text+string(word), append(m.words, string(word))
	}
	return m
}

// Awkward has the characters that some encoding changes.
const Awkward = `/ +"\&<'=%é🚨`

// Echoes returns a text in each of the usual encodings.
func Echoes(text string) []string {
	slashes := strings.NewReplacer("/", `\/`)
	return []string{
		text, strings.ToUpper(text[:4]) + text[4:],
		url.QueryEscape(text), url.PathEscape(text), strings.ToLower(url.QueryEscape(text)), url.QueryEscape(url.QueryEscape(text)),
		inJSON(text), slashes.Replace(inJSON(text)), inJSON(slashes.Replace(inJSON(text))), asciiJSON(text), strconv.QuoteToASCII(text),
		html.EscapeString(text), strings.ReplaceAll(html.EscapeString(inJSON(text)), "/", "&#x2F;"),
		base64.StdEncoding.EncodeToString([]byte(text)), base64.RawURLEncoding.EncodeToString([]byte("a" + text + "!")),
		slashes.Replace(base64.StdEncoding.EncodeToString([]byte("user:" + text))), hex.EncodeToString([]byte(text)),
	}
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text) // A string always can be.
	return string(quoted[1 : len(quoted)-1])
}

// asciiJSON escapes all but letters, as .NET nearly does.
func asciiJSON(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if 'a' <= unit && unit <= 'z' {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04X`, unit)
		}
	}
	return out.String()
}

// Traces lists texts of which at least one is in every echo of the marker.
func (m Marker) Traces() (traces []string) {
	for _, word := range m.words {
		traces = append(traces, word, hex.EncodeToString([]byte(word)))
		for offset := range 3 {
			traces = append(traces, base64.RawStdEncoding.EncodeToString([]byte(word[offset:offset+6])))
		}
	}
	return traces
}

// In returns a trace of the marker that the text has, or "".
func (m Marker) In(text string) string {
	for _, trace := range m.Traces() {
		if strings.Contains(text, trace) {
			return trace
		}
	}
	return ""
}
