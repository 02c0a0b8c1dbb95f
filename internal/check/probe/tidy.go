package probe

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The most bytes of a reason, and of the value that one condition saw.
const (
	maxReason = 1000
	maxValue  = 200
)

// Printable makes text from outside fit to store and to show: one line of valid
// UTF-8 with no control character, of at most limit bytes.
func Printable(text string, limit int) string {
	const ellipsis = "…"
	var out []byte
	for _, r := range text { // An invalid byte comes as U+FFFD.
		if unicode.IsControl(r) {
			r = ' '
		}
		if out = utf8.AppendRune(out, r); len(out) > limit {
			return strings.ToValidUTF8(string(out[:limit-len(ellipsis)]), "") + ellipsis
		}
	}
	return string(out)
}

// tidy is Printable without the service's secrets, which a target may echo.
func (a *attempt) tidy(text string, limit int) string {
	secrets := a.secrets()
	if len(secrets) > 0 {
		// Enough is kept to recognise a secret that starts before the limit.
		text = text[:min(len(text), 2*(limit+len(secrets[0])))]
	}
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return Printable(text, limit)
}

// secrets lists what must not be repeated, longest first.
func (a *attempt) secrets() []string {
	// A shorter value is more often "1" or "json" than a secret, and hiding it
	// would garble every reason.
	const shortestPassword, shortestValue = 4, 8
	var secrets []string
	add := func(shortest int, values ...string) {
		for _, value := range values {
			if len(value) >= shortest {
				secrets = append(secrets, value)
			}
		}
	}
	for _, u := range []*url.URL{a.target, a.dialer.proxy} {
		if u != nil && u.User != nil {
			password, _ := u.User.Password()
			add(shortestPassword, password, url.QueryEscape(password), basicCredentials(u.User))
		}
	}
	for name, value := range a.service.Headers {
		if !isHarmlessHeader(name) {
			_, credentials, _ := strings.Cut(value, " ")
			add(shortestValue, value, credentials)
		}
	}
	if strings.HasPrefix(a.target.Scheme, "http") || strings.HasPrefix(a.target.Scheme, "ws") {
		for pair := range strings.SplitSeq(a.target.RawQuery, "&") {
			_, value, _ := strings.Cut(pair, "=")
			add(shortestValue, value)
		}
	}
	if a.service.OAuth2 != nil {
		add(shortestPassword, a.service.OAuth2.ClientSecret, a.bearer)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

func basicCredentials(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

// isHarmlessHeader reports whether a request header never carries a secret.
func isHarmlessHeader(name string) bool {
	switch strings.ToLower(name) {
	case "accept", "accept-encoding", "accept-language", "cache-control", "content-type", "host", "origin", "range", "user-agent",
		"connection", "upgrade", "sec-websocket-key", "sec-websocket-version":
		return true
	default:
		return false
	}
}
