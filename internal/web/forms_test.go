package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestACollidingEditSaysSoAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	r := s.signIn("admin")
	const version = `name="version" value="(\d+)"`
	for _, c := range []struct {
		route, field, typed, theirs string
		stored                      object
		form                        []string
	}{
		{"/services/x", "title", "Mine", "Theirs", object{"url": s.target}, []string{"kind", "url", "url", s.target}},
		{"/channels/x", "groupWait", "7s", "9s", object{"slack": s.target}, []string{"slack", s.target, "group-wait", "7s"}},
		{"/maintenance/x", "title", "Mine", "Theirs", object{"cron": "0 2 * * *", "duration": "1h"}, []string{"repeats", "yes", "cron", "0 2 * * *", "duration", "1h"}},
	} {
		c.stored["name"] = "x"
		s.api("POST "+strings.TrimSuffix(c.route, "/x"), c.stored)
		page := strings.Replace(c.route, "services/x", "services/x/edit", 1)
		read := r.get(page).find(version)
		c.stored[c.field] = c.theirs
		s.api("PUT "+c.route, c.stored)

		form := append([]string{c.field, c.typed}, c.form...)
		refused := r.post(page, append(form, "version", read)...).is(http.StatusConflict).
			says("Someone else changed this", `value="`+c.typed+`"`, "The saved version has: <bdi>"+c.theirs)
		if got := s.api("GET "+c.route, nil)[c.field]; got != c.theirs {
			t.Errorf("%s: the refused edit left %q", c.route, got)
		}
		r.post(page, append(form, "version", refused.find(version))...).says("Saved.")
		if got := s.api("GET "+c.route, nil)[c.field]; got != c.typed {
			t.Errorf("%s: saving again left %q", c.route, got)
		}
	}
}

func TestARefusedFormNamesTheFieldAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	form := []string{"version", "0", "kind", "url", "name", "api", "title", "Typed with care", "url", s.target}
	r := s.signIn("admin")
	r.post("/new/service", append(form, "conditions", "[STATSU] == 200")...).is(http.StatusBadRequest).says("Up when: ", "[STATSU] == 200</textarea>", "Typed with care")
	r.post("/new/service", append(form, "interval", "often")...).is(http.StatusBadRequest).says("Every: ", `value="often"`)
	r.post("/new/service", append(form, "body", strings.Repeat("x", 1<<20))...).is(http.StatusRequestEntityTooLarge)
	r.post("/new/service", form...).says("Saved.")
	r.post("/new/service", form...).is(http.StatusConflict).says("is taken", "Typed with care")
}

func TestWhatComesFromTheFileHasNoForm(t *testing.T) {
	t.Parallel()
	r := start(t, `
channels: { ops: { webhook: "http://127.0.0.1:1" } }
maintenance: [{ name: nightly, cron: "0 2 * * *", duration: 1h }]
services: [{ name: backup, heartbeat: { every: 24h, token: a-token-that-is-long-enough } }]
`).signIn("admin")
	for _, route := range []string{"/services/backup/edit", "/channels/ops", "/maintenance/nightly"} {
		r.get(route).is(http.StatusConflict).says("comes from the config file")
	}
}

func TestSavingAnUntouchedFormKeepsEveryKeyAndSecret(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.api("POST /services", object{
		"name": "api", "url": s.target + "/?token=hush-query", "paused": true, "headers": object{"Authorization": "hush-header"}, "body": "a\r\nb", "method": "POST",
	})
	before := *must(s.store.Catalog(t.Context())).Services["api"]
	r := s.signIn("admin")
	for _, route := range []string{"/", "/services/api"} {
		r.get(route).says(s.target).hides("hush")
	}
	page := r.get("/services/api/edit").hides("hush")
	r.post("/services/api/edit", "version", page.find(`name="version" value="(\d+)"`), "kind", "url", "follow-redirects", "on", "method", "POST",
		"url", page.find(`id="field-url".* value="(.+?)"`), "headers", page.find(`id="field-headers".*\n(.+)</textarea>`), "body", "a\r\nb").says("Saved.")
	after := *must(s.store.Catalog(t.Context())).Services["api"]
	after.Meta.Version = before.Meta.Version
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("the service changed (-before +after):\n%s", diff)
	}
}

func TestAnOwnerHandlesAnOutageFromThePages(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	r := s.signIn("admin")
	channel := []string{"version", "0", "name", "ops", "webhook", s.target}
	r.post("/new/channel?kind=webhook", append(channel, "test", "now")...).says("The test message was accepted")
	r.post("/new/channel?kind=webhook", channel...).says("Saved.", "ops")
	r.post("/channels/ops", "version", "1", "test", "now").says("a test needs this").hides("accepted")
	s.add(monitor.Service{Name: "api", Alert: monitor.Alert{Channels: []string{"ops"}}})
	s.record("api", monitor.Down, "refused", 3)

	incident := s.incident("api")
	r.post(incident + "/acknowledge").says("Acknowledged by <bdi>admin")
	note := r.post(incident+"/notes", "text", "Looking").says("Looking", "Members only").find(`formaction="` + subPath + `([^"]+/delete)"`)
	r.post(note).says("The note is deleted").hides("Looking")

	tried := func(times int) (found monitor.Delivery) {
		testkit.Eventually(t, fmt.Sprint("the alert was sent ", times, " times"), func() bool {
			found = must(s.store.Deliveries(t.Context(), "api", 0, 1))[0]
			return len(found.Attempts) == times
		})
		return found
	}
	delivery := tried(1)
	r.get("/services/api/deliveries").says("Delivered", "Accepted", delivery.Event.ID)
	r.post(fmt.Sprint("/services/api/deliveries/", delivery.ID, "/resend")).says("sent again")
	tried(2)

	silence := r.post("/services/api/silence", "for", "1h").says("are silenced until").find(`formaction="` + subPath + `(/silences/.+?)"`)
	r.post(silence, "next", "/services/api").says("The silence has ended").hides("are silenced until")
	r.get("/services/api/export?format=csv").says("service,", "refused")
	r.post("/services/api/pause").says("<title>Paused: api")
	r.post("/services/api/resume").says("<title>No data: api")
	r.post("/channels/ops/delete").hides("is deleted")
	r.post("/services/api/archive").says("You have no services yet")
	r.post("/services/api/restore").says("The service is back")
}

func TestMaintenanceIsPlannedOnThePlannersClock(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	r := s.signIn("admin")
	r.post("/new/maintenance", "version", "0", "repeats", "no", "start", "2090-07-01T02:00", "timezone", "Europe/Berlin", "duration", "1h").says("Saved.")
	window := must(s.store.Catalog(t.Context())).Windows[0]
	if want := time.Date(2090, time.July, 1, 0, 0, 0, 0, time.UTC); !window.Start.Equal(want) {
		t.Errorf("it starts at %v, want %v", window.Start, want)
	}
	r.get("/maintenance/" + window.Name).says(`value="2090-07-01T02:00"`)
	r.post("/maintenance/" + window.Name + "/delete").says("Nothing is planned")
}

func TestAHeartbeatsAddressIsShownOnceAndWorks(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	r := s.signIn("admin")
	ping := r.post("/new/service", "version", "0", "name", "backup", "kind", "heartbeat", "heartbeat.every", "24h").find(`id="secret".*? value="` + s.url + `(.+?)"`)
	s.stranger().get(ping).is(http.StatusOK)
	r.get("/services/backup").says("<title>Up: backup").hides(strings.TrimPrefix(ping, "/ping/"))
}
