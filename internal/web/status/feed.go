package status

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/web/page"
)

// atomFeed follows RFC 4287, where text with no type is plain text.
type atomFeed struct {
	XMLName xml.Name    `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string      `xml:"id"`
	Title   string      `xml:"title"`
	Author  string      `xml:"author>name"`
	Updated time.Time   `xml:"updated"`
	Links   []atomLink  `xml:"link"`
	Entries []atomEntry `xml:"entry"`
}

type atomLink struct {
	Rel  string `xml:"rel,attr"`
	Href string `xml:"href,attr"`
}

type atomEntry struct {
	ID        string    `xml:"id"`
	Title     string    `xml:"title"`
	Published time.Time `xml:"published"`
	Updated   time.Time `xml:"updated"`
	Link      atomLink  `xml:"link"`
	Content   string    `xml:"content"`
}

func (s *server) feed(w http.ResponseWriter, r *http.Request) error {
	p, err := s.published(r.Context(), edition{number: 1})
	if err != nil {
		return err
	}
	var home bytes.Buffer
	if err := xml.EscapeText(&home, []byte(s.site().AsAsked(r).URL(r, "/status"))); err != nil {
		return err
	}
	send(w, "application/atom+xml; charset=utf-8", bytes.Join(p.feed, home.Bytes()))
	return nil
}

// feedOf returns the feed, cut where the page's address goes. It is dated by the report,
// since a note that was deleted changes it too.
func feedOf(r *report) ([][]byte, error) {
	home := rand.Text() // No title or note can have it.
	feed := atomFeed{
		ID: home, Title: r.Title, Author: r.Title, Updated: r.At.UTC().Truncate(time.Second),
		Links: []atomLink{{"alternate", home}, {"self", home + "/feed.atom"}},
	}
	for _, i := range slices.Concat(r.Ongoing, r.Past) {
		feed.Entries = append(feed.Entries, entryOf(i, fmt.Sprint(home, "#incident-", i.ID)))
	}
	for _, w := range slices.Concat(r.Planned, r.Done) {
		feed.Entries = append(feed.Entries, maintenanceEntry(w, home+"#maintenance-"+w.Key, r.At))
	}
	body, err := xml.Marshal(feed)
	return bytes.Split(append([]byte(xml.Header), body...), []byte(home)), err
}

const feedClock = "2006-01-02 15:04 UTC"

// maintenanceEntry is dated by the last time that its words changed. When it was planned is
// not kept, so until it begins that is the earliest that it could have been shown.
func maintenanceEntry(w manage.PublicWindow, link string, now time.Time) atomEntry {
	announced := w.Start.Add(-manage.PlannedAhead).UTC()
	stage, updated := "is planned", announced
	switch {
	case !w.End.After(now):
		stage, updated = "is over", w.End
	case !w.Start.After(now):
		stage, updated = "is in progress", w.Start
	}
	services := cmp.Or(strings.Join(w.Services, ", "), "All services")
	if w.Others > 0 {
		services += fmt.Sprintf(" and %d more", w.Others)
	}
	return atomEntry{
		ID: link, Link: atomLink{"alternate", link}, Title: page.Isolate(w.Title) + " " + stage, Published: announced, Updated: updated.UTC(),
		Content: fmt.Sprintf("%s to %s: %s", w.Start.UTC().Format(feedClock), w.End.UTC().Format(feedClock), services),
	}
}

func entryOf(i manage.PublicIncident, link string) atomEntry {
	entry := atomEntry{ID: link, Link: atomLink{"alternate", link}, Title: page.Isolate(i.Label) + " is down", Published: i.StartedAt.UTC()}
	story := append([]manage.PublicNote{{Text: "Went down.", At: i.StartedAt}}, i.Notes...)
	if !i.EndedAt.IsZero() {
		entry.Title = page.Isolate(i.Label) + " was down for " + page.Span(i.Down)
		end := manage.PublicNote{Text: "The incident ended.", At: i.EndedAt}
		if i.Unwatched {
			entry.Title, end.Text = entry.Title+", until its checks stopped", "Checks stopped."
		}
		story = append(story, end)
	}
	slices.SortStableFunc(story, func(a, b manage.PublicNote) int { return a.At.Compare(b.At) })
	var lines []string
	for _, n := range story {
		entry.Updated, lines = n.At.UTC(), append(lines, n.At.UTC().Format(feedClock)+": "+n.Text)
	}
	if i.RevisedAt.After(entry.Updated) {
		entry.Updated = i.RevisedAt.UTC()
	}
	entry.Content = strings.Join(lines, "\n")
	return entry
}
