package auth

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

func answering(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // The client hangs up on one that is too long.
	}
}

func saying(info claims) http.HandlerFunc {
	return answering(http.StatusOK, "application/json", string(must(json.Marshal(info))))
}

// ruleOn stores an access rule that asks about a claim.
func ruleOn(t *testing.T, st *store.Store, name, value string) {
	t.Helper()
	wantError(t, "adding a rule", st.AccessRules().Create(t.Context(), monitor.Actor{}, &monitor.AccessRule{Name: name, Claim: name, Value: value, Role: monitor.Responder}), nil)
}

func TestUserInfoAddsWhatTheIDTokenLacksAndReplacesNothing(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, "email"))
	info := person("u1", "ann@example.org", "ops")
	info["name"], info["aud"] = "From UserInfo", oidctest.ClientID
	for what, answer := range map[string]http.HandlerFunc{"JSON": saying(info), "a JWT": answering(http.StatusOK, "application/jwt", provider.Token(info))} {
		provider.UserInfo = answer
		if p := a.signedIn(t, provider, claims{"sub": "u1", "name": "Ann"}); p.Subject != "ann@example.org" || p.Name != "Ann" || !p.Admin || !p.Claims("realm_access.roles", "ops") {
			t.Errorf("with %s, signed in as %+v", what, p)
		}
	}

	wantError(t, "another sub", errorOf(a.signInThrough(t, provider, person("u2", "bob@example.org"))), errOtherPerson)
	provider.UserInfo = saying(person("u2", "bob@example.org"))
	wantError(t, "another address is verified", errorOf(a.signInThrough(t, provider, claims{"sub": "u2", "email": "boss@example.org"})), errUnverified)
	provider.UserInfo = saying(claims{"sub": "u2", "email": "boss@example.org"})
	wantError(t, "no address is verified", errorOf(a.signInThrough(t, provider, claims{"sub": "u2", "email_verified": true})), errUnverified)
}

func TestAFailureOfUserInfoDemotesNobody(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, ""))
	info := person("ann", "", "ops")
	info["aud"] = oidctest.ClientID
	provider.UserInfo = saying(info)
	session := must(a.signInThrough(t, provider, claims{"sub": "ann"}))
	for what, answer := range map[string]http.HandlerFunc{
		"an error":  answering(http.StatusServiceUnavailable, "application/json", `{"sub":"ann"}`),
		"a page":    answering(http.StatusOK, "text/html", "<html>"),
		"too much":  saying(claims{"sub": "ann", "picture": strings.Repeat("x", maxUserInfo)}),
		"a forgery": answering(http.StatusOK, "application/jwt", oidctest.New(t, provider.URL).Token(info)),
	} {
		provider.UserInfo = answer
		_, err := a.signInThrough(t, provider, claims{"sub": "ann"})
		if !errors.Is(err, ErrIssuerAway) || !strings.Contains(ShownCause(err).Error(), "UserInfo") || !a.wantSession(t, what, session, nil).Admin {
			t.Errorf("%s gives %v", what, err)
		}
		wantError(t, what+", with nothing missing", errorOf(a.signInThrough(t, provider, person("bob", "", "dev"))), nil)
	}
	ruleOn(t, a.store, "groups", "oncall")
	wantError(t, "with a rule's claim missing", errorOf(a.signInThrough(t, provider, person("bob", "", "dev"))), errUserInfo)
}

func TestKeycloaksRolesComeFromTheAccessTokenOfTheSameSignIn(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, ""))
	for what, c := range map[string]struct {
		changes claims
		counts  bool
	}{
		"as Keycloak makes it": {counts: true},
		"of another person":    {changes: claims{"sub": "bob"}},
		"for another client":   {changes: claims{"azp": "other"}},
		"of another issuer":    {changes: claims{"iss": "http://127.0.0.1/other"}},
	} {
		provider.AccessClaims = claims{
			"sub": "ann", "azp": oidctest.ClientID, "aud": "account",
			"realm_access": claims{"roles": []string{"ops"}}, "resource_access": claims{"tocsin": claims{"roles": []string{"oncall"}}},
		}
		maps.Copy(provider.AccessClaims, c.changes)
		if p := a.signedIn(t, provider, claims{"sub": "ann"}); p.Admin != c.counts || p.Claims("resource_access.tocsin.roles", "oncall") != c.counts {
			t.Errorf("an access token %s signs in as %+v", what, p)
		}
	}
}
