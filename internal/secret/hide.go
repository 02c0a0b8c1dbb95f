package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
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
)

// Hider takes secrets out of what a peer or a library said. It lists them in
// every spelling in which they may come back, longest first.
type Hider []string

// HiderOf returns the Hider for the secrets of a struct.
func HiderOf[T any](v *T) Hider {
	var values []string
	replaced(v, func(s slot) string {
		if s.secret {
			values = append(values, s.value)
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
			h = append(h, spellings(part)...)
		}
	}
	h = slices.DeleteFunc(h, func(s string) bool { return len(s) < shortest })
	slices.SortFunc(h, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(h)
}

// Hide returns about the first limit bytes of text, or more, with Hidden in place
// of each secret. It reads no further than that needs.
func (h Hider) Hide(text string, limit int) string {
	if len(h) == 0 {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text) && out.Len() <= limit+len(Hidden); {
		if n := h.lengthAt(text, i); n > 0 {
			out.WriteString(Hidden)
			i += n
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}

// lengthAt is the length of the secret that starts at text[i], or zero.
func (h Hider) lengthAt(text string, i int) int {
	for _, s := range h {
		if !strings.HasPrefix(text[i:], s) {
			continue
		}
		afterEscape := i >= 3 && text[i-3] == '%'
		if len(s) >= shortestInWord || (afterEscape || !isWordByte(text, i-1)) && !isWordByte(text, i+len(s)) {
			return len(s)
		}
	}
	return 0
}

func isWordByte(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func spellings(value string) []string {
	quoted, _ := json.Marshal(value) // A string always can be.
	all := []string{value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1 : len(quoted)-1])}
	if plain, err := url.PathUnescape(value); err == nil && plain != value {
		all = append(all, plain, url.QueryEscape(plain))
	}
	return all
}

// Basic is a user and a password as HTTP's Basic scheme sends them.
func Basic(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

var (
	token      = regexp.MustCompile(`[\w~-]{6,}`)
	random     = regexp.MustCompile(`\d.*[A-Za-z]|[A-Za-z].*\d|[a-z][A-Z].*[A-Z]|^\d{8,}|[A-Za-z]{16}`)
	namedValue = regexp.MustCompile(`([\w-]+)"?\s*[=:]\s*(?:"([^"{]+)"|([^\s"&;,{}?]+))`)
	afterWord  = regexp.MustCompile(`^\w+ +(\S+)$`)
)

// KeysIn lists the words of a text that look made by a machine.
func KeysIn(text string) []string {
	return slices.DeleteFunc(token.FindAllString(text, -1), func(word string) bool { return !random.MatchString(word) })
}

// credentialsIn lists the parts of an address, a header or a body that a peer may
// repeat without the rest. Its ordinary words are left out: they are also the
// words of the peer's explanation.
func credentialsIn(value string) []string {
	return slices.Concat(KeysIn(value), NamedIn(value), credentialsInURL(value), afterWord.FindStringSubmatch(value))
}

// NamedIn lists the values that a form, a query or JSON names as credentials.
func NamedIn(text string) []string {
	var values []string
	for _, m := range namedValue.FindAllStringSubmatch(text, -1) {
		if namesCredential(m[1]) {
			values = append(values, m[2]+m[3])
		}
	}
	return values
}

func credentialsInURL(address string) []string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return nil
	}
	// A hook's key, or a topic, ends its path.
	path := strings.TrimRight(u.Path, "/")
	parts := []string{path, path[strings.LastIndexByte(path, '/')+1:]}
	for _, values := range u.Query() {
		parts = append(parts, slices.DeleteFunc(values, func(v string) bool { return len(v) < shortestInWord })...)
	}
	if u.User != nil {
		password, _ := u.User.Password()
		parts = append(parts, password, Basic(u.User))
		if password == "" && webScheme.MatchString(u.Scheme) {
			parts = append(parts, u.User.Username())
		}
	}
	return parts
}
