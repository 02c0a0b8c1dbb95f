package store

import (
	"context"

	"github.com/tocsin/tocsin/internal/monitor"
)

// CreateService stores a service with its Meta. A person or a token that creates one
// is its first owner. It returns ErrExists even if the name's holder is archived.
func (s *Store) CreateService(ctx context.Context, by monitor.Actor, svc *monitor.Service) error {
	return services.add(ctx, s, by, svc)
}

// ReviveService gives the name of an archived service that is still at version, and with it
// the history and the members, to a new definition.
func (s *Store) ReviveService(ctx context.Context, by monitor.Actor, svc *monitor.Service, version int64) error {
	return s.edit(ctx, by, func(e *edit) error {
		stored, err := services.current(e, svc.Name, version)
		if err == nil {
			services.put(&e.Changes, stored, svc)
		}
		return err
	})
}

// UpdateService replaces a service that is still at version, or returns ErrStale.
func (s *Store) UpdateService(ctx context.Context, by monitor.Actor, svc *monitor.Service, version int64) error {
	return services.update(ctx, s, by, svc, version)
}

// ArchiveService stops watching a service that is still at version. Its history
// stays, and its open incident closes with an event to those who were told of it.
func (s *Store) ArchiveService(ctx context.Context, by monitor.Actor, name string, version int64) error {
	return s.setArchived(ctx, by, name, version, true, true)
}

// RestoreService brings an archived service back, as one that the API manages.
func (s *Store) RestoreService(ctx context.Context, by monitor.Actor, name string) error {
	return s.setArchived(ctx, by, name, AnyVersion, false, true)
}

// RestorePrivately is RestoreService, and leaves the service off the status page.
func (s *Store) RestorePrivately(ctx context.Context, by monitor.Actor, name string) error {
	return s.setArchived(ctx, by, name, AnyVersion, false, false)
}

func (s *Store) setArchived(ctx context.Context, by monitor.Actor, name string, version int64, archived, keepPublic bool) error {
	return s.edit(ctx, by, func(e *edit) error {
		stored, err := services.current(e, name, version)
		if err != nil {
			return err
		}
		if stored.Meta.Archived == archived {
			return ErrNotFound
		}
		svc := *stored
		svc.Meta.Archived, svc.Public = archived, svc.Public && keepPublic
		// One from the command line becomes the API's, so that the next start leaves it archived.
		if !archived || svc.Meta.Source == monitor.FromCommand {
			svc.Meta.Source = monitor.FromAPI
		}
		services.put(&e.Changes, stored, &svc)
		return nil
	})
}

// addServiceRows gives each new service its owner, and its row of state, so that a
// writer always has one to lock.
func addServiceRows(ctx context.Context, e *edit) error {
	var names []string
	for _, c := range e.Services {
		if c.Before == nil {
			names = append(names, c.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	// After a restore, receivers may know a name that the backup did not.
	_, err := e.exec(ctx, `
		INSERT INTO health_status (service, state)
		SELECT name, coalesce((SELECT '{"sequence":' || value || '}' FROM counters WHERE counters.name = 'first_sequence'), '{}')
		FROM services WHERE name {in $1}`, names)
	if err != nil || e.By.Subject == "" {
		return err
	}
	_, err = e.exec(ctx, `INSERT INTO members (service, subject, role) SELECT name, $2, $3 FROM services WHERE name {in $1}`,
		names, e.By.Subject, monitor.Owner)
	return err
}
