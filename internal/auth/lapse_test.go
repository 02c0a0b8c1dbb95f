package auth

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func person(sub, email string, roles ...string) claims {
	return claims{"sub": sub, "email": email, "email_verified": true, "realm_access": claims{"roles": roles}}
}

// handOut has an admin make a token of their own, a token that another token of theirs
// makes, and an invitation. The function that it returns tries all three.
func (a *Authority) handOut(t *testing.T, session Session, invited string) func(what string, want error) {
	t.Helper()
	p := must(a.Session(t.Context(), session.Token))
	token := func(by Principal, subject string) string {
		text, _, err := a.Issue(t.Context(), Grant{Subject: subject, Scope: ScopeAdmin, TTL: MaxTokenTTL, By: by})
		wantError(t, "issuing", err, nil)
		return text
	}
	own, grandchild := token(p, p.Subject), token(must(a.bearer(token(p, "ci"))), "deploy")
	wantError(t, "adding the account", a.store.AddAccount(t.Context(), invited, true), nil)
	invitation := must(a.NewInvitation(t.Context(), p, invited))
	return func(what string, want error) {
		t.Helper()
		a.wantBearer(t, what+": their token", own, want)
		a.wantBearer(t, what+": their token's token", grandchild, want)
		if err := errorOf(a.Invitation(t.Context(), "", invitation.Token)); (err == nil) != (want == nil) {
			t.Errorf("%s: their invitation gives %v", what, err)
		}
	}
}

func TestRightsFromTheProviderEndWithTheConfigThatGaveThem(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		settings := trusting(provider, "")
		a := must(New(t.Context(), st, func() config.Auth { return settings }))
		ann := must(a.signInThrough(t, provider, person("ann", "", "ops")))
		bob := must(a.signInThrough(t, provider, person("bob", "", "ops", "leads")))
		anns, bobs := a.handOut(t, ann, "x"), a.handOut(t, bob, "y")
		fromIssuer := provider.Token(claims{"sub": "ann", "scope": ScopeAdmin})
		if !must(a.bearer(fromIssuer)).Admin {
			t.Error("an admin's token from the issuer is a member's")
		}

		settings.AdminValue = "leads"
		a.wantSession(t, "narrowed", ann, ErrSignedOut)
		anns("narrowed", errDemoted)
		bobs("narrowed, for one who still counts", nil)
		if must(a.bearer(fromIssuer)).Admin || !a.wantSession(t, "one who still counts", bob, nil).Admin {
			t.Error("the narrowed claim does not say who is an admin")
		}
		if suspended := must(a.Suspended(t.Context())); len(suspended) != 3 {
			t.Errorf("%d tokens are listed as suspended, want 3", len(suspended))
		}

		settings = config.Auth{}
		a.wantSession(t, "with no provider", bob, ErrSignedOut)
		bobs("with no provider", errOtherIssuer)

		settings = trusting(provider, "")
		anns("once the slip is mended", nil)

		settings.AdminValue = "leads"
		must(a.signInThrough(t, provider, person("ann", "", "ops")))
		settings.AdminValue = "ops"
		anns("after signing in as a member", errRevoked)
	})
}

func TestTokensNeedASingleSignOnWithin30Days(t *testing.T) {
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		provider := oidctest.Start(t)
		a := authority(t, storetest.Open(t, database), trusting(provider, ""))
		anns := a.handOut(t, must(a.signInThrough(t, provider, person("ann", "", "ops"))), "x")
		signedIn := func(days int) {
			at := time.Now().AddDate(0, 0, -days)
			value := map[bool]any{true: at, false: at.UnixMicro()}[store.IsPostgres(database)]
			must(storetest.SQL(t, database).ExecContext(t.Context(), `UPDATE accounts SET signed_in_at = $1`, value))
		}
		signedIn(29)
		anns("after 29 days", nil)
		signedIn(31)
		anns("after 31 days", errAbsent)
		must(a.signInThrough(t, provider, person("ann", "", "ops")))
		anns("after signing in again", nil)
	})
}

