package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Catalog returns every definition as of now. While none has changed that costs
// one small query and returns the same value, which nobody may modify.
func (s *Store) Catalog(ctx context.Context) (*monitor.Catalog, error) {
	known := s.catalog.Load()
	revision, err := scalar[int64](s.read.row(ctx, `SELECT value FROM counters WHERE name = 'catalog'`))
	if err != nil {
		return nil, fmt.Errorf("read the definitions: %w", err)
	}
	return s.catalogAt(ctx, s.read, known, revision)
}

// catalogAt brings known, the cached catalog, up to the database's revision.
func (s *Store) catalogAt(ctx context.Context, c conn, known *monitor.Catalog, revision int64) (*monitor.Catalog, error) {
	if known != nil && known.Revision == revision {
		return known, nil
	}
	// Many ask at once after an edit, and would each copy every service.
	if newer := s.catalog.Load(); newer != nil && newer.Revision == revision {
		return newer, nil
	}
	fresh, err := loadCatalog(ctx, c, known, revision)
	if err != nil {
		return nil, fmt.Errorf("read the definitions: %w", err)
	}
	s.catalog.CompareAndSwap(known, fresh)
	return fresh, nil
}

// loadCatalog reads only the services that changed since known. Changes commit
// in the order of their revisions, so none can appear below one already seen.
func loadCatalog(ctx context.Context, c conn, known *monitor.Catalog, revision int64) (*monitor.Catalog, error) {
	// A lower revision means that the database was restored from a backup.
	if known == nil || known.Revision > revision {
		known = &monitor.Catalog{Services: map[string]*monitor.Service{}}
	}
	fresh := &monitor.Catalog{Revision: revision}
	edited, err := services.load(ctx, c, `WHERE revision > $1`, known.Revision)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(channels.loadAll(ctx, c, &fresh.Channels), routes.loadAll(ctx, c, &fresh.Routes),
		rotations.loadAll(ctx, c, &fresh.Rotations), overrides.loadAll(ctx, c, &fresh.Overrides),
		accessRules.loadAll(ctx, c, &fresh.Access), loadStatusPages(ctx, c, known, fresh))
	if err != nil {
		return nil, err
	}
	err = c.row(ctx, `
		SELECT (SELECT value FROM settings WHERE name = 'publish'), (SELECT value FROM settings WHERE name = 'notices'),
		       (SELECT value FROM settings WHERE name = 'link_key')`)(jsonText{&fresh.Publish}, jsonText{&fresh.Notices}, (*[]byte)(&fresh.LinkKey))
	if err != nil {
		return nil, err
	}
	fresh.Inherit(known, edited)
	fresh.Windows, err = windows.load(ctx, c, `ORDER BY name`)
	return fresh, err
}
