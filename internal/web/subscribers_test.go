package web_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/mailtest"
)

// mailingPages are acme, on a domain, and zeta. Both mail through a server.
func mailingPages(server *mailtest.Server) string {
	return fmt.Sprintf(`
channels: {news: {smtp: "smtp://%s", from: "Status <status@example.org>", to: ops@example.org}}
status-pages:
  acme: {title: Acme Größe, match: {groups: [Acme]}, domain: status.acme.example, subscribe: {mail: news}}
  zeta: {title: Zeta, match: {groups: [Zeta]}, subscribe: {mail: news}}`, server.Address)
}

// linkIn returns the route of a mail's link, which must be on acme's domain.
func linkIn(t testing.TB, text, kind string) string {
	t.Helper()
	found := regexp.MustCompile(`http://status\.acme\.example(/` + kind + `\?token=[\w.]+)`).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("there is no link to %s in %q", kind, text)
	}
	return found[1]
}

func (r *reader) subscribe(server *mailtest.Server, address string) {
	r.t.Helper()
	r.post("/subscribe", "address", address).says("Check your mail")
	r.post(linkIn(r.t, server.Await(address, 1).Text, "confirm")).says("You are subscribed")
}

func TestASubscriberConfirmsHearsOfIncidentsAndLeavesInOneClick(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		server := mailtest.New(t).Start()
		s := startOn(t, database, mailingPages(server), true)
		s.add(monitor.Service{Name: "shop", Title: "Shop", Group: "Acme", Public: true})
		s.add(monitor.Service{Name: "other", Title: "secret title", Group: "Zeta", Public: true})
		r, received := s.on("status.acme.example"), 1
		const ann, bob, unsure = "ann@example.org", "bob@example.org", "unsure@example.org"
		r.subscribe(server, ann)
		r.subscribe(server, bob)
		r.post("/subscribe", "address", unsure)
		r.get(linkIn(t, server.Await(unsure, 1).Text, "confirm")).says("Confirm your subscription")

		hears := func(subject, text string) mailtest.Mail {
			t.Helper()
			received++
			server.Await(bob, received)
			mail := server.Await(ann, received)
			if mail.Subject != "[Acme Größe] "+subject || !strings.Contains(mail.Text, text) || strings.Contains(mail.Text, "secret") {
				t.Fatalf("mail %d is %q: %s", received, mail.Subject, mail.Text)
			}
			return mail
		}
		s.api("POST /written-incidents", object{"title": "secret trouble", "impact": "major", "services": []string{"other"}, "text": "secret"})
		posted := s.api("POST /written-incidents", object{"title": "Slow", "impact": "minor", "services": []string{"shop", "other"}, "text": "We are *looking*."})
		hears("Investigating: Slow", "We are *looking*.")
		s.api(fmt.Sprint("POST /written-incidents/", posted["id"], "/updates"), object{"status": "resolved", "text": "A disk."})
		hears("Resolved: Slow", "A disk.")

		s.record("shop", monitor.Down, "secret reason", 3)
		hears("Shop is down", "Since ")
		s.api("POST "+s.incident("shop")+"/notes", object{"text": "secret note"})
		s.api("POST "+s.incident("shop")+"/notes", object{"text": "We are on it.", "public": true})
		hears("Update on Shop", "We are on it.")
		for range monitor.DefaultAfterSuccesses {
			storetest.Record(t, s.store, monitor.Result{Service: "shop", Location: "afar", Status: monitor.Up, CheckedAt: time.Now()})
		}
		hears("Shop is up again", "It was down from")
		s.api("POST /maintenance", object{"name": "disks", "title": "New disks", "public": true, "start": time.Now().Add(time.Hour), "duration": "1h"})
		hears("Planned: New disks", ": Shop")
		s.api("DELETE /maintenance/disks", nil)
		last := hears("Cancelled: New disks", "It was planned for")

		leave := linkIn(t, last.Header.Get("List-Unsubscribe"), "unsubscribe")
		r.get(leave).says("no more mail")
		r.post(leave + "0").is(http.StatusNotFound)
		r.post(strings.Replace(leave, "unsubscribe", "confirm", 1)).is(http.StatusNotFound)
		s.stranger().post("/status/zeta" + leave).is(http.StatusNotFound)
		if listed := s.api("GET /status-pages/acme/subscribers", nil); listed["total"] != 2.0 {
			t.Errorf("before the click the list is %v", listed)
		}
		for range 2 {
			r.send(http.MethodPost, leave, last.Header.Get("List-Unsubscribe-Post")).is(http.StatusOK).says("You are unsubscribed")
		}
		s.api("POST /written-incidents", object{"title": "Later", "impact": "none", "text": "News."})
		server.Await(bob, received+1)
		testkit.Eventually(t, "no mail waits", func() bool { return s.api("GET /status-pages/acme/subscribers", nil)["waiting"] == 0.0 })
		counts := map[string]int{}
		for _, address := range server.Recipients() {
			counts[address]++
		}
		if want := map[string]int{ann: received, bob: received + 1, unsure: 1}; !maps.Equal(counts, want) || last.Header.Get("List-Unsubscribe-Post") != "List-Unsubscribe=One-Click" {
			t.Errorf("the server got %v, want %v; the last header is %v", counts, want, last.Header)
		}

		id := must(s.store.Subscribers(t.Context(), "acme", bob, 0, 1))[0].ID
		s.signIn("admin").post(fmt.Sprint("/status-pages/acme/subscribers/", id, "/delete")).says("The subscriber is removed", "0 confirmed")
		kept := s.instance.Log() + fmt.Sprint(must(s.store.Audit(t.Context(), store.AuditQuery{Among: store.Among{All: true}, Limit: 100})))
		if _, token, _ := strings.Cut(leave, "="); strings.Contains(kept, ann) || strings.Contains(kept, bob) || strings.Contains(kept, token) {
			t.Errorf("an address or a token is in a log: %s", kept)
		}
	})
}