func TestARemovedPersonStaysOutUntilTheyAreLetBack(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		a, ctx := authority(t, st, trusting(provider, "email")), t.Context()
		storeAsBefore(t, st, "old@example.org", provider.URL+" u1")
		storeAsBefore(t, st, "ann@example.org", provider.URL+" u1")
		wantError(t, "removing", st.DeleteAccount(ctx, "old@example.org"), nil)
		anns := a.handOut(t, must(a.signInThrough(t, provider, person("u1", "ann@example.org", "ops"))), "x")

		wantError(t, "removing", st.DeleteAccount(ctx, "ann@example.org"), nil)
		anns("removed", errRevoked)
		for what, user := range map[string]claims{
			"the same":           person("u1", "ann@example.org", "ops"),
			"with a new address": person("u1", "new@example.org", "ops"),
			"as a new identity":  person("u2", "Ann@example.org", "ops"),
		} {
			wantError(t, what, errorOf(a.signInThrough(t, provider, user)), errBlocked)
			user["scope"], user["iat"] = ScopeAdmin, time.Now().Unix()+2
			a.wantBearer(t, what+", in the API", provider.Token(user), errBlocked)
		}
		if accounts := must(st.Accounts(ctx)); len(accounts) != 1 {
			t.Errorf("the refused sign-ins left %+v", accounts)
		}

		wantError(t, "letting back", st.Unblock(ctx, "ann@example.org"), nil)
		must(a.signInThrough(t, provider, person("u1", "ann@example.org", "ops")))
		anns("let back", errRevoked)
	})
}

func TestAProvidersAdminFromBeforeClaimsWereKeptStaysOneUntilTheConfigChanges(t *testing.T) {
	st, settings := sqlite(t), config.Auth{Issuer: "http://127.0.0.1", AdminClaim: "realm_access.roles", AdminValue: "ops"}
	session, ticket := newTicket(store.SessionTicket, "ann", time.Hour)
	wantError(t, "signing in", st.SignInFromProvider(t.Context(), store.Account{Subject: "ann", Admin: true, ProviderID: settings.Issuer + " ann"}, ticket), nil)
	if !authority(t, st, settings).wantSession(t, "upgraded", session, nil).Admin {
		t.Error("the upgrade made an admin a member")
	}
	settings.AdminValue = "leads"
	authority(t, st, settings).wantSession(t, "narrowed", session, ErrSignedOut)
}

func TestASubjectIsOnePersonInAnyCase(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		settings := trusting(provider, "email")
		settings.JWTSecret = signingSecret
		a, ctx := authority(t, st, settings), t.Context()
		for _, typed := range []string{"Mike@ex.org", "mike@EX.org"} {
			if p := a.wantSession(t, typed, must(a.signInThrough(t, provider, person("u1", typed))), nil); p.Subject != "mike@ex.org" {
				t.Errorf("%s signs in as %s", typed, p.Subject)
			}
		}
		wantError(t, "another identity", errorOf(a.signInThrough(t, provider, person("u2", "MIKE@ex.org"))), errTaken)
		for typed, want := range map[string]string{"MIKE@ex.org": "mike@ex.org", "Émile": "émile", "mi\u212ae@ex.org": "mi\u212ae@ex.org"} {
			if p := must(a.bearer(hs256(claims{"sub": typed}))); p.Subject != want {
				t.Errorf("a token for %s is of %s", typed, p.Subject)
			}
		}

		must(a.AcceptInvitation(ctx, "", a.invite(t, "ann"), password))
		a.wantSession(t, "as a phone types it", must(a.SignIn(ctx, "", "Ann", password)), nil)
		wantError(t, "revoking", st.RevokeSubject(ctx, "ann"), nil)
		a.wantBearer(t, "revoked in another case", hs256(claims{"sub": "ANN"}), errRevoked)
	})
}
