package status

import (
	"encoding/xml"
	"fmt"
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
	ID        string      `xml:"id"`
	Title     string      `xml:"title"`
	Published time.Time   `xml:"published"`
	Updated   time.Time   `xml:"updated"`
	Link      atomLink    `xml:"link"`
	Content   atomContent `xml:"content"`
}

// atomContent is plain text, or escaped HTML.
type atomContent struct {
	Type string `xml:"type,attr,omitempty"`
	Text string `xml:",chardata"`
}

// feedOf returns the feed. It is dated by the report, since a note that was deleted changes it too.
func feedOf(r *report, home string) ([]byte, error) {
	feed := atomFeed{
		ID: home, Title: r.Title, Author: r.Title, Updated: r.At.UTC().Truncate(time.Second),
		Links: []atomLink{{"alternate", home}, {"self", home + "/feed.atom"}},
	}
	for _, w := range slices.Concat(r.Unresolved, r.Resolved) {
		feed.Entries = append(feed.Entries, writtenEntry(w, fmt.Sprint(home, "#written-", w.ID)))
	}
	for _, i := range slices.Concat(r.Ongoing, r.Past) {
		feed.Entries = append(feed.Entries, entryOf(i, fmt.Sprint(home, "#incident-", i.ID)))
	}
	for _, w := range slices.Concat(r.Planned, r.Done) {
		feed.Entries = append(feed.Entries, maintenanceEntry(w, home+"#maintenance-"+w.Key, r.At))
	}
	body, err := xml.Marshal(feed)
	return append([]byte(xml.Header), body...), err
}

func writtenEntry(w manage.PublicWritten, link string) atomEntry {
	var story strings.Builder
	for _, u := range w.Story() {
		fmt.Fprintf(&story, "<p><b>%s</b>, %s</p>\n%s", u.Stage.Word(), u.At.UTC().Format(manage.PublicClock), page.Markdown(u.Text))
	}
	return atomEntry{
		ID: link, Link: atomLink{"alternate", link}, Title: w.Stage().Word() + ": " + page.Isolate(w.Title),
		Published: w.StartedAt.UTC(), Updated: w.UpdatedAt.UTC(), Content: atomContent{"html", story.String()},
	}
}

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
	return atomEntry{
		ID: link, Link: atomLink{"alternate", link}, Title: page.Isolate(w.Title) + " " + stage, Published: announced, Updated: updated.UTC(),
		Content: atomContent{Text: w.Describe()},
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
		entry.Updated, lines = n.At.UTC(), append(lines, n.At.UTC().Format(manage.PublicClock)+": "+n.Text)
	}
	if i.RevisedAt.After(entry.Updated) {
		entry.Updated = i.RevisedAt.UTC()
	}
	entry.Content.Text = strings.Join(lines, "\n")
	return entry
}
