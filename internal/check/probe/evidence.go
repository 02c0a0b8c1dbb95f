package probe

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// What is kept of a response, beside monitor.MaxKeptBody.
const (
	maxKeptHeaders      = 4 << 10
	maxKeptHeader       = 500
	maxKeptCertificates = 5
	// peekPatience is how long a check that has its verdict waits for the start of a body.
	peekPatience = time.Second
)

// trace says how far the check got before err, which may be nil.
func (a *attempt) trace(err error) *monitor.Trace {
	a.mu.Lock()
	defer a.mu.Unlock()
	trace := &monitor.Trace{Phases: a.watch.phases()}
	remote := a.remote
	// An address that the policy refused stays unknown to whoever chose the name.
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" && dial.Addr != nil && !errors.Is(err, ErrNotAllowed) {
		remote = dial.Addr
	}
	if remote != nil && a.dialer.proxy == nil {
		trace.Address = strings.TrimSuffix(remote.String(), ":0") // A ping has no port.
	}
	return trace
}

// answer is what the target said, fit to store, or nil if it said nothing.
func (a *attempt) answer(err error) *monitor.Response {
	var kept monitor.Response
	header := a.facts.Header
	if a.response != nil {
		kept.Status, header = a.response.StatusCode, a.response.Header
		a.learn(cookieValues(header)...)
	}
	kept.Headers = a.keptHeaders(header)
	kept.Body, kept.BodyCut = a.keptBody()
	chain := a.chain
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		chain = refused.UnverifiedCertificates
	}
	for _, c := range chain[:min(len(chain), maxKeptCertificates)] {
		kept.Certificates = append(kept.Certificates, describeChainLink(c))
	}
	if kept.Status == 0 && kept.Headers == nil && kept.Body == "" && chain == nil {
		return nil
	}
	return &kept
}

func (a *attempt) keptHeaders(header http.Header) (kept []monitor.Header) {
	room, hider := maxKeptHeaders, a.hiderWithLearned()
	for _, name := range slices.Sorted(maps.Keys(header)) {
		isChallenge := strings.HasSuffix(name, "-Authenticate")
		if !isChallenge && (strings.Contains(name, "Cookie") || secret.NamedIn(name+"=x") != nil) {
			continue
		}
		value := strings.Join(header[name], ", ")
		named := credentialsNamedIn(value[:min(len(value), 4*maxKeptHeader)])
		value = Printable(hider.With(named...).Hide(value, maxKeptHeader), maxKeptHeader)
		room -= len(name) + len(value)
		if room < 0 {
			break
		}
		kept = append(kept, monitor.Header{Name: name, Value: value})
	}
	return kept
}

func (a *attempt) keptBody() (body string, cut bool) {
	// A secret that starts before the limit must be read whole to be known.
	const enough = 4 * monitor.MaxKeptBody
	body, cut = cmp.Or(a.facts.Body, a.partialBody), a.partialBody != ""
	if a.unread != nil {
		body, cut = a.peek(enough)
	}
	if len(body) > enough {
		body, cut = body[:enough], true
	}
	body = a.hiderWithLearned().With(credentialsNamedIn(body)...).Hide(body, monitor.MaxKeptBody)
	return PrintableLines(body, monitor.MaxKeptBody), cut || len(body) > monitor.MaxKeptBody
}

// credentialsNamedIn finds the likes of "access_token":"a81f…", which tocsin has never sent.
func credentialsNamedIn(text string) []string {
	return slices.DeleteFunc(secret.NamedIn(text), func(value string) bool { return len(secret.KeysIn(value)) == 0 })
}

// peek reads the start of a body that no condition asked for.
func (a *attempt) peek(limit int) (text string, cut bool) {
	body := a.unread
	defer time.AfterFunc(peekPatience, func() { _ = body.Close() }).Stop()
	plain, release, err := decompressor(io.LimitReader(body, int64(2*limit)), a.facts.Header)
	if err != nil {
		return "", true
	}
	defer release()
	start, err := io.ReadAll(io.LimitReader(plain, int64(limit)+1))
	text, _ = asText(string(start), a.facts.Header) // What could be decoded will do.
	return text, err != nil || len(start) > limit
}

func describeChainLink(c *x509.Certificate) monitor.Certificate {
	names := slices.Clone(c.DNSNames)
	for _, address := range c.IPAddresses {
		names = append(names, address.String())
	}
	sum := sha256.Sum256(c.Raw)
	return monitor.Certificate{
		Subject: Printable(c.Subject.String(), maxValue), Issuer: Printable(c.Issuer.String(), maxValue),
		Names: Printable(strings.Join(names, ", "), maxValue), NotBefore: c.NotBefore, NotAfter: c.NotAfter, SHA256: hex.EncodeToString(sum[:]),
	}
}
