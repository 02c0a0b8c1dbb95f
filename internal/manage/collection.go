package manage

import (
	"context"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Collection is the definitions of one kind that have no secrets, and that admins manage.
type Collection[T any] struct {
	m     *Manager
	what  string
	table store.Table[T]
	check func(*T, *monitor.Catalog) []Problem
	// inUse, unless nil, says why a definition cannot be deleted.
	inUse func(catalog *monitor.Catalog, name string) error
}

// List returns them by name. Nobody may change one.
func (c Collection[T]) List(ctx context.Context, p auth.Principal) ([]*T, error) {
	catalog, err := c.m.adminCatalog(ctx, p)
	if err != nil {
		return nil, err
	}
	return sortedValues(c.table.In(catalog)), nil
}

// Get returns one of what List does.
func (c Collection[T]) Get(ctx context.Context, p auth.Principal, name string) (*T, error) {
	item, _, err := c.find(ctx, p, name)
	return item, err
}

// ToEdit is Get for a form. It returns blank for an empty name, if the caller may add one.
func (c Collection[T]) ToEdit(ctx context.Context, p auth.Principal, name string, blank *T) (*T, monitor.Meta, error) {
	if name == "" {
		return blank, monitor.Meta{}, needAdmin(p)
	}
	item, err := c.Get(ctx, p, name)
	if err != nil {
		return nil, monitor.Meta{}, err
	}
	_, meta := c.table.Identity(item)
	return item, *meta, nil
}

// Create adds a definition.
func (c Collection[T]) Create(ctx context.Context, p auth.Principal, draft *T) (*T, error) {
	catalog, err := c.m.adminCatalog(ctx, p)
	if err != nil {
		return nil, err
	}
	item, name, err := c.prepare(*draft, catalog)
	if err != nil {
		return nil, err
	}
	return item, c.m.done(ctx, p, "created", c.what, name, c.table.Create(ctx, p.Actor(), item))
}

// Update replaces the definition of the draft's name.
func (c Collection[T]) Update(ctx context.Context, p auth.Principal, draft *T, version int64) (item *T, err error) {
	name, _ := c.table.Identity(draft)
	err = c.change(ctx, p, name, version, func(catalog *monitor.Catalog, stored int64) (err error) {
		item, _, err = c.prepare(*draft, catalog)
		if err != nil {
			return err
		}
		return c.m.done(ctx, p, "changed", c.what, name, c.table.Update(ctx, p.Actor(), item, stored))
	})
	return item, err
}

// Delete removes a definition.
func (c Collection[T]) Delete(ctx context.Context, p auth.Principal, name string, version int64) error {
	return c.change(ctx, p, name, version, func(catalog *monitor.Catalog, stored int64) error {
		if c.inUse != nil {
			if err := c.inUse(catalog, name); err != nil {
				return err
			}
		}
		return c.m.done(ctx, p, "deleted", c.what, name, c.table.Delete(ctx, p.Actor(), name, stored))
	})
}

func (c Collection[T]) prepare(item T, catalog *monitor.Catalog) (_ *T, name string, _ error) {
	name, meta := c.table.Identity(&item)
	*meta = monitor.Meta{Source: monitor.FromAPI}
	return &item, name, invalidIf(c.check(&item, catalog))
}

func (c Collection[T]) find(ctx context.Context, p auth.Principal, name string) (*T, *monitor.Catalog, error) {
	catalog, err := c.m.adminCatalog(ctx, p)
	if err != nil {
		return nil, nil, err
	}
	if item := c.table.In(catalog)[name]; item != nil {
		return item, catalog, nil
	}
	return nil, nil, notFound(c.what)
}

func (c Collection[T]) change(ctx context.Context, p auth.Principal, name string, version int64, change func(_ *monitor.Catalog, stored int64) error) error {
	return guarded(version, func() error {
		item, catalog, err := c.find(ctx, p, name)
		if err != nil {
			return err
		}
		_, meta := c.table.Identity(item)
		if err := Changeable(*meta, version); err != nil {
			return err
		}
		return change(catalog, meta.Version)
	})
}

func (m *Manager) adminCatalog(ctx context.Context, p auth.Principal) (*monitor.Catalog, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	return m.store.Catalog(ctx)
}

func sortedValues[T any](byName map[string]*T) []*T {
	items := make([]*T, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		items = append(items, byName[name])
	}
	return items
}
