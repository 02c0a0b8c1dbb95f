package importer

import (
	"cmp"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/tocsin/tocsin/internal/monitor"
)

// AddPage adds a status page that shows the named services, and reports whether it could.
func (d *Draft) AddPage(subject, name string, page *Entry, services []string) bool {
	// With no match, it would show every public service.
	err := errors.New("none of its monitors is")
	if len(services) > 0 {
		var document Entry
		page.Set("match.services", services)
		document.put("status-pages."+name, page.node())
		err = d.mend(subject, &document, page, "match", "name")
	}
	if err != nil {
		d.Note(subject, "not carried over, as %v", err)
		return false
	}
	d.pages = append(d.pages, text(name), page.node())
	return true
}

// Post is something that another monitor's status page said.
type Post struct {
	// Origin is the same each time that it is imported.
	Origin string
	monitor.Heading
	// Text is Markdown. ResolvedAt is zero while it stands.
	Text           string
	At, ResolvedAt time.Time
}

// AddPost adds a written incident to Posts, cut to the limits that those have.
func (d *Draft) AddPost(subject string, p Post) {
	fit := func(text string, limit int) string {
		text = strings.TrimSpace(strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\n' && r != '\t' {
				return -1
			}
			return r
		}, text))
		if runes := []rune(text); len(runes) > limit {
			d.Note(subject, "a text is cut to %d characters", limit)
			return string(runes[:limit-1]) + "…"
		}
		return text
	}
	w := monitor.WrittenIncident{Heading: p.Heading}
	w.Title = cmp.Or(fit(strings.Join(strings.Fields(p.Title), " "), monitor.MaxWrittenTitle), "Incident")
	first := monitor.Update{Stage: monitor.Identified, Text: cmp.Or(fit(p.Text, monitor.MaxUpdateText), w.Title), At: p.At}
	switch {
	case p.ResolvedAt.After(p.At):
		w.Add(first)
		w.Add(monitor.Update{Stage: monitor.Resolved, Text: "This is resolved.", At: p.ResolvedAt})
	case !p.ResolvedAt.IsZero():
		first.Stage = monitor.Resolved
		w.Add(first)
	case d.unresolved == monitor.MaxUnresolved:
		d.Note(subject, "not carried over, as at most %d written incidents can be unresolved", monitor.MaxUnresolved)
		return
	default:
		d.unresolved++
		w.Add(first)
	}
	if d.Posts == nil {
		d.Posts = map[string]monitor.WrittenIncident{}
	}
	d.Posts[p.Origin] = w
}