func TestTheFormAnswersAlikeAndMailsAStrangerOnceADayAcrossPagesAndInstances(t *testing.T) {
	t.Parallel()
	server, database := mailtest.New(t).Start(), servers.PostgresURL(t)
	s := startOn(t, database, mailingPages(server), true)
	second := &site{t: t, direct: servertest.Start(t, database, string(must(os.ReadFile(s.instance.ConfigPath)))).URL}
	acme := s.on("status.acme.example")
	acme.subscribe(server, "known@example.org")

	want := acme.post("/subscribe", "address", "stranger@example.org").is(http.StatusOK).text
	for _, address := range []string{"known@example.org", "stranger@example.org", "Stran.ger+again@EXAMPLE.org"} {
		for _, r := range []*reader{acme, second.on("status.acme.example")} {
			if r.post("/subscribe", "address", address).is(http.StatusOK).text != want {
				t.Errorf("%s gets another answer", address)
			}
		}
	}
	s.stranger().post("/status/zeta/subscribe", "address", "stranger@example.org").says("Check your mail")
	testkit.Eventually(t, "no mail waits", func() bool {
		return must(s.store.CountSubscribers(t.Context(), "acme")).Waiting+must(s.store.CountSubscribers(t.Context(), "zeta")).Waiting == 0
	})
	server.Await("stranger@example.org", 1)
	var rows int
	db := storetest.SQL(t, database)
	s.check(db.QueryRowContext(t.Context(), `SELECT count(*) FROM subscribers`).Scan(&rows))
	if got := server.Recipients(); len(got) != 2 || rows != 2 {
		t.Fatalf("%d addresses are stored, and these were mailed: %v", rows, got)
	}

	must(db.ExecContext(t.Context(), `UPDATE mailboxes_asked SET asked_at = asked_at - interval '24 hours'`))
	second.on("status.acme.example").post("/subscribe", "address", "stranger@example.org")
	server.Await("stranger@example.org", 2)
}

