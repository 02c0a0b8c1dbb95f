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

// replace passes the user, the password and each value of the query through f.
func (u URL) replace(key string, f replacer) URL {
	text := string(u)
	if !strings.ContainsAny(text, "@?") {
		return u
	}
	head, rest := "", text
	if m := userinfo.FindStringSubmatch(text); m != nil {
		head, rest = m[1]+replaceUser(key, m[1], m[2], f)+"@", text[len(m[0]):]
	}
	seen := map[string]int{}
	return URL(head + queryPair.ReplaceAllStringFunc(rest, func(pair string) string {
		m := queryPair.FindStringSubmatch(pair)
		name, value := m[2], m[3]
		seen[name]++
		return m[1] + name + "=" + f(slot{place{key, fmt.Sprint("?", name, "#", seen[name])}, value, namesCredential(name), len(value) >= shortestInWord})
	}))
}

// isKeyLogin takes the user for an API key if it looks like one, or if the password is a
// dummy such as the X that some APIs ask for.
func isKeyLogin(user, password string) bool {
	return looksLikeKey(user) || password != "" && len(password) < shortest
}

// replaceUser also takes the user for a key if a web address has no password.
func replaceUser(key, scheme, info string, f replacer) string {
	user, password, _ := strings.Cut(info, ":")
	isKey := isKeyLogin(user, password) || password == "" && webScheme.MatchString(scheme)
	if password == "" {
		return f(slot{place{key, "user"}, info, isKey, true})
	}
	if user != "" {
		user = f(slot{place{key, "user"}, user, isKey, true})
	}
	return user + ":" + f(slot{place{key, "password"}, password, true, true})
}

// LoginFields is SecretFields for a user that stands beside its password, and may be an API key.
func LoginFields(user *string, password Text) map[string]*string {
	if *user == Mask || isKeyLogin(*user, string(password)) {
		return map[string]*string{"username": user}
	}
	return nil
}

// WithoutKeys is String, and masks more, as the function of this name does.
func (u URL) WithoutKeys() string { return string(u.replaceKeys("", maskKeys).replace("", mask)) }

// replaceKeys passes through f each word in the path or the query that looks like a key, such as a hook's.
func (u URL) replaceKeys(key string, f replacer) URL {
	start := len(origin.FindString(string(u)))
	return u[:start] + URL(longWord.ReplaceAllStringFunc(string(u[start:]), func(word string) string {
		if !looksLikeKey(word) {
			return word
		}
		return f(slot{place: place{key, likelyKey}, value: word, echo: true})
	}))
}

var (
	origin   = regexp.MustCompile(`^(?:[^:/?#]+://)?[^/?#]*`)
	longWord = regexp.MustCompile(`[\w~-]{16,}`)
	// A key goes back and forth between letters and digits, or between the cases, as a name does not.
	keyTurn = regexp.MustCompile(`\d[A-Za-z]|[a-z][A-Z]`)
	uuid    = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
)

func looksLikeKey(word string) bool {
	const turns = 3
	return longWord.MatchString(word) && (len(keyTurn.FindAllString(word, turns)) == turns || uuid.MatchString(word))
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
