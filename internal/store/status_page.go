package store

import (
	"context"

	"github.com/tocsin/tocsin/internal/monitor"
)

// LastCatalog is the catalog as it was last read, or nil. It asks the database nothing.
func (s *Store) LastCatalog() *monitor.Catalog { return s.catalog.Load() }

// loadStatusPages reads only the pages that changed since known, since each may have a logo.
func loadStatusPages(ctx context.Context, c conn, known, fresh *monitor.Catalog) error {
	names, err := collect(ctx, c, scalar[string], `SELECT name FROM status_pages`)
	fresh.StatusPages = make(map[string]*monitor.StatusPage, len(names))
	if err != nil || len(names) == 0 {
		return err
	}
	for _, name := range names {
		if page := known.StatusPages[name]; page != nil {
			fresh.StatusPages[name] = page
		}
	}
	edited, err := statusPages.load(ctx, c, `WHERE revision > $1`, known.Revision)
	for _, page := range edited {
		fresh.StatusPages[page.Name] = page
	}
	return err
}

// dropSubscribers keeps a new page from inheriting those of an earlier one with its name. A page
// that leaves the file may have done so by mistake, so its subscribers stay for keepOrphans.
func dropSubscribers(ctx context.Context, e *edit) error {
	var names []string
	for _, c := range e.StatusPages {
		if c.After == nil || c.Before == nil && e.By.Kind != monitor.ByFile {
			names = append(names, c.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if e.By.Kind == monitor.ByFile {
		_, err := e.exec(ctx, `UPDATE subscribers SET due_at = {now} WHERE page {in $1}`, names)
		return err
	}
	if _, err := e.exec(ctx, `DELETE FROM bulletins WHERE page {in $1}`, names); err != nil {
		return err
	}
	_, err := e.exec(ctx, `DELETE FROM subscribers WHERE page {in $1}`, names)
	return err
}
