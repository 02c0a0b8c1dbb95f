package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// The life of a token that names none, and the longest.
const (
	DefaultTokenTTL = 30 * monitor.Day
	MaxTokenTTL     = 3650 * monitor.Day
)

// Grant asks for a token.
type Grant struct {
	Subject string
	// Scope is one of Scopes.
	Scope string
	TTL   time.Duration
	// Label reminds people what the token is for.
	Label string
	// By is who asks, and zero on the command line. The token ends with them.
	By Principal
}

// Check says what is wrong with the grant, and under which key.
func (g Grant) Check() (key string, err error) {
	switch {
	case !slices.Contains(Scopes(), g.Scope):
		return "scope", fmt.Errorf("%.40q is not a scope: use one of %s", g.Scope, strings.Join(Scopes(), ", "))
	case g.TTL < time.Second || g.TTL > MaxTokenTTL:
		return "ttl", fmt.Errorf("a token lasts from 1s to %s", monitor.Duration(MaxTokenTTL))
	case g.Label != "" && CheckSubject(g.Label) != nil:
		return "label", fmt.Errorf("a label is one line of at most %d bytes", maxSubject)
	default:
		return "subject", CheckSubject(g.Subject)
	}
}

// CheckWithin returns a Refusal if the token would have more rights than g.By, who asks for it.
func (a *Authority) CheckWithin(ctx context.Context, g Grant) error {
	switch {
	case g.By.ReadOnly:
		return Refusal("a token with the scope " + ScopeRead + " changes nothing, and makes no token")
	case g.By.Admin:
		return nil
	case g.Subject != g.By.Subject || rightsOf(g.Scope, true).scrape:
		return Refusal("only an admin may make a token for someone else, or with the scope " + ScopeAdmin + " or " + ScopeMetrics)
	}
	// The new token would go by the last sign-in, and a provider's token may know better.
	account, err := a.store.Account(ctx, g.Subject)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	catalog, err := a.store.Catalog(ctx)
	if err != nil {
		return err
	}
	holder := Principal{claims: a.claimsOf(account)}
	for _, rule := range catalog.Access {
		if rule.Claim != "" && holder.Claims(rule.Claim, rule.Value) && !g.By.Claims(rule.Claim, rule.Value) {
			return Refusal("this token lacks a claim of your last sign-in, which the new token would get: sign in again first")
		}
	}
	return nil
}

// Issue signs a token and records it. The text itself is not kept.
func (a *Authority) Issue(ctx context.Context, g Grant) (text string, record store.Token, err error) {
	if _, err := g.Check(); err != nil {
		return "", record, err
	}
	subject, err := a.store.Subject(ctx, g.Subject)
	if err != nil {
		return "", record, err
	}
	now, by := time.Now(), g.By.Issuer()
	record = store.Token{
		ID: strings.ToLower(rand.Text()), Subject: subject, Scope: g.Scope, Label: g.Label,
		IssuedAt: now, ExpiresAt: g.By.limit(now.Add(g.TTL)).Truncate(time.Second), IssuedBy: by.Subject, Parent: by.Token,
	}
	// The nonce is stored nowhere, so the key and the record together cannot rebuild the token.
	text, err = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"jti": record.ID, "sub": subject, "scope": g.Scope, "iat": now.Unix(), "exp": record.ExpiresAt.Unix(), "nonce": rand.Text(),
	}).SignedString(a.key())
	if err != nil {
		return "", record, fmt.Errorf("signing the token: %w", err)
	}
	record.Digest = digest(text)
	if err := a.store.AddToken(ctx, by, record); err != nil {
		return "", record, fmt.Errorf("recording the token: %w", err)
	}
	return text, record, nil
}

// Revoke ends one token and all that it made, given its id or its text. One that was signed
// elsewhere has no record, so only its text will do; an unknown id is store.ErrNotFound.
func (a *Authority) Revoke(ctx context.Context, idOrText string) error {
	token, _, err := readToken(idOrText)
	if err != nil {
		if CheckSubject(idOrText) != nil {
			return store.ErrNotFound
		}
		return a.store.RevokeToken(ctx, idOrText, "")
	}
	return a.store.RevokeForeignToken(ctx, token)
}
