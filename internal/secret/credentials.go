package secret

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// spellings lists the forms of a value that no decoding of escapes would find.
func spellings(value string) (all []string) {
	inPath, _ := url.PathUnescape(value) // Each is empty if the value is not escaped like this.
	inQuery, _ := url.QueryUnescape(value)
	forms := slices.Compact([]string{value, inPath, inQuery})
	for _, form := range forms {
		if len(form) < shortest {
			continue
		}
		all = append(all, form, asLatin1(form), hex.EncodeToString([]byte(form)))
		// OAuth2 escapes a client's secret before it goes into base64.
		for _, encoded := range slices.Compact([]string{form, url.QueryEscape(form)}) {
			all = append(all, inBase64(encoded, base64.StdEncoding)...)
			all = append(all, inBase64(encoded, base64.URLEncoding)...)
		}
	}
	return all
}

// asLatin1 is how many servers read a header's bytes.
func asLatin1(value string) string {
	runes := make([]rune, len(value))
	for i := range len(value) {
		runes[i] = rune(value[i])
	}
	return string(runes)
}

// inBase64 lists the value's base64, alone and at each of the three offsets that it can have
// in a longer text. There it leaves out the characters that also depend on its neighbours.
func inBase64(value string, encoding *base64.Encoding) []string {
	all := []string{encoding.EncodeToString([]byte(value))}
	for offset := range 3 {
		encoded := encoding.EncodeToString(append(make([]byte, offset, offset+len(value)), value...))
		if own := encoded[(8*offset+5)/6 : 8*(offset+len(value))/6]; len(own) >= shortestInWord {
			all = append(all, own)
		}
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
	afterID    = regexp.MustCompile(`^\d+:(\S+)$`) // as in a bot's token
	afterWord  = regexp.MustCompile(`^(\w+) +(\S+)$`)
)

// KeysIn lists the words of a text that look made by a machine.
func KeysIn(text string) []string {
	return slices.DeleteFunc(token.FindAllString(text, -1), func(word string) bool { return !random.MatchString(word) })
}

// credentialsIn lists the parts of an address, a header or a body that a peer may
// repeat without the rest. Its ordinary words are left out: they are also the
// words of the peer's explanation.
func credentialsIn(value string) []string {
	return slices.Concat(KeysIn(value), NamedIn(value), credentialsInURL(value), credentialsInHeader(value), afterID.FindStringSubmatch(value))
}

// credentialsInHeader has what follows a scheme such as Bearer, and the two halves of a Basic login.
func credentialsInHeader(value string) []string {
	m := afterWord.FindStringSubmatch(strings.TrimSpace(value))
	if m == nil {
		return nil
	}
	login, err := base64.StdEncoding.DecodeString(m[2])
	if err != nil || !strings.EqualFold(m[1], "Basic") {
		return m[2:]
	}
	return append(strings.SplitN(string(login), ":", 2), m[2])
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
		parts = append(parts, u.User.Username(), password, Basic(u.User))
	}
	return parts
}
