package secret

import (
	"cmp"
	"slices"
	"strings"
)

// Hidden takes the place of a secret in a message.
const Hidden = "[hidden]"

const (
	// Shorter text, such as "1" or "yes", is in most messages by chance, and the
	// gaps would give it away.
	shortest = 4
	// Below this length, a secret is hidden only where it is a word of its own.
	shortestInWord = 8
	// anchor is how much of a longer secret is enough, since a peer may cut its echo short.
	anchor = 24
	// lookahead is how far past the shown text Hide reads: an anchor with every byte escaped twice.
	lookahead = 20 * anchor
	// maxSlack bounds what Hide reads on top of that, to make up for the text that it takes out.
	maxSlack = 4 << 10
)

// Hider takes secrets out of what a peer or a library said. It finds them in any case,
// in base64 and hex, and under the escapes of URLs, JSON and HTML, also nested.
type Hider []string

// HiderOf returns the Hider for the secrets of a struct.
func HiderOf[T any](v *T) Hider {
	var values []string
	replaced(v, func(s slot) string {
		if s.secret || s.echo {
			// A user with no password may have a colon after it.
			values = append(values, strings.TrimSuffix(s.value, ":"))
		}
		if strings.HasSuffix(s.key, "token") { // Several stand one on each line.
			values = append(values, strings.Split(s.value, "\n")...)
		}
		return s.value
	})
	return Hider(nil).With(values...)
}

// With returns a Hider that also hides these values, and the credentials in them.
func (h Hider) With(values ...string) Hider {
	h = slices.Clone(h)
	for _, value := range values {
		for _, part := range append(credentialsIn(value), value) {
			for _, spelling := range spellings(strings.TrimSpace(part)) {
				h = append(h, fold(spelling))
			}
		}
	}
	slices.SortFunc(h, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(h)
}

// span is a range of bytes in a text.
type span struct{ from, to int }

// Hide returns about the first limit bytes of text, or more, with Hidden in place
// of each secret. It reads no further than that needs.
func (h Hider) Hide(text string, limit int) string {
	if len(h) == 0 {
		return text
	}
	shown, read := len(text), text
	if enough := limit + min(8*len(h[0]), maxSlack); enough+lookahead < len(text) {
		shown, read = enough, text[:enough+lookahead]
	}
	var found []span
	for _, v := range viewsOf(read) {
		folded := fold(v.text)
		for _, secret := range h {
			for _, at := range find(folded, secret) {
				found = append(found, v.source(at))
			}
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })

	var out strings.Builder
	done := 0
	for _, at := range found {
		if at.from >= done && at.from < shown {
			out.WriteString(text[done:at.from] + Hidden)
		}
		if at.from < max(done, shown) {
			done = max(done, at.to)
		}
	}
	out.WriteString(text[done:max(done, shown)])
	if shown < len(text) {
		out.WriteString("…")
	}
	return out.String()
}

// find lists where a secret, or the start of a long one, stands in a text.
func find(text, secret string) (found []span) {
	start := secret[:min(len(secret), anchor)]
	for from := 0; ; {
		i := strings.Index(text[from:], start)
		if i < 0 {
			return found
		}
		from += i
		to := from + commonPrefix(text[from:], secret)
		if len(secret) < shortestInWord && (isWordByte(text, from-1) || isWordByte(text, to)) {
			from++
			continue
		}
		found, from = append(found, span{from, to}), to
	}
}

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func isWordByte(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// fold removes the differences that keep a text's length: the case of ASCII letters,
// and a form's plus sign for a space.
func fold(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		switch {
		case 'A' <= c && c <= 'Z':
			folded[i] += 'a' - 'A'
		case c == '+':
			folded[i] = ' '
		}
	}
	return string(folded)
}
