package web_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// feed is what Python's feedparser makes of ours.
type feed struct {
	Link    string
	Updated time.Time
	Items   []struct {
		Title, Content string
		Updated        time.Time
	}
}

const readFeed = `
import feedparser, json, sys
read = feedparser.parse(sys.stdin.buffer.read())
assert read.version == "atom10" and not read.bozo, read
items = [dict(Title=e.title, Content=e.content[0].value, Updated=e.updated) for e in read.entries]
json.dump(dict(Link=read.feed.link, Updated=read.feed.updated, Items=items), sys.stdout)`

func (r *reader) feed() (f feed) {
	r.t.Helper()
	parser := exec.CommandContext(r.t.Context(), cmp.Or(os.Getenv("PYTHON"), "/usr/bin/python3"), "-c", readFeed)
	parser.Stdin, parser.Stderr = strings.NewReader(r.get("/status/feed.atom").is(http.StatusOK).text), os.Stderr
	read, err := parser.Output()
	r.check(cmp.Or(err, json.Unmarshal(read, &f)))
	return f
}

func TestHeadlineRowListFeedAndBadgeTellOneState(t *testing.T) {
	t.Parallel()
	maintain := func(s *site) { s.api("POST /maintenance", object{"start": time.Now(), "duration": "1h"}) }
	for name, c := range map[string]struct {
		failures int
		then     func(*site)
		word     string
		entry    string
	}{
		"one failure":           {1, func(*site) {}, "Up", ""},
		"an outage":             {3, func(*site) {}, "Down", "Shop is down"},
		"a window in an outage": {3, maintain, "Down", "Shop is down"},
		"one good check":        {3, func(s *site) { s.record("shop", monitor.Up, "", 1) }, "Down", "Shop is down"},
		"a recovery":            {3, func(s *site) { s.record("shop", monitor.Up, "", 2) }, "Up", "Shop was down"},
		"a pause in an outage":  {3, func(s *site) { s.api("POST /services/shop/pause", nil) }, "Paused", "until its checks stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, "")
			s.add(monitor.Service{Name: "shop", Title: "Shop", Public: true})
			s.record("shop", monitor.Down, "refused", c.failures)
			c.then(s)
			r := s.stranger()
			shown := r.get("/status")
			down := c.word == "Down"
			if row := shown.find(`(?s)<h3><bdi>Shop</bdi></h3>.*?</svg>(\w+)`); row != c.word ||
				strings.Contains(shown.text, "1 service is down") != down || strings.Contains(shown.text, "Happening now") != down ||
				strings.Contains(shown.find(`rel="icon".*?href="(.+?)"`), "down") != down {
				t.Errorf("the row says %s, on a page that says %s", row, shown.gist())
			}
			if badge := r.get("/badge/shop/status.svg").text; !strings.Contains(strings.ToLower(badge), ">"+strings.ToLower(c.word)+"<") {
				t.Errorf("the badge is %s", badge)
			}
			if feed := r.feed(); c.entry == "" && len(feed.Items) > 0 || c.entry != "" && !strings.Contains(feed.Items[0].Title, c.entry) {
				t.Errorf("the feed is %v", feed)
			}
		})
	}
}

func TestAFeedsDatesOnlyMoveOn(t *testing.T) {
	t.Parallel()
	began := time.Now().Add(-time.Second)
	s := start(t, "")
	r := s.stranger()
	if empty := r.feed(); empty.Updated.Before(began) {
		t.Errorf("an empty feed is %v", empty)
	}
	s.add(monitor.Service{Name: "shop", Public: true})
	s.record("shop", monitor.Down, "refused", 3)
	s.api("POST /maintenance", object{"title": "Backdated", "public": true, "start": time.Now().Add(-2 * time.Hour), "duration": "1h"})
	s.api("POST /maintenance", object{"name": "disks", "title": "New disks", "public": true, "start": time.Now(), "duration": "1h"})
	s.api("DELETE /maintenance/disks", nil)
	notes := s.incident("shop") + "/notes"
	note := s.api("POST "+notes, object{"text": "See https://example.org/why.", "public": true})
	deleted := time.Now()
	testkit.Eventually(t, "the note is shown", func() bool { return strings.Contains(r.get("/status").text, `<a href="https://example.org/why"`) })
	r.get("/status").says("Past maintenance", "New disks").hides("Backdated")
	s.api(fmt.Sprint("DELETE ", notes, "/", note["id"]), nil)
	testkit.Eventually(t, "the note is gone", func() bool { return !strings.Contains(r.feed().Items[0].Content, "why") })
	if feed := r.feed(); feed.Items[0].Updated.Before(deleted) || feed.Items[1].Title != "New disks is over" {
		t.Errorf("after %s the feed is %v", deleted, feed)
	}
}

func TestTheStatusPageIsWholeOnAHostOfItsOwn(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	routes := http.NewServeMux()
	for _, route := range []string{"/status", "/status/", "/assets/"} {
		routes.Handle(route, httputil.NewSingleHostReverseProxy(must(url.Parse(s.direct))))
	}
	public := httptest.NewServer(routes)
	defer public.Close()
	r := (&site{t: t, url: public.URL}).stranger()
	for _, route := range []string{"/status", "/status/"} {
		shown := r.get(route)
		for _, link := range []string{`rel="stylesheet" href="(.+?)"`, `rel="alternate".*?href="(.+?)"`} {
			r.get(must(shown.Request.URL.Parse(shown.find(link))).Path).is(http.StatusOK)
		}
	}
	if got := r.feed().Link; got != public.URL+"/status" {
		t.Errorf("the feed links to %s", got)
	}
}

func TestLongListsComeInPagesThatFollowEdits(t *testing.T) {
	t.Parallel()
	s := start(t, "metrics: { public: true }")
	declared := store.Declared{Partial: true}
	var results []monitor.Result
	for i := range 501 {
		name := fmt.Sprintf("s%03d", i)
		declared.Services = append(declared.Services, &monitor.Service{Name: name, URL: "http://127.0.0.1:1", Locations: []string{"afar"}, Public: true})
		results = append(results, monitor.Result{Service: name, Location: "afar", Status: monitor.Up, CheckedAt: time.Now()})
	}
	s.check(s.store.Sync(t.Context(), "", declared))
	storetest.Record(t, s.store, results...)
	s.record("s500", monitor.Down, "refused", 3)
	r := s.stranger()
	r.get("/status").says("Needs attention", ">s500<", ">s498<").hides(">s499<")
	r.get("/status?page=2").says(">s499<").hides(">s498<")
	r.get("/status/api/v2/summary.json").says(`"name":"s500","status":"major_outage"`).hides(`"name":""`, "[null]")
	if n := strings.Count(r.get("/metrics").says("tocsin_database_up 1", "tocsin_incidents_open 1").text, "\ntocsin_service_up{"); n != 501 {
		t.Errorf("the metrics have %d services", n)
	}

	first := s.api("GET /services?size=500", nil)
	s.api("DELETE /services/s500", nil)
	s.api("POST /services", object{"name": "t", "heartbeat": object{}})
	rest := s.api(fmt.Sprint("GET /services?size=500&cursor=", first["nextCursor"]), nil)
	if items, _ := rest["items"].([]any); len(items) != 1 || !strings.Contains(fmt.Sprint(items[0]), "name:t") || rest["nextCursor"] != nil {
		t.Errorf("the second page is %v", rest)
	}
}
