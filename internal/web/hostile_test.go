package web_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit"
)

// markup would leave an attribute, a text area or a title, and add elements. It
// ends in Hebrew and an override that is never closed.
const markup = `"'></textarea></title><script>x()</script><u>&amp;]]> שלום` + "\u202eabc"

// hostileSite has markup, after a word that says where it came from, in all that
// people or targets can write.
func hostileSite(t *testing.T, start starter) *site {
	s := start(t, "status-page: "+string(must(json.Marshal(object{"title": "Site" + markup, "description": "About" + markup}))))
	s.outage.Store(new("Body" + markup))
	s.api("POST /channels", object{"name": "ops", "webhook": s.target})
	s.api("POST /services", object{
		"name": "api", "title": "Title" + markup, "group": "Group" + markup, "url": s.target, "body": "Sent" + markup, "method": "POST",
		"public": true, "conditions": []string{"[BODY] == ok"}, "alert": object{"channels": []string{"ops"}, "afterFailures": 1},
	})
	s.api("POST "+s.incident("api")+"/notes", object{"text": "Note" + markup, "public": true})
	testkit.Eventually(t, "the alert was tried", func() bool {
		return slices.ContainsFunc(must(s.store.Deliveries(t.Context(), "api", 0, 1)), func(d monitor.Delivery) bool { return len(d.Attempts) > 0 })
	})
	s.api("POST /silences", object{"service": "api", "duration": "1h", "comment": "Why" + markup})
	s.api("POST /maintenance", object{"name": "work", "title": "Work" + markup, "public": true, "start": time.Now().Add(time.Hour), "duration": "1h"})
	s.api("PUT /services/api/members/"+url.PathEscape("who"+markup), object{"role": "viewer"})
	s.add(monitor.Service{Name: "old", Title: "Old" + markup})
	s.api("DELETE /services/old", nil)
	return s
}

func hostilePages(browser context.Context, t *testing.T, start starter) {
	s := hostileSite(t, start)
	b := s.open(browser)
	b.do(chromedp.EmulateViewport(360, 740))
	b.visit(s.link("who" + markup))
	for route, sources := range map[string]string{
		"/?q=" + url.QueryEscape(markup): "Title Group Body who",
		"/services/api":                  "Title Group Body Why",
		"/services/api/history":          "Title Body",
		"/services/api/incidents":        "Title Body Note",
		"/services/api/deliveries":       "Title Body",
		"/services/api/members":          "Title who",
		"/services/api/edit":             "Title Group Sent",
		"/maintenance":                   "Work Why",
		"/maintenance/work":              "Work",
		"/archive":                       "Old",
		"/channels":                      "who",
		"/people":                        "who",
		"/account":                       "who",
		"/status":                        "Site About Title Group Note Work",
	} {
		b.visit(route)
		shown := b.eval("document.body.textContent + [...document.querySelectorAll('input')].map(i => i.value)")
		for source := range strings.FieldsSeq(sources) {
			if !strings.Contains(shown, source+markup) {
				t.Errorf("%s lacks the whole text of %s:\n%s", route, source, b.text("body"))
			}
		}
		b.want(route+": elements made of text", b.eval("document.querySelectorAll('u, body script').length"), "0")
		b.want(route+": text that can turn its neighbours around", b.eval(unisolated), "")
		b.want(route+": pixels wider than a phone", b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"), "0")
	}
}

// unisolated lists the elements in which the override shares a run of text with our own words.
const unisolated = `[...document.body.querySelectorAll("*")].filter(e => [...e.childNodes].some(n =>
	n.nodeType === Node.TEXT_NODE && /\u202e(?!abc\u2069)/.test(n.data) &&
	!(/isolate|plaintext/.test(getComputedStyle(e).unicodeBidi) && e.childNodes.length === 1) && !e.matches("option, textarea")
)).map(e => e.outerHTML)`

// readXML returns a document's elements and its text.
func readXML(a answer) (elements []string, text string) {
	a.t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(a.is(http.StatusOK).text))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return elements, text
		} else if err != nil {
			a.t.Fatalf("%s: %v in %s", a.asked, err, a.text)
		}
		switch token := token.(type) {
		case xml.StartElement:
			elements = append(elements, token.Name.Local)
		case xml.CharData:
			text += string(token)
		}
	}
}

func TestMarkupStaysTextInBadgesAndTheFeed(t *testing.T) {
	t.Parallel()
	r, label := hostileSite(t, start).stranger(), "?label="+url.QueryEscape(markup)
	const visible = `"'></textarea></title><script>x()</script><u>&amp;]]>`
	for route, want := range map[string]string{
		"/badge/api/status.svg":                  "Title" + visible,
		"/badge/api/uptime.svg" + label:          visible,
		"/badge/api/response-time.svg" + label:   visible,
		"/api/badge/1/status" + label:            visible,
		"/api/badge/1/" + url.PathEscape(markup): visible,
		"/status/feed.atom":                      "\u2068Title" + markup + "\u2069 is down",
	} {
		elements, text := readXML(r.get(route))
		if slices.Contains(elements, "script") || slices.Contains(elements, "u") || !strings.Contains(text, want) {
			t.Errorf("%s has the elements %v and the text %q", route, elements, text)
		}
	}
	if _, text := readXML(r.get("/status/feed.atom")); !strings.Contains(text, "Note"+markup) {
		t.Errorf("the feed lacks the note: %q", text)
	}
}
