package config

import "github.com/tocsin/tocsin/internal/monitor"

func (l *loader) readStatusPages() {
	for _, at := range l.statusPages {
		page := &monitor.StatusPage{}
		l.decodeAt(at.place, page)
		page.Name, page.Meta.Source = at.name, monitor.FromFile
		l.config.StatusPages = append(l.config.StatusPages, page)
	}
}

// CheckStatusPage lists what is wrong with a page that is to join the catalog.
func CheckStatusPage(page *monitor.StatusPage, catalog *monitor.Catalog) []Problem {
	return newIndex(catalog).checkStatusPage(page)
}

func (x *index) checkStatusPage(page *monitor.StatusPage) []Problem {
	p := oversized(page)
	if p != nil {
		return p
	}
	p.name(page.Name)
	p.room("status pages", len(x.StatusPages), x.StatusPages[page.Name] != nil)
	p.line("title", page.Title, maxTitle)
	p.match(page.Match)
	return p
}
