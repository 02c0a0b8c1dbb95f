package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth/oidctest"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const revealed = `id="secret".*? value="(.+?)"`

func (r *reader) asks(token string) answer {
	r.t.Helper()
	return r.send(http.MethodGet, "/api/v1/access/me", "", "Authorization", "Bearer "+token)
}

func TestRemoveListsWhatSomeoneIssuedAndKeepsWhatIsTicked(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	admin, cy := s.signIn("admin"), s.signIn("cy")
	mint := func(subject string) string {
		return cy.post("/account/tokens", "subject", subject, "label", "for "+subject, "scope", "monitor.admin", "ttl", "365d").find(revealed)
	}
	ci, kept := mint("ci"), mint("prometheus")
	reset := strings.TrimPrefix(cy.post("/people/reinvite", "subject", "admin").find(revealed), s.url)
	s.stranger().post(strings.TrimPrefix(cy.post("/people/invite", "subject", "dee").find(revealed), s.url), "password", "correct horse")
	s.link("nobody-yet")
	s.check(s.store.AddAgentToken(t.Context(), store.Issuer{Subject: "cy"}, store.AgentToken{ID: "a", Location: "eu", IssuedAt: time.Now()}, "digest"))

	admin.get("/people").says("Pending links", "By <bdi>cy</bdi>", "nobody-yet")
	admin.get("/people/admin?subject=cy").says("for ci", "Make member")
	listed := admin.get("/people/remove?subject=cy").says("for ci", "An invitation for <bdi>admin", "agents at <bdi>eu", "Accounts that they invited", "<bdi>dee")
	admin.post("/people/remove", "subject", "cy", "keep", listed.find(`(?s)for prometheus.*?name="keep" value="(.+?)"`)).says("The account is removed").hides("By <bdi>cy")
	s.stranger().get(reset).is(http.StatusForbidden)
	s.stranger().asks(ci).is(http.StatusUnauthorized)
	s.stranger().asks(kept).is(http.StatusOK)
	s.member("ann").get("/people/remove?subject=admin").is(http.StatusForbidden)
}

func TestPeopleShowsWhoWasRemovedAndLetsThemBack(t *testing.T) {
	t.Parallel()
	provider := startProvider(t)
	s := start(t, signOn(provider.URL, ""))
	provider.SignInAs(oidctest.Claims{"sub": "u1", "name": "Ann Lee", "groups": []string{"ops"}})
	ann, admin := s.stranger(), s.signIn("admin")
	ann.get("/signin/oidc").says("People")
	admin.post("/people/remove", "subject", "u1").says("Ann Lee", "Let back")
	ann.get("/signin/oidc").is(http.StatusForbidden).says("An admin has removed this account")
	admin.post("/people/readmit", "subject", "u1").hides("Let back")
	ann.get("/signin/oidc").says("People")
}

func TestARevokedTokenAndSessionEndOnASecondInstance(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := startOn(t, database, "", true)
		admin, ann := s.signIn("admin"), s.member("ann")
		second := &site{t: t, url: servertest.Start(t, database, "external-url: "+s.url).URL + subPath}
		// Cookies go by the host, so the same browser is signed in on the other port too.
		annThere := &reader{site: second, client: ann.client}
		mint := func() answer { return ann.post("/account/tokens", "label", "mine", "ttl", "1d") }
		made := mint()
		first, other := made.find(revealed), mint().find(revealed)
		annThere.get("/account").says("API tokens")
		annThere.asks(first).is(http.StatusOK)

		ann.post("/account/tokens/revoke", "id", made.find(`name="id" value="(.+?)"`))
		annThere.asks(first).is(http.StatusUnauthorized)
		annThere.asks(other).is(http.StatusOK)
		admin.post("/people/remove", "subject", "ann")
		annThere.asks(other).is(http.StatusUnauthorized)
		annThere.get("/account").says("<h1>Sign in")
	})
}

func TestTheWayInForSomeoneWithNoPasswordIsAnAdmin(t *testing.T) {
	t.Parallel()
	r := start(t, "").stranger()
	r.get("/signin").says("Ask an admin").hides("signin-link")
	r.get("/signin/link?token=used").says("ask an admin").hides("signin-link")
}

func TestRefusedAttemptsAreLoggedWithoutWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.member("ann")
	r := s.stranger()
	r.post("/signin", "subject", "typed-in-the-wrong-field", "password", "typed guess")
	r.get("/signin/link?token=typed-link")
	r.asks("typed-token")
	for locked := 0; locked < 3; {
		if r.post("/signin", "subject", "Ann", "password", "typed guess").StatusCode == http.StatusTooManyRequests {
			locked++
		}
	}
	answer{t: t, text: s.instance.Log()}.hides("typed").says(
		`msg="signed in" method=link subject=ann client=127.0.0.1`,
		`level=WARN msg="sign-in failed" method=password subject=ann client=127.0.0.1`,
		`msg="sign-in failed" method=password subject="" client=127.0.0.1`,
		`msg="sign-in failed" method=link`,
		`level=WARN msg="sign-in locked out after too many attempts" method=password subject=ann client=127.0.0.1`,
		`msg="token refused"`,
	)
}

func TestAMembersFormNeitherPublishesAServiceNorWithdrawsItUnasked(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	ann := s.member("ann")
	ann.get("/new/service").hides(`name="public"`)
	ann.post("/new/service", "version", "0", "kind", "heartbeat", "name", "job", "title", "Public API", "public", "on").says("Saved")
	s.stranger().get("/status").hides("Public API")

	job := s.api("GET /services/job", nil)
	job["public"] = true
	s.api("PUT /services/job", job)
	ann.get("/services/job/edit").find(`(name="public"[^>]* checked)`)
}

func TestAWindowsTitleIsShownOnlyToThoseWhomItsPlannerChose(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "shop", Group: "Shop", Public: true})
	s.add(monitor.Service{Name: "payroll"})
	s.api("PUT /services/shop/members/ann", object{"role": "viewer"})
	for name, window := range map[string]object{
		"all":       {"title": "Payroll: everything"},
		"group":     {"title": "Payroll: a group", "groups": []string{"Shop"}},
		"both":      {"title": "Payroll: two services", "services": []string{"shop", "payroll"}},
		"withdrawn": {"title": "Payroll: a slip", "public": true},
		"members":   {"title": "For members", "services": []string{"shop"}},
		"chosen":    {"title": "For everyone", "public": true},
	} {
		window["name"], window["start"], window["duration"] = name, time.Now(), "1h"
		s.api("POST /maintenance", window)
	}
	s.api("PUT /maintenance/withdrawn", object{"title": "Payroll: a slip", "start": time.Now().Add(time.Hour), "duration": "1h"})

	for _, route := range []string{"/status", "/status/feed.atom"} {
		s.stranger().get(route).says("For everyone").hides("Payroll", "For members")
	}
	ann := s.member("ann")
	ann.get("/maintenance").says("For everyone", "For members").hides("Payroll")
	ann.get("/").hides("Payroll")
	ann.get("/services/shop").hides("Payroll")
	s.signIn("admin").get("/maintenance").says("Payroll: everything", "Payroll: a group", "Payroll: two services")
}
