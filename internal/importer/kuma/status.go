package kuma

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/monitor"
)

// statusPages gives each page its slug as its name, so that /status/{slug} goes on working.
func (s *Source) statusPages() {
	names, domains, shown := map[int]string{}, s.byID("status_page_cname", "status_page_id"), s.servicesByPage()
	pages := s.tables["status_page"]
	slugs := make([]importer.Titled, len(pages))
	for i, page := range pages {
		slugs[i].Title = cmp.Or(page.word("slug"), "default")
	}
	for i, name := range importer.Names(slugs) {
		page := pages[i]
		subject, description := fmt.Sprintf("status page %q", page.raw("title")), strings.ReplaceAll(page.word("description"), "\r", "")
		if i == 0 {
			s.Settings.Set("status-page.title", page.word("title"))
			s.Settings.Set("status-page.description", description)
		}
		var entry importer.Entry
		entry.Set("title", page.word("title"))
		entry.Set("description", description)
		entry.Set("domain", s.domain(subject, domains[page.id("id")]))
		if !s.AddPage(subject, name, &entry, shown[page.id("id")]) {
			continue
		}
		names[page.id("id")] = name
		s.Note(subject, "not carried over: theme, footer and custom CSS")
		if name != slugs[i].Title {
			s.Note(subject, "it is now at /status/%s", name)
		}
		if strings.HasPrefix(page.raw("icon"), "/upload/") {
			s.Note(subject, "for its logo, copy upload/logo%d.png from Kuma's data folder beside the config, and name it under logo", page.id("id"))
		}
	}
	if len(pages) > 1 {
		s.Note("status pages", "/status shows the monitors of all pages, except on a page's own domain")
	}
	s.incidents(names)
}

func (s *Source) servicesByPage() map[int][]string {
	groups, shown := s.byID("group", "id"), map[int][]string{}
	for _, link := range s.tables["monitor_group"] {
		group, name := groups[link.id("group_id")], s.services[link.id("monitor_id")]
		if group == nil || !group[0].is("public") || name == "" {
			continue
		}
		if page := group[0].id("status_page_id"); !slices.Contains(shown[page], name) {
			shown[page] = append(shown[page], name)
		}
	}
	return shown
}

// domain returns the first that a page can have here.
func (s *Source) domain(subject string, links []row) (first string) {
	for _, link := range links {
		switch domain := strings.ToLower(link.word("domain")); {
		case domain == config.HostOf(s.Settings.Get("external-url")):
			s.Note(subject, "its domain %.60q is not carried over: it is the host of external-url, and a page's domain serves nothing else", domain)
		case first != "":
			s.Note(subject, "its domain %.60q is not carried over: a page has one, so redirect the others to it", domain)
		default:
			first = domain
		}
	}
	return first
}

// incidents takes the names of the pages by their ids.
func (s *Source) incidents(pages map[int]string) {
	impacts := map[string]monitor.Impact{"warning": monitor.ImpactMinor, "danger": monitor.ImpactMajor}
	for _, r := range s.tables["incident"] {
		subject, page := fmt.Sprintf("incident %.60q", r.raw("title")), pages[r.id("status_page_id")]
		created, dated := wallTime(r.raw("created_date"), time.UTC)
		post := importer.Post{
			Origin: fmt.Sprint("kuma/", page, "/", r.id("id"), "/", created.Unix()), Text: r.raw("content"), At: created,
			Heading: monitor.Heading{Title: r.raw("title"), Impact: cmp.Or(impacts[r.raw("style")], monitor.ImpactNone), Pages: []string{page}},
		}
		switch {
		case page == "" || !dated:
			s.Note(subject, "not carried over, as its page is not, or it has no date")
		case !r.is("active"):
			post.ResolvedAt = created
			if resolved, known := wallTime(r.raw("last_updated_date"), time.UTC); known {
				post.ResolvedAt = resolved
			}
			s.AddPost(subject, post)
		case r.is("pin"):
			s.AddPost(subject, post)
		default:
			s.Note(subject, "not carried over, as it was taken off its page without being resolved")
		}
	}
}
