package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

const shownSecret = `id="secret".*? value="(.+?)"`

func TestAFormThatIsSentTwiceCountsOnceAndBothGetItsResult(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		s := startOn(t, database, "", true)
		admin := s.signIn("admin")
		admin.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		for route, values := range map[string][]string{
			"/new/service":   {"version", "0", "name", "job", "kind", "heartbeat"},
			"/people/invite": {"subject", "ann"},
		} {
			var clicks sync.WaitGroup
			var results [2]string
			for i := range results {
				clicks.Go(func() {
					results[i] = admin.post(route, append([]string{"once", "page"}, values...)...).is(http.StatusSeeOther).Header.Get("Set-Cookie")
				})
			}
			clicks.Wait()
			if results[0] != results[1] {
				t.Errorf("%s has two results: %q", route, results)
			}
			admin.get("/").says("not shown again", "Copy").find(shownSecret)
		}
	})
}

func TestANoteIsNotLostToARefusalOrToTheEndOfASession(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	s.record("api", monitor.Down, "refused", 3)
	admin, notes, here := s.signIn("admin"), s.incident("api")+"/notes", "/services/api/incidents?cursor="
	admin.post(notes, "text", "half a \a thought").says("not text", "thought")
	if at := admin.post(notes, "text", "see https://example.org/a_(b).", "here", here).says(`href="https://example.org/a_%28b%29"`).Request.URL; !strings.Contains(at.String(), here+"#incident-") {
		t.Errorf("the note leads to %s", at)
	}
	s.check(s.store.RevokeSubject(t.Context(), "admin"))
	admin.post(notes, "text", "a long story").says("Not saved", "a long story")
}

func TestAWindowIsPickedAndItsSlipsAreRefusedAtTheirFields(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api", Title: "Public API"})
	admin := s.signIn("admin")
	admin.get("/new/maintenance").says(`value="api"`, "Public API", "Sunday")
	plan := func(pairs ...string) answer {
		return admin.post("/new/maintenance", append(pairs, "version", "0", "services", "api", "duration", "2h")...)
	}
	plan("repeats", "no", "start", "2020-01-01T10:00").says("Starts: this window would be over")
	plan("repeats", "no", "start", "20300-01-01T10:00").says("Starts: give a date with a year of four digits")
	plan("repeats", "yes", "cron", "0 * * * *").says("Lasts: it starts again after 1h")
	plan("repeats", "yes", "cron", "0 2 * * *", "timezone", "Local").says(`Time zone: "Local" is not`)
	plan("repeats", "weekly", "at", "02:30").says("On: choose")
	plan("repeats", "weekly", "at", "02:30", "days", "SAT", "days", "SUN").says("Saved", "30 2 * * SAT,SUN")
	admin.get("/maintenance/"+must(s.store.Catalog(t.Context())).Windows[0].Name).says(`value="weekly" checked`, `value="SUN" checked`, `value="02:30"`)
}

func TestAHeartbeatsAddressIsShownWheneverItsTokenIsNew(t *testing.T) {
	t.Parallel()
	admin := start(t, "").signIn("admin")
	ping := func(address string, want int) {
		t.Helper()
		admin.get(strings.TrimPrefix(address, admin.url)).is(want)
	}
	first := admin.post("/new/service", "version", "0", "name", "job", "kind", "heartbeat", "heartbeat.token", "a/b#c?d%e").says("never late").find(shownSecret)
	ping(first, http.StatusOK)
	ping(admin.post("/services/job/edit", "version", "1", "kind", "heartbeat", "heartbeat.token", "").find(shownSecret), http.StatusOK)
	ping(first, http.StatusNotFound)
}

