package auth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const (
	tenant   = "aaaabbbb-0000-cccc-1111-dddd2222eeee"
	version2 = entraLogin + tenant + "/v2.0"
	version1 = entraLegacy + tenant + "/"
)

// entra stands for one tenant, with keys for each version. It opens no socket.
type entra struct{ v1, v2 *oidctest.Provider }

func startEntra(t *testing.T, st *store.Store, change func(*config.Auth)) (*Authority, entra) {
	t.Helper()
	e := entra{oidctest.New(t, version1), oidctest.New(t, version2)}
	e.v2.UserInfo = func(http.ResponseWriter, *http.Request) { t.Error("Entra's UserInfo was asked") }
	e.v2.Handler = http.StripPrefix("/"+tenant+"/v2.0", e.v2.Handler)
	a := must(New(t.Context(), st, func() config.Auth {
		settings := trusting(e.v2, "")
		settings.AdminClaim, settings.AdminValue = "roles", ScopeAdmin
		change(&settings)
		return settings
	}))
	a.transport = e
	return a, e
}

func (e entra) RoundTrip(r *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	switch address := r.URL.String(); {
	case strings.HasPrefix(address, version2):
		e.v2.Handler.ServeHTTP(answer, r)
	case address == entraLogin+tenant+"/.well-known/openid-configuration":
		http.StripPrefix("/"+tenant, e.v1.Handler).ServeHTTP(answer, r)
	case address == version1+"/keys":
		http.StripPrefix("/"+tenant+"/", e.v1.Handler).ServeHTTP(answer, r)
	default:
		return nil, errors.New("nothing is at " + address)
	}
	return answer.Result(), nil
}

func TestAPersonOfEntrasIsTheSameInThePagesAndTheAPI(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st *store.Store) {
		issuer := version2
		a, e := startEntra(t, st, func(s *config.Auth) { s.Issuer = issuer })
		storeAsBefore(t, st, "ann-pages", version2+" ann-pages")
		storeAsBefore(t, st, "eve@example.org", version2+" eve-pages")
		wantError(t, "removing", st.DeleteAccount(t.Context(), "eve@example.org"), nil)

		wantSubject(t, "an account from before oid was used", a.signedIn(t, e.v2, claims{"sub": "ann-pages", "oid": "ann"}), "ann-pages")
		wantError(t, "a block from before", errorOf(a.signInThrough(t, e.v2, claims{"sub": "eve-pages", "oid": "eve"})), errBlocked)
		ours, _ := issue(t, a, "ann-pages", ScopeMember)
		ann := claims{"sub": "ann-api", "oid": "ann", "scp": ScopeAdmin}
		for _, issuer = range []string{version2, version1} {
			for _, token := range []string{e.v1.Token(ann), e.v2.Token(ann), ours} {
				if p := must(a.bearer(token)); p.Subject != "ann-pages" || p.Admin {
					t.Errorf("under %s, a token of %v is of %+v", issuer, unverified(token)["iss"], p)
				}
			}
		}

		ann["iss"] = strings.Replace(version1, "aaaa", "ffff", 1)
		a.wantBearer(t, "another tenant, whose keys are the same", e.v1.Token(ann), errAudience)
		delete(ann, "iss")
		wantError(t, "removing", st.DeleteAccount(t.Context(), "ann-pages"), nil)
		a.wantBearer(t, "removed", e.v1.Token(ann), errBlocked)
	})
}

func TestAnotherProvidersOIDIsNoIdentity(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, ""))
	a.signedIn(t, provider, claims{"sub": "ann", "oid": "acme"})
	wantSubject(t, "a colleague", a.signedIn(t, provider, claims{"sub": "bob", "oid": "acme"}), "bob")
}

func TestTheScopeClaimTakesThePlaceOfScp(t *testing.T) {
	a, e := startEntra(t, sqlite(t), func(s *config.Auth) { s.ScopeClaim = "roles" })
	if p := must(a.bearer(e.v1.Token(claims{"sub": "ci", "roles": []string{"other", ScopeAdmin}}))); !p.Admin {
		t.Errorf("a machine with the admin's role is %+v", p)
	}
	if p := must(a.bearer(e.v1.Token(claims{"sub": "ann", "scp": ScopeAdmin, "roles": []string{ScopeRead}}))); p.Admin || !p.ReadOnly {
		t.Errorf("a reader whose client was granted more is %+v", p)
	}
	a.wantBearer(t, "no role", e.v1.Token(claims{"sub": "ann", "scp": ScopeAdmin}), ErrScope)
	a.wantBearer(t, "a role with a space", e.v1.Token(claims{"sub": "ann", "roles": []string{"not monitor.admin"}}), ErrScope)
	a.wantBearer(t, "an ID token", e.v2.Token(claims{"sub": "ann", "nonce": "n", "roles": []string{ScopeAdmin}}), errIDToken)
	ours, _ := issue(t, a, "ann", ScopeMember)
	a.wantBearer(t, "one of ours", ours, nil)
}

func TestGroupsThatEntraLeftOutAreRefusedIfTheyDecideAnything(t *testing.T) {
	for marker, value := range (claims{"_claim_names": claims{"groups": "src1"}, "hasgroups": true}) {
		adminClaim := "groups"
		a, e := startEntra(t, sqlite(t), func(s *config.Auth) { s.AdminClaim, s.AdminValue = adminClaim, "ops" })
		session := must(a.signInThrough(t, e.v2, claims{"sub": "ann", "groups": []string{"ops"}}))
		crowded := claims{"sub": "ann", "scp": ScopeMember, marker: value}
		want := func(when string, refused bool) {
			t.Helper()
			for _, err := range []error{errorOf(a.bearer(e.v2.Token(crowded))), errorOf(a.signInThrough(t, e.v2, crowded))} {
				if (err != nil) != refused || refused && !strings.Contains(err.Error(), "more than 200 groups") {
					t.Errorf("%s, %s: got %v", marker, when, err)
				}
			}
		}
		want("as the admin claim", true)
		if !a.wantSession(t, "her session", session, nil).Admin {
			t.Error("the refusal demoted her")
		}
		adminClaim = "roles"
		want("deciding nothing", false)
		ruleOn(t, a.store, "groups", "oncall")
		want("in a rule", true)
	}
}
