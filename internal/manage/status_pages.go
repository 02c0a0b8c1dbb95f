package manage

import (
	"context"
	"sync/atomic"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
)

// StatusPages are for admins: one can show anyone's public services.
func (m *Manager) StatusPages() Collection[monitor.StatusPage] {
	return Collection[monitor.StatusPage]{
		m: m, what: "status page", table: m.store.StatusPages(),
		check: func(page *monitor.StatusPage, catalog *monitor.Catalog) []Problem {
			return config.CheckStatusPage(page, catalog, m.ExternalURL())
		},
	}
}

// PageLink is what anyone who is signed in may know of a status page.
type PageLink struct {
	Name, Label string
	// URL is empty unless the page has a domain.
	URL string
}

// PageLinks lists the named pages: all for an admin, and else those that show one of the caller's services.
func (m *Manager) PageLinks(ctx context.Context, p auth.Principal) (links []PageLink, _ error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, page := range sortedValues(s.StatusPages) {
		if !s.knowsPage(page.Name) {
			continue
		}
		link := PageLink{Name: page.Name, Label: page.Label()}
		if page.Domain != "" {
			link.URL = page.URL(m.ExternalURL())
		}
		links = append(links, link)
	}
	return links, nil
}

func (s *accessScope) knowsPage(name string) bool {
	page := s.StatusPages[name]
	if page == nil || s.Admin {
		return page != nil
	}
	for svc := range s.visible {
		if onPage(page, svc) {
			return true
		}
	}
	return false
}

// Domains finds the status page of a host. Every request asks, so it never waits for the database.
type Domains struct {
	m    *Manager
	last atomic.Pointer[domainIndex]
}

type domainIndex struct {
	catalog     *monitor.Catalog
	externalURL string
	pages       map[string]*monitor.StatusPage
}

// Domains reads the definitions once. From then on it has them as whatever else last read them.
func (m *Manager) Domains(ctx context.Context) (*Domains, error) {
	_, err := m.store.Catalog(ctx)
	return &Domains{m: m}, err
}

// Page returns the name of the page that has a domain, or else the empty one.
func (d *Domains) Page(domain string) string {
	index, catalog, externalURL := d.last.Load(), d.m.store.LastCatalog(), d.m.ExternalURL()
	if index == nil || index.catalog != catalog || index.externalURL != externalURL {
		index = &domainIndex{catalog, externalURL, map[string]*monitor.StatusPage{}}
		// The file is checked without the pages that were made elsewhere, and wins over them.
		for _, page := range sortedValues(catalog.StatusPages) {
			if index.pages[page.Domain] == nil || page.Meta.Source == monitor.FromFile {
				index.pages[page.Domain] = page
			}
		}
		delete(index.pages, "")
		delete(index.pages, config.HostOf(externalURL))
		d.last.Store(index)
	}
	if page := index.pages[domain]; page != nil {
		return page.Name
	}
	return ""
}
