package secret

import (
	"fmt"
	"log/slog"
	"regexp"
	"strings"
)

// URL is an address that may be shown, except for the credentials in it.
type URL string

// String is the address with Mask in place of each credential.
func (u URL) String() string { return string(u.replace("", mask)) }

// Format prints String under every verb.
func (u URL) Format(f fmt.State, verb rune) { format(f, verb, u.String()) }

// LogValue logs String.
func (u URL) LogValue() slog.Value { return slog.StringValue(u.String()) }

// URLs are cut up as text, since writing out a parsed one would respell it.
var (
	userinfo  = regexp.MustCompile(`^((?:[^:/?#]+://)?)([^/?#]*)@`)
	queryPair = regexp.MustCompile(`([?&;])([^=&;#]*)=([^&#]+)`)
	webScheme = regexp.MustCompile(`^(?i:http|ws)`)
)

// replace passes the password and each value of the query through f.
func (u URL) replace(key string, f replacer) URL {
	text := string(u)
	if !strings.ContainsAny(text, "@?") {
		return u
	}
	head, rest := "", text
	if m := userinfo.FindStringSubmatch(text); m != nil {
		rest = text[len(m[0]):]
		switch user, password, _ := strings.Cut(m[2], ":"); {
		case password != "":
			head = m[1] + user + ":" + f(slot{place{key, "password"}, password, true}) + "@"
		case webScheme.MatchString(m[1]): // On the web, a user with no password is an API key.
			head = m[1] + f(slot{place{key, "user"}, m[2], true}) + "@"
		default:
			head = m[0]
		}
	}
	seen := map[string]int{}
	return URL(head + queryPair.ReplaceAllStringFunc(rest, func(pair string) string {
		m := queryPair.FindStringSubmatch(pair)
		name, value := m[2], m[3]
		seen[name]++
		return m[1] + name + "=" + f(slot{place{key, fmt.Sprint("?", name, "#", seen[name])}, value, namesCredential(name)})
	}))
}

var (
	// These mean a credential wherever they stand in a name.
	credentialStem = regexp.MustCompile(`(?i)token|secret|passw|passphrase|pwd|credential|jwt|session|sessid|signature|hmac|authori[sz]|authenti|^code$`)
	// These are also parts of other words, such as keyword, design and author, so
	// they count only at the end of a word.
	credentialWord = regexp.MustCompile(`^(\w*(key|auth|pass|sig)s?(id|code|hash|str|string|value)?|sign|pw)$`)
	ordinaryWord   = regexp.MustCompile(`^((mon|don|tur|hoc|joc|whis|hot)keys?|(by|com|sur|over|under)pass)$`)
	wordOfName     = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

// namesCredential reports whether a parameter's name says that its value is one.
func namesCredential(name string) bool {
	for _, word := range append(wordOfName.FindAllString(name, -1), name) {
		word = strings.ToLower(word)
		if credentialWord.MatchString(word) && !ordinaryWord.MatchString(word) {
			return true
		}
	}
	return credentialStem.MatchString(name)
}