func TestTheFormRefusesBadAddressesOtherSitesAndAFlood(t *testing.T) {
	t.Parallel()
	s := start(t, mailingPages(mailtest.New(t))+"\n  quiet: {}")
	r := s.on("status.acme.example")
	for _, address := range []string{
		"", "ann", "ann@localhost", "a@example.org, b@example.org", "Ann <a@example.org>", `"a"@example.org`, "a(x)@example.org", "a%b@example.org",
		"a@example.org\r\nBcc: b@example.org", "a@[127.0.0.1]", "a@127.0.0.1", "a@example.org.", "\xff@example.org", `"><script>@example.org`,
		strings.Repeat("a", 65) + "@example.org", "a@" + strings.Repeat("b.", 130) + "org",
	} {
		if a := r.post("/subscribe", "address", address).is(http.StatusBadRequest).says("address"); strings.Contains(a.text, "<script>") {
			t.Errorf("%q comes back as markup", address)
		}
	}
	r.post("/subscribe", "address", strings.Repeat("a", 5000)).is(http.StatusBadRequest).says("4 KiB")
	r.send(http.MethodPost, "/subscribe", "address=a@example.org", "Sec-Fetch-Site", "cross-site").is(http.StatusForbidden)
	s.stranger().post("/status/quiet/subscribe", "address", "a@example.org").is(http.StatusNotFound)
	for i := range 9 { // That was the first of ten.
		r.post("/subscribe", "address", fmt.Sprint(i, "@bücher.example")).is(http.StatusOK)
	}
	if r.post("/subscribe", "address", "a@example.org").is(http.StatusTooManyRequests).Header.Get("Retry-After") == "" {
		t.Error("the refusal does not say when to try again")
	}
	r.send(http.MethodPost, "/subscribe", "address=a@example.org", "X-Forwarded-For", "127.0.0.2").is(http.StatusOK)
}

func TestNewsOutlastsARestartAndAMailServerThatIsAwayAndOneBadAddress(t *testing.T) {
	t.Parallel()
	server, database := mailtest.New(t), filepath.Join(t.TempDir(), "tocsin.db")
	s := startOn(t, database, mailingPages(server), true)
	for i, address := range []string{"closed@example.org", "ann@example.org"} {
		s.check(errors.Join(s.store.Subscribe(t.Context(), "acme", address, address), s.store.Confirm(t.Context(), "acme", int64(i+1))))
	}
	bulletins := func(withWords int, all int) func() bool {
		return func() bool {
			posted := must(s.store.PostedBulletins(t.Context(), "acme"))
			return len(posted) == all && len(slices.DeleteFunc(posted, func(b monitor.Bulletin) bool { return b.Subject == "" })) == withWords
		}
	}
	var ids []any
	for i, title := range []string{"First", "Mistake", "Second"} {
		ids = append(ids, s.api("POST /written-incidents", object{"title": title, "impact": "none", "text": "News."})["id"])
		testkit.Eventually(t, "it is posted", bulletins(i+1, i+1))
	}
	s.api(fmt.Sprint("DELETE /written-incidents/", ids[1]), nil)
	testkit.Eventually(t, "the mistake is withdrawn", bulletins(2, 3))
	testkit.Eventually(t, "the log says that the server is away", func() bool { return strings.Contains(s.instance.Log(), "cannot mail subscribers") })
	s.instance.Stop()

	server.Start("--smtp-allowed-recipients", "^ann@")
	restarted := servertest.Start(t, database, string(must(os.ReadFile(s.instance.ConfigPath))))
	mail := server.Await("ann@example.org", 1)
	if mail.Subject != "[Acme Größe] Investigating: Second (and 1 more)" || !strings.Contains(mail.Text, "First") || strings.Contains(mail.Text, "Mistake") {
		t.Errorf("the mail is %q: %s", mail.Subject, mail.Text)
	}
	testkit.Eventually(t, "the refused address waits alone", func() bool {
		closed := must(s.store.Subscribers(t.Context(), "acme", "closed@example.org", 0, 1))
		return len(closed) == 1 && closed[0].Failures == 1 && must(s.store.CountSubscribers(t.Context(), "acme")).Waiting == 1
	})
	if log := restarted.Log(); !strings.Contains(log, "refused some subscribers") || strings.Contains(log, "closed@") {
		t.Errorf("the log is %s", log)
	}
}
