package auth

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// FirstAdmin is the subject of the account that the first sign-in link opens.
const FirstAdmin = "admin"

// maxSubject is OpenID Connect's limit too.
const maxSubject = 255

// Principal is who makes a request. The zero Principal may see nothing.
type Principal struct {
	Subject string
	// Name is what to call the person. A token has none.
	Name string
	// Admin may see and do everything. Anyone else is bound by their memberships.
	Admin bool
	// ReadOnly may change nothing, whatever the subject's roles.
	ReadOnly bool
	// Address is where the request came from.
	Address string
	// TokenExpires is when the request's token ends, and zero in a browser's session.
	TokenExpires time.Time

	// credential is the token or session of the request.
	credential store.Issuer
	// claims are what the identity provider last said of the subject.
	claims map[string]any
}

// Claims reports whether the identity provider's claim is the value, lists it, or has it as a key.
func (p Principal) Claims(name, value string) bool { return holds(claim(p.claims, name), value) }

// Issuer is the principal as the maker of a token or an invitation.
func (p Principal) Issuer() store.Issuer {
	by := p.credential
	by.Subject = p.Subject
	return by
}

// limit returns the end of something that the principal issues. Nothing outlasts the
// token that made it, or a stolen token could renew itself for ever.
func (p Principal) limit(wanted time.Time) time.Time {
	if !p.TokenExpires.IsZero() && p.TokenExpires.Before(wanted) {
		return p.TokenExpires
	}
	return wanted
}

// CheckSubject says why text cannot be a subject.
func CheckSubject(text string) error {
	if text == "" || len(text) > maxSubject || !utf8.ValidString(text) ||
		strings.ContainsFunc(text, unicode.IsControl) || strings.TrimSpace(text) != text {
		return fmt.Errorf("%.60q is not a subject: use 1 to %d bytes of text on one line, with no space at either end", text, maxSubject)
	}
	return nil
}

// Actor is the principal as the author of a change.
func (p Principal) Actor() monitor.Actor {
	if p.TokenExpires.IsZero() {
		return monitor.Actor{Kind: monitor.ByPerson, Subject: p.Subject, Address: p.Address}
	}
	return monitor.Actor{Kind: monitor.ByToken, Subject: p.Subject, Token: p.credential.Token, Address: p.Address}
}

// acting puts a change down to someone whose request proves who they are, but has no session yet.
func acting(ctx context.Context, subject, client string) context.Context {
	return store.WithActor(ctx, Principal{Subject: subject, Address: client}.Actor())
}
