package store

import (
	"context"

	"github.com/tocsin/tocsin/internal/monitor"
)

func (d definitions[T]) add(ctx context.Context, s *Store, by monitor.Actor, item *T) error {
	return s.edit(ctx, by, func(e *edit) error {
		if name, _ := d.identity(item); d.stored(e.before)[name] != nil {
			return ErrExists
		}
		d.put(&e.Changes, nil, item)
		return nil
	})
}

func (d definitions[T]) update(ctx context.Context, s *Store, by monitor.Actor, item *T, version int64) error {
	return s.edit(ctx, by, func(e *edit) error {
		name, _ := d.identity(item)
		stored, err := d.current(e, name, version)
		if err != nil {
			return err
		}
		if _, meta := d.identity(stored); meta.Archived {
			return ErrNotFound
		}
		d.put(&e.Changes, stored, item)
		return nil
	})
}

func (d definitions[T]) remove(ctx context.Context, s *Store, by monitor.Actor, name string, version int64) error {
	return s.edit(ctx, by, func(e *edit) error {
		stored, err := d.current(e, name, version)
		if err != nil {
			return err
		}
		d.drop(&e.Changes, stored)
		return nil
	})
}

// CreateChannel stores a channel, or returns ErrExists.
func (s *Store) CreateChannel(ctx context.Context, by monitor.Actor, c *monitor.Channel) error {
	return channels.add(ctx, s, by, c)
}

// UpdateChannel replaces a channel that is still at version.
func (s *Store) UpdateChannel(ctx context.Context, by monitor.Actor, c *monitor.Channel, version int64) error {
	return channels.update(ctx, s, by, c, version)
}

// DeleteChannel removes a channel that is still at version.
func (s *Store) DeleteChannel(ctx context.Context, by monitor.Actor, name string, version int64) error {
	return channels.remove(ctx, s, by, name, version)
}

// CreateWindow stores a maintenance window, or returns ErrExists.
func (s *Store) CreateWindow(ctx context.Context, by monitor.Actor, w *monitor.Window) error {
	return windows.add(ctx, s, by, w)
}

// UpdateWindow replaces a maintenance window that is still at version.
func (s *Store) UpdateWindow(ctx context.Context, by monitor.Actor, w *monitor.Window, version int64) error {
	return windows.update(ctx, s, by, w, version)
}

// DeleteWindow removes a maintenance window that is still at version.
func (s *Store) DeleteWindow(ctx context.Context, by monitor.Actor, name string, version int64) error {
	return windows.remove(ctx, s, by, name, version)
}

// Table is the definitions of one kind, for a caller that treats several kinds alike.
type Table[T any] struct {
	store *Store
	of    definitions[T]
}

// Routes returns the table of routes.
func (s *Store) Routes() Table[monitor.Route] { return Table[monitor.Route]{s, routes} }

// Rotations returns the table of rotations.
func (s *Store) Rotations() Table[monitor.Rotation] { return Table[monitor.Rotation]{s, rotations} }

// Overrides returns the table of the rotations' overrides.
func (s *Store) Overrides() Table[monitor.Override] { return Table[monitor.Override]{s, overrides} }

// AccessRules returns the table of the rules that give roles.
func (s *Store) AccessRules() Table[monitor.AccessRule] {
	return Table[monitor.AccessRule]{s, accessRules}
}

// StatusPages returns the table of status pages.
func (s *Store) StatusPages() Table[monitor.StatusPage] {
	return Table[monitor.StatusPage]{s, statusPages}
}

// In returns a catalog's definitions of this kind, by name.
func (t Table[T]) In(catalog *monitor.Catalog) map[string]*T { return t.of.stored(catalog) }

// Identity returns a definition's name, and points to its Meta.
func (t Table[T]) Identity(item *T) (string, *monitor.Meta) { return t.of.identity(item) }

// Create stores a definition, or returns ErrExists.
func (t Table[T]) Create(ctx context.Context, by monitor.Actor, item *T) error {
	return t.of.add(ctx, t.store, by, item)
}

// Update replaces a definition that is still at version.
func (t Table[T]) Update(ctx context.Context, by monitor.Actor, item *T, version int64) error {
	return t.of.update(ctx, t.store, by, item, version)
}

// Delete removes a definition that is still at version.
func (t Table[T]) Delete(ctx context.Context, by monitor.Actor, name string, version int64) error {
	return t.of.remove(ctx, t.store, by, name, version)
}

// keepPastHolds is how long an override or a silence is kept after its end, for a replay of that time.
const keepPastHolds = 400 * monitor.Day

// dropOverrides lists the deletion of those whose rotation goes, and of those that are long over.
func dropOverrides(_ context.Context, e *edit) error {
	if len(e.Rotations)+len(e.Overrides) == 0 {
		return nil
	}
	remaining := changed(e.before.Rotations, e.Rotations)
	for name, o := range changed(e.before.Overrides, e.Overrides) {
		if e.before.Overrides[name] != nil && (remaining[o.Rotation] == nil || e.at.Sub(o.Until) > keepPastHolds) {
			overrides.drop(&e.Changes, o)
		}
	}
	return nil
}
