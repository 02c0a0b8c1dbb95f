package auth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const callback = "http://127.0.0.1/signin/oidc/callback"

type claims = oidctest.Claims

func trusting(provider *oidctest.Provider, subjectClaim string) config.Auth {
	return config.Auth{
		Issuer: provider.URL, Audience: oidctest.Audience, ClientID: oidctest.ClientID, ClientSecret: oidctest.ClientSecret,
		SubjectClaim: subjectClaim, AdminClaim: "realm_access.roles", AdminValue: "ops",
	}
}

// visit does the browser's part, and returns its cookie and the callback's query.
func (a *Authority) visit(t *testing.T, provider *oidctest.Provider, user claims) (string, url.Values) {
	t.Helper()
	provider.SignInAs(user)
	page, flow, err := a.BeginOIDC(t.Context(), callback)
	if err != nil {
		t.Fatal(err)
	}
	answer := httptest.NewRecorder()
	provider.Handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, page, nil))
	return flow, must(url.Parse(answer.Header().Get("Location"))).Query()
}

func (a *Authority) signInThrough(t *testing.T, provider *oidctest.Provider, user claims) (Session, error) {
	t.Helper()
	flow, query := a.visit(t, provider, user)
	return a.FinishOIDC(t.Context(), "", callback, flow, query)
}

func wantRefusal(t *testing.T, what string, err error) {
	t.Helper()
	if _, ok := errors.AsType[Refusal](err); !ok {
		t.Errorf("%s: got %v, want a refusal", what, err)
	}
}

func TestTheProvidersClaimDecidesWhoIsAdminAtEachSignIn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		a := authority(t, st, trusting(provider, ""))
		first := must(a.signInThrough(t, provider, claims{"sub": "u1", "name": "Ann", "realm_access": claims{"roles": []string{"dev", "ops"}}}))
		if p := a.wantSession(t, "in ops", first, nil); p.Subject != "u1" || p.Name != "Ann" || !p.Admin {
			t.Errorf("signed in as %+v", p)
		}
		token, _ := issue(t, a, "u1", ScopeAdmin)

		second := must(a.signInThrough(t, provider, claims{"sub": "u1", "realm_access": claims{"roles": []string{"devops"}}}))
		if a.wantSession(t, "out of ops", second, nil).Admin {
			t.Error("still an admin without the role")
		}
		a.wantSession(t, "the admin's session", first, ErrSignedOut)
		a.wantBearer(t, "the admin's token", token, errRevoked)
	})
}

func TestASignInMustComeBackToTheBrowserThatBeganIt(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, ""))
	finish := func(flow string, query url.Values) error {
		return errorOf(a.FinishOIDC(t.Context(), "", callback, flow, query))
	}
	mine, myQuery := a.visit(t, provider, claims{"sub": "ann"})
	_, theirs := a.visit(t, provider, claims{"sub": "eve"})
	wantError(t, "another's callback", finish(mine, theirs), errFlow)
	wantError(t, "no cookie", finish("", url.Values{"code": theirs["code"]}), errFlow)
	wantRefusal(t, "another's code under my state", finish(mine, url.Values{"state": myQuery["state"], "code": theirs["code"]}))
	wantError(t, "my own", finish(mine, myQuery), nil)
	wantRefusal(t, "my own again", finish(mine, myQuery))

	for name, user := range map[string]claims{
		"declined":         nil,
		"another nonce":    {"sub": "ann", "nonce": "old"},
		"no nonce":         {"sub": "ann", "nonce": nil},
		"another audience": {"sub": "ann", "aud": "other"},
		"another party":    {"sub": "ann", "aud": []string{oidctest.ClientID, "other"}, "azp": "other"},
		"another issuer":   {"sub": "ann", "iss": "http://127.0.0.1/other"},
		"expired":          {"sub": "ann", "exp": time.Now().Unix() - 60},
		"no subject":       {},
	} {
		wantRefusal(t, name, errorOf(a.signInThrough(t, provider, user)))
	}
}

