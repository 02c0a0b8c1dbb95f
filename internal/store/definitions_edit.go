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
