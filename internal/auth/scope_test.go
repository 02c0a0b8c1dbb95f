package auth

import (
	"cmp"
	"slices"
	"testing"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/config"
)

func TestScopesAddUpAndMetricsOpensNothingElse(t *testing.T) {
	provider := oidctest.Start(t)
	settings := trusting(provider, "")
	settings.JWTSecret = signingSecret
	a := authority(t, sqlite(t), settings)
	must(a.signInThrough(t, provider, person("bob", "")))
	ours := func(scope string) string { text, _ := issue(t, a, "ann", scope); return text }
	for name, c := range map[string]struct {
		token string
		want  rights
	}{
		"read":                  {ours(ScopeRead), rights{read: true}},
		"member":                {ours(ScopeMember), rights{read: true, write: true}},
		"admin":                 {ours(ScopeAdmin), rights{true, true, true, true}},
		"metrics":               {ours(ScopeMetrics), rights{scrape: true}},
		"admin and read":        {hs256(claims{"scope": "monitor.admin monitor.read"}), rights{true, true, true, true}},
		"read and metrics":      {hs256(claims{"scope": "monitor.read metrics"}), rights{read: true, scrape: true}},
		"a machine's metrics":   {provider.Token(claims{"sub": "prometheus", "scope": "metrics"}), rights{scrape: true}},
		"a member asks for all": {provider.Token(claims{"sub": "bob", "scope": "monitor.admin metrics"}), rights{read: true, write: true}},
	} {
		p, err := a.bearer(c.token)
		scrapeErr := a.AdmitScraper(bearing(c.token))
		if got := (rights{err == nil, err == nil && !p.ReadOnly, p.Admin, scrapeErr == nil}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
		if refused := cmp.Or(err, scrapeErr); refused != nil {
			wantError(t, name, refused, ErrScope)
		}
	}
}

func TestATokenIssuesNoneWithMoreThanItHas(t *testing.T) {
	a := authority(t, sqlite(t), config.Auth{})
	for held, want := range map[string][]string{ScopeRead: nil, ScopeMember: {ScopeRead, ScopeMember}, ScopeAdmin: Scopes()} {
		token, _ := issue(t, a, "ann", held)
		for _, scope := range Scopes() {
			err := a.CheckWithin(t.Context(), Grant{Subject: "ann", Scope: scope, By: must(a.bearer(token))})
			if (err == nil) != slices.Contains(want, scope) {
				t.Errorf("%s asks for %s: got %v", held, scope, err)
			}
		}
	}
}

func TestAProvidersTokenGainsNoOlderClaimByIssuingOneOfOurs(t *testing.T) {
	provider := oidctest.Start(t)
	a := authority(t, sqlite(t), trusting(provider, ""))
	ruleOn(t, a.store, "groups", "oncall")
	a.signedIn(t, provider, claims{"sub": "ann", "groups": []string{"oncall"}})
	ask := func(group string) error {
		by := must(a.bearer(provider.Token(claims{"sub": "ann", "scope": ScopeMember, "groups": []string{group}})))
		return a.CheckWithin(t.Context(), Grant{Subject: "ann", Scope: ScopeMember, By: by})
	}
	wantError(t, "still on call", ask("oncall"), nil)
	wantRefusal(t, "no longer", ask("dev"))
}