func TestAProvidersIdentityTakesOverNoOtherAccount(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		provider := oidctest.Start(t)
		a, ctx := authority(t, st, trusting(provider, "email")), t.Context()
		user := func(sub, email string) claims {
			return claims{"sub": sub, "email": email, "email_verified": true, "scope": "monitor"}
		}
		must(a.AcceptInvitation(ctx, "", a.invite(t, "local@example.org"), password))
		early := must(a.NewLink(ctx, "ann@example.org"))
		must(a.signInThrough(t, provider, user("u1", "ann@example.org")))

		for _, taken := range []string{"local@example.org", "ann@example.org"} {
			wantError(t, "signing in as "+taken, errorOf(a.signInThrough(t, provider, user("u2", taken))), errTaken)
			a.wantBearer(t, "a token for "+taken, provider.Token(user("u2", taken)), errTaken)
			a.wantBearer(t, "a machine named "+taken, provider.Token(claims{"sub": taken, "scope": "monitor"}), errTaken)
		}
		wantRefusal(t, "an unverified address", errorOf(a.signInThrough(t, provider, claims{"sub": "u3", "email": "new@example.org"})))
		if p := must(a.bearer(provider.Token(user("u1", "ann@example.org")))); p.Subject != "ann@example.org" {
			t.Errorf("her own token is of %+v", p)
		}

		wantError(t, "a link to her account", errorOf(a.NewLink(ctx, "ann@example.org")), errNotLocal)
		wantError(t, "a link from before", errorOf(a.RedeemLink(ctx, "", early)), errLink)
		wantError(t, "a local account of her name", st.AddAccount(ctx, "ann@example.org", false), store.ErrExists)
	})
}

func TestAnIssuersTokensFollowItsKeys(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, ""))
	member := claims{"sub": "ann", "scope": "monitor", "jti": "1"}
	old := provider.Token(member)
	a.wantBearer(t, "the first key", old, nil)
	a.wantBearer(t, "an ID token", provider.Token(claims{"sub": "ann", "scope": "monitor", "aud": oidctest.ClientID}), errAudience)
	a.wantBearer(t, "a stranger's key", oidctest.New(t, provider.URL).Token(member), errSignature)

	provider.Rotate()
	a.wantBearer(t, "the second key", provider.Token(member), nil)
	a.wantBearer(t, "the withdrawn key", old, errSignature)
	wantError(t, "revoking", a.Revoke(t.Context(), provider.Token(member)), nil)
	a.wantBearer(t, "revoked", provider.Token(member), errRevoked)
}

// wire connects to a provider without a socket, which a fake clock needs.
type wire struct {
	provider *oidctest.Provider
	cut      bool
	requests int
}

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	if w.requests++; w.cut {
		return nil, errors.New("connection refused")
	}
	answer := httptest.NewRecorder()
	w.provider.Handler.ServeHTTP(answer, r)
	return answer.Result(), nil
}

func TestKeysAgeOutButOutliveAnOutageAndForgeriesCostFewRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &wire{provider: oidctest.New(t, "http://127.0.0.1"), cut: true}
		i := newIssuer(w.provider.URL, w)
		verify := func(token string) error { return errorOf(i.verify(t.Context(), token, oidctest.Audience)) }
		token := w.provider.Token(claims{"sub": "ann"})
		wantError(t, "never reached", verify(token), ErrIssuerAway)
		w.cut = false
		wantError(t, "reached", verify(token), nil)

		w.cut = true
		time.Sleep(keysMaxAge)
		wantError(t, "during an outage", verify(token), nil)

		w.cut = false
		w.provider.Rotate()
		time.Sleep(keysMaxAge)
		wantError(t, "withdrawn, with no new key seen", verify(token), errSignature)

		w.requests = 0
		for range 100 {
			wantError(t, "forged", verify(token), errSignature)
		}
		if w.requests > 10 {
			t.Errorf("100 forgeries caused %d requests", w.requests)
		}
	})
}