func TestAFormSpeaksInItsOwnWords(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	admin := s.signIn("admin")
	admin.post("/new/service", "version", "0", "name", "api", "kind", "url").says("Address: give the address")
	admin.post("/new/service", "version", "0", "name", "api", "kind", "url", "url", s.target, "locations", "mars", "test", "now").says("from this server", "no agent serves")
	admin.get("/new/channel?kind=smtp").says(`type="password" id="field-secret"`)
	admin.post("/new/channel?kind=smtp", "version", "0", "name", "mail", "smtp", "smtp://me@127.0.0.1:1", "secret", " pw ", "from", "a@b.c", "to", "d@e.f").says("Saved")
	if got := must(s.store.Catalog(t.Context())).Channels["mail"].Secret; got != " pw " {
		t.Errorf("the password is %q", string(got))
	}
	admin.get("/account").says("acts as a member")
	admin.post("/silences/99/end").is(http.StatusOK).says("already gone")
}

func TestACollisionSaysWhatTheOtherChangedAndKeepsBoth(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.api("POST /services", object{"name": "api", "url": s.target, "title": "Old"})
	admin := s.signIn("admin")
	opened := admin.get("/services/api/edit").find(`name="opened" value="(.+?)"`)
	s.api("PUT /services/api", object{"url": s.target, "title": "Theirs", "paused": true})
	admin.post("/services/api/edit", "version", "1", "opened", opened, "kind", "url", "url", s.target, "title", "Old", "group", "Mine").is(http.StatusConflict).
		says("Title → <bdi>Theirs", "Checks → <bdi>paused", `value="Theirs"`, `value="Mine"`).hides("Group →")
}

func TestAChannelShowsWhoUsesIt(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.api("POST /channels", object{"name": "ops", "webhook": s.target})
	for _, name := range []string{"api", "web"} {
		s.add(monitor.Service{Name: name, Alert: monitor.Alert{Channels: []string{"ops"}}})
	}
	admin := s.signIn("admin")
	admin.get("/channels/ops").says("/services/api/deliveries", "/services/web/deliveries", "Delete the channel ops?")
	admin.post("/channels/ops/delete").says("take it out of api, web")
}

func TestAnOwnerRestoresWhatTheyArchivedAndItBlocksNoOtherEdit(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	ann := s.member("ann")
	job := func(name string) answer {
		return ann.post("/new/service", "version", "0", "name", name, "kind", "heartbeat", "heartbeat.token", "shared-token")
	}
	job("first").says("Saved")
	ann.post("/new/service", "version", "0", "name", "child", "kind", "heartbeat", "depends-on", "first").says("Saved")
	window := object{"name": "work", "services": []string{"first"}, "cron": "@daily", "duration": "1h"}
	s.api("POST /maintenance", window)
	ann.get("/services/first/edit").says("you can restore it")
	ann.post("/services/first/archive")
	ann.post("/services/child/edit", "version", "1", "kind", "heartbeat", "depends-on", "first").says("Saved")
	s.api("PUT /maintenance/work", window)
	job("first").says("Restore it instead")
	s.member("bob").post("/services/first/restore").is(http.StatusNotFound)

	job("second").says("Saved")
	ann.get("/archive").says("/services/first/restore")
	ann.post("/services/first/restore").says("Its token now belongs to second")
	ann.post("/services/second/archive")
	ann.post("/services/first/restore").says("The service is back")
}

func TestPeopleAreNamedAndWhatBecomesOfThemIsSaid(t *testing.T) {
	t.Parallel()
	s := start(t, `auth: {issuer: "http://127.0.0.1:1", audience: tocsin}`)
	s.add(monitor.Service{Name: "api"})
	session := store.Ticket{Digest: "d", Kind: store.SessionTicket, Subject: "u-17", ExpiresAt: time.Now()}
	s.check(s.store.SignInFromProvider(t.Context(), store.Account{Subject: "u-17", Name: "Ann Lee", ProviderID: "http://127.0.0.1:1 p"}, session))
	s.check(s.store.AddAccount(t.Context(), "late", true))
	admin := s.signIn("admin")
	admin.post("/services/api/members", "subject", "u-17", "role", "owner").says("Ann Lee").hides("No account")
	admin.post("/services/api/members", "subject", "anm", "role", "viewer").says("no account has the name anm", "No account")
	token, _, err := s.auth.Issue(t.Context(), auth.Grant{Subject: "u-17", Scope: "monitor", TTL: time.Hour})
	s.check(err)
	s.stranger().send("POST", "/api/v1/monitoring/silences", `{"service": "api", "duration": "1h"}`, "Authorization", "Bearer "+token).is(http.StatusCreated)
	admin.get("/").says("Silenced by <bdi>Ann Lee</bdi> until")
	admin.post("/services/api/members/remove", "subject", "u-17").says("no owner now")
	admin.get("/people").says("Invitation expired")
	admin.post("/people/reinvite", "subject", "late").says("API tokens go on working", "Invited until").hides("Invitation expired")
	admin.post("/people/admin", "subject", "late").says("API tokens are revoked")
}

