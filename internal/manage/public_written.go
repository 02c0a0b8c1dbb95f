package manage

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// PublicWritten is a written incident as one page tells it. Its heading names no service and no page.
type PublicWritten struct {
	monitor.WrittenIncident
	// Affected are those of its services that the page shows.
	Affected []PublicService
}

func (p *Public) tells(h monitor.Heading) bool { return tellsOf(p.Page, p.catalog, h) }

// tellsOf reports whether a page shows a written incident.
func tellsOf(page *monitor.StatusPage, catalog *monitor.Catalog, h monitor.Heading) bool {
	shown := func(name string) bool { return onPage(page, catalog.Services[name]) }
	return (len(h.Pages) == 0 || slices.Contains(h.Pages, page.Name)) && (len(h.Services) == 0 || slices.ContainsFunc(h.Services, shown))
}

// Written returns the page's written incidents, newest first: all that are unresolved, and the latest of the others.
func (p *Public) Written(ctx context.Context, extent Extent) (unresolved, resolved []PublicWritten, _ error) {
	ids, err := p.store.FindWritten(ctx, store.WrittenQuery{ResolvedAfter: extent.Since, Wanted: p.tells, Limit: extent.Others})
	if err != nil {
		return nil, nil, err
	}
	for _, w := range p.unresolved {
		if p.tells(w.Heading) {
			ids = append(ids, w.ID)
		}
	}
	all, err := p.store.Written(ctx, ids...)
	for _, w := range all {
		if !p.tells(w.Heading) { // It was edited between the two looks.
			continue
		}
		shown := PublicWritten{WrittenIncident: w}
		for _, name := range w.Services {
			if svc := p.Named(name); svc != nil {
				shown.Affected = append(shown.Affected, *svc)
			}
		}
		shown.Services, shown.Pages = nil, nil
		if w.ResolvedAt.IsZero() {
			unresolved = append(unresolved, shown)
		} else {
			resolved = append(resolved, shown)
		}
	}
	return unresolved, resolved, err
}
