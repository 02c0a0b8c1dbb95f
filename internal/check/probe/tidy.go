package probe

import (
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/secret"
)

// The most bytes of a reason, and of the value that one condition saw.
const (
	maxReason = 1000
	maxValue  = 200
)

// Printable makes text from outside fit to store and to show: one line of valid
// UTF-8 with no control character, of at most limit bytes.
func Printable(text string, limit int) string {
	return PrintableLines(strings.ReplaceAll(text, "\n", " "), limit)
}

// PrintableLines is Printable that keeps line breaks.
func PrintableLines(text string, limit int) string {
	const ellipsis = "…"
	var out []byte
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") { // An invalid byte comes as U+FFFD.
		if unicode.IsControl(r) && r != '\n' {
			r = ' '
		}
		out = utf8.AppendRune(out, r)
		if len(out) > limit {
			return strings.ToValidUTF8(string(out[:limit-len(ellipsis)]), "") + ellipsis
		}
	}
	return string(out)
}

// tidy is Printable without the service's secrets, which a target may echo.
func (a *attempt) tidy(text string, limit int) string {
	if a.flow != nil && text != "" && slices.Contains(slices.Collect(maps.Values(a.flow.stored)), text) {
		return secret.Hidden // A Hider passes over a short one.
	}
	return Printable(a.hiderWithLearned().Hide(text, limit), limit)
}

// learn adds to the secrets that nothing may repeat.
func (a *attempt) learn(secrets ...string) {
	if len(secrets) > 0 {
		a.learned = a.learned.With(secrets...)
	}
}

func (a *attempt) hiderWithLearned() secret.Hider {
	if a.bearer != "" {
		a.learn(a.bearer)
		a.bearer = ""
	}
	if len(a.learned) == 0 {
		return a.hider()
	}
	return append(slices.Clone(a.hider()), a.learned...).With()
}

// newHider adds to the service's secrets the forms in which a check sends them.
func (p *Probe) newHider() secret.Hider {
	sent := secretsOfBody(p.service.Body)
	for _, s := range p.service.Steps {
		sent = append(sent, secretsOfBody(s.Body)...)
		if s.Password != "" {
			sent = append(sent, secret.Basic(url.UserPassword(s.Username, string(s.Password))))
		}
	}
	for _, u := range []*url.URL{p.target, p.dialer.proxy} {
		if u != nil && u.User != nil {
			sent = append(sent, secret.Basic(u.User))
		}
	}
	// A reference to a stored value is no secret, and reasons name it.
	return slices.DeleteFunc(secret.HiderOf(p.service).With(sent...), func(s string) bool { return strings.Contains(strings.ToUpper(s), "[STORE].") })
}

// secretsOfBody has the whole of a request's body too, which viewers may not read, unless it
// is as short as a PING.
func secretsOfBody(body string) []string {
	const shortest = 16
	if len(body) < shortest {
		return secret.NamedIn(body)
	}
	return append(secret.NamedIn(body), body)
}

// reasonFor describes the error that ended an exchange. A failed connection is
// told in the system's words, in which a secret could only stand by chance.
func (a *attempt) reasonFor(err error) string {
	if _, system := errors.AsType[*net.OpError](err); system {
		return Printable(a.describe(err), maxReason)
	}
	return a.tidy(a.describe(err), maxReason)
}