func TestTheDashboardSaysWhichWindowHoldsAServiceAndUntilWhen(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	s.api("POST /maintenance", object{"title": "New disks", "start": time.Now(), "duration": "1h"})
	admin := s.signIn("admin")
	admin.get("/").says("New disks</bdi> until <time")
	admin.get("/services/api").says("In maintenance until <time", "New disks")
}

func TestAJobsReasonKeepsItsLinesAndIsFoldedIfLong(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	storetest.Create(t, s.store, &monitor.Service{Name: "job", Heartbeat: &monitor.Heartbeat{Token: secret.Text("job-token")}})
	s.stranger().send("POST", "/ping/job-token/fail", "since 2026-03-01T12:00:00Z\r\ntwo\nthree\nfour").is(http.StatusOK)
	s.signIn("admin").get("/services/job").says(`<details class="reason">`, `<time datetime="2026-03-01T12:00:00.000Z"`, "\ntwo\nthree")
}

func TestASignInThatTheProviderRefusesSaysWhy(t *testing.T) {
	t.Parallel()
	provider := startProvider(t)
	for settings, want := range map[[2]string]string{
		{provider.URL + "/", "x"}: "to the last slash",
		{provider.URL, "x"}:       "not assigned to this application",
	} {
		start(t, signOn(settings[0], settings[1])).stranger().get("/signin/oidc").says(want)
	}
	provider.SignInAs(map[string]any{"sub": "u1"})
	start(t, signOn(provider.URL, "wrong")).stranger().get("/signin/oidc").says("check auth.client-id and auth.client-secret")
}

func TestSingleSignOnWorksInTwoTabsAndAfterBack(t *testing.T) {
	t.Parallel()
	provider := startProvider(t)
	provider.SignInAs(map[string]any{"sub": "u1"})
	r := start(t, signOn(provider.URL, "")).stranger()
	r.client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if strings.HasSuffix(next.URL.Path, "/callback") {
			return http.ErrUseLastResponse
		}
		return nil
	}
	callbacks := map[string]string{}
	for _, wanted := range []string{"/account", "/maintenance"} {
		callbacks[wanted] = strings.TrimPrefix(r.get("/signin/oidc?next="+url.QueryEscape(wanted)).Header.Get("Location"), r.url)
	}
	for range 2 {
		for wanted, callback := range callbacks {
			if at := r.get(callback).is(http.StatusOK).Request.URL.Path; at != subPath+wanted {
				t.Errorf("the tab that wanted %s is at %s", wanted, at)
			}
		}
	}
}

func TestARestoreClosesNoCircleAndFindsItsWindowAgain(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	ann := s.member("ann")
	ann.post("/new/service", "version", "0", "name", "c", "kind", "heartbeat")
	ann.post("/new/service", "version", "0", "name", "a", "kind", "heartbeat", "depends-on", "c")
	ann.post("/new/service", "version", "0", "name", "b", "kind", "heartbeat", "depends-on", "a")
	s.api("POST /maintenance", object{"name": "work", "services": []string{"a", "b"}, "cron": "@daily", "duration": "1h"})
	ann.post("/services/a/archive")
	ann.post("/services/c/edit", "version", "1", "kind", "heartbeat", "depends-on", "b").says("Saved")
	ann.post("/services/a/restore").says("now depends on it")
	ann.post("/maintenance/work", "version", "1", "services", "b", "repeats", "yes", "cron", "@daily", "duration", "2h").says("Saved")
	if covered := must(s.store.Catalog(t.Context())).Windows[0].Services; len(covered) != 2 {
		t.Errorf("the window covers %v", covered)
	}
}
