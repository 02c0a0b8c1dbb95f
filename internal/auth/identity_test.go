package auth

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// storeAsBefore makes an account as a version did that knew people by subject and sub alone.
func storeAsBefore(t *testing.T, st *store.Store, subject, providerID string) {
	t.Helper()
	_, ticket := newTicket(store.SessionTicket, subject, time.Hour)
	wantError(t, "storing "+subject, st.SignInFromProvider(t.Context(), store.Account{Subject: subject, ProviderID: providerID}, ticket), nil)
}

// signedIn returns whom a single sign-on lets in.
func (a *Authority) signedIn(t *testing.T, provider *oidctest.Provider, user claims) Principal {
	t.Helper()
	session, err := a.signInThrough(t, provider, user)
	if err != nil {
		t.Fatalf("signing in as %v: %v", user, err)
	}
	return a.wantSession(t, "the session", session, nil)
}

func wantSubject(t *testing.T, what string, p Principal, want string) {
	t.Helper()
	if p.Subject != want {
		t.Errorf("%s is %q, want %q", what, p.Subject, want)
	}
}

func TestAChangedAddressIsTheSameAccount(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		a := authority(t, st, trusting(provider, "email"))
		a.signedIn(t, provider, person("u1", "ann@example.org"))
		a.signedIn(t, provider, person("u2", "bob@example.org"))
		for what, user := range map[string]claims{
			"a new address":     person("u1", "lee@example.org"),
			"someone else's":    person("u1", "bob@example.org"),
			"an unverified one": {"sub": "u1", "email": "lee@example.org"},
			"none":              {"sub": "u1"},
		} {
			wantSubject(t, what, a.signedIn(t, provider, user), "ann@example.org")
			user["scope"] = ScopeAdmin
			p := must(a.bearer(provider.Token(user)))
			wantSubject(t, "a token with "+what, p, "ann@example.org")
			if p.Admin {
				t.Errorf("a token with %s escapes the admin claim", what)
			}
		}
		if accounts := must(st.Accounts(t.Context())); len(accounts) != 2 {
			t.Errorf("two people have %+v", accounts)
		}

		storeAsBefore(t, st, "old@example.org", provider.URL+" u3")
		storeAsBefore(t, st, "new@example.org", provider.URL+" u3")
		wantSubject(t, "a third address of one with two accounts", a.signedIn(t, provider, person("u3", "third@example.org")), "new@example.org")
		wantSubject(t, "the first again", a.signedIn(t, provider, person("u3", "old@example.org")), "old@example.org")
	})
}

func TestAnInvitedAddressSignsInThroughTheProviderIfItIsVerified(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		a, ctx := authority(t, st, trusting(provider, "preferred_username")), t.Context()
		invitation := a.invite(t, "ann@example.org")
		wantError(t, "promoting", st.SetAdmin(ctx, "ann@example.org", true), nil)
		named := func(user claims) claims {
			user["preferred_username"], user["scope"] = "Ann@example.org", ScopeMember
			return user
		}

		for what, user := range map[string]claims{
			"an unverified address":    named(claims{"sub": "eve", "email": "ann@example.org"}),
			"another verified address": named(person("eve", "eve@example.org")),
		} {
			wantError(t, what, errorOf(a.signInThrough(t, provider, user)), errTaken)
			a.wantBearer(t, what, provider.Token(user), errTaken)
		}

		ann := named(person("u1", "Ann@example.org"))
		a.wantBearer(t, "her token, before she signs in", provider.Token(ann), nil)
		if p := a.signedIn(t, provider, ann); p.Subject != "ann@example.org" || p.Admin {
			t.Errorf("signed in as %+v, though the provider decides who is an admin", p)
		}
		wantError(t, "the invitation", errorOf(a.Invitation(ctx, "", invitation)), errInvitation)

		invitation = a.invite(t, "bob@example.org")
		a.signedIn(t, provider, claims{"sub": "u2", "preferred_username": "bob@example.org", "email": "bob@example.org", "email_verified": true})
		wantError(t, "a member's invitation", errorOf(a.Invitation(ctx, "", invitation)), errInvitation)
	})
}

func TestTrustEmailTakesAnAddressThatTheProviderDoesNotVerify(t *testing.T) {
	provider := oidctest.Start(t)
	settings := trusting(provider, "email")
	a := must(New(t.Context(), sqlite(t), func() config.Auth { return settings }))
	ann := claims{"sub": "u1", "email": "ann@example.org", "email_verified": false}
	wantError(t, "by default", errorOf(a.signInThrough(t, provider, ann)), errUnverified)
	settings.TrustEmail = true
	if p := a.signedIn(t, provider, ann); p.Subject != "ann@example.org" || !p.Claims("email", "ann@example.org") {
		t.Errorf("signed in as %+v", p)
	}
}
