package auth

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestEveryCredentialOfAPersonHasTheClaimsThatTheProviderLastSent(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		settings := trusting(provider, "")
		settings.JWTSecret = signingSecret
		a := must(New(t.Context(), st, func() config.Auth { return settings }))
		session := must(a.signInThrough(t, provider, claims{"sub": "ann", "groups": []string{"oncall"}, "email": "boss@example.org"}))
		ours, _ := issue(t, a, "ann", ScopeRead)
		want := func(when string, onCall bool) {
			t.Helper()
			for what, p := range map[string]Principal{
				"the session":        must(a.Session(t.Context(), session.Token)),
				"our token":          must(a.bearer(ours)),
				"a token from a key": must(a.bearer(hs256(claims{"groups": []string{"oncall"}}))),
				"the issuer's token": must(a.bearer(provider.Token(claims{"sub": "ann", "scope": ScopeMember}))),
			} {
				if p.Claims("groups", "oncall") != onCall || p.Claims("email", "boss@example.org") {
					t.Errorf("%s: %s has %v", when, what, p.claims)
				}
			}
		}
		want("on call", true)

		if p := must(a.bearer(provider.Token(claims{"sub": "ann", "scope": ScopeMember, "groups": []string{"dev"}}))); p.Claims("groups", "oncall") || !p.Claims("groups", "dev") {
			t.Errorf("a token with newer groups has %v", p.claims)
		}
		forCI, _, err := a.Issue(t.Context(), Grant{Subject: "ci", Scope: ScopeMember, TTL: time.Hour, By: must(a.Session(t.Context(), session.Token))})
		wantError(t, "issuing", err, nil)
		if must(a.bearer(forCI)).Claims("groups", "oncall") {
			t.Error("a token has its issuer's claims")
		}
		settings.Issuer = "http://127.0.0.1/other"
		if must(a.bearer(hs256(nil))).Claims("groups", "oncall") {
			t.Error("a lapsed account has claims")
		}

		settings.Issuer = provider.URL
		must(a.signInThrough(t, provider, claims{"sub": "ann"}))
		want("off call", false)
	})
}

func TestStoredClaimsHoldNoTokenAndHaveALimit(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, ""))
	must(a.signInThrough(t, provider, claims{
		"sub": "ann", "groups": []string{"oncall"}, "idp_access_token": "opaque-secret", "upstream": claims{"id": hs256(nil)},
		"_claim_sources": claims{"src1": claims{"endpoint": "opaque-secret"}}, "picture": strings.Repeat("x", maxClaims),
	}))
	if stored := must(a.store.Account(t.Context(), "ann")).Claims; !strings.Contains(stored, "oncall") || regexp.MustCompile("opaque-secret|eyJ|nonce").MatchString(stored) {
		t.Errorf("stored %s", stored)
	}
	many := slices.Repeat([]string{strings.Repeat("g", 64)}, 1024)
	wantError(t, "too many groups", errorOf(a.signInThrough(t, provider, claims{"sub": "ann", "groups": many})), errClaimsTooLong)
}
