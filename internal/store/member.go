package store

import (
	"context"
	"errors"

	"github.com/tocsin/tocsin/internal/monitor"
)

// MaxMembers is how many members a service can have.
const MaxMembers = 10_000

var (
	// ErrLastOwner refuses a change that would leave a service with no owner.
	ErrLastOwner = errors.New("the service would have no owner")
	// ErrFull refuses one more of what has reached its limit.
	ErrFull = errors.New("the limit is reached")
)

// Member is a subject's role on a service.
type Member struct {
	Subject string
	Role    monitor.Role
}

// Members lists a service's members by subject.
func (s *Store) Members(ctx context.Context, service string) ([]Member, error) {
	return collect(ctx, s.read, func(scan scanFunc) (m Member, err error) {
		err = scan(&m.Subject, &m.Role)
		return m, err
	}, `SELECT subject, role FROM members WHERE service = $1 ORDER BY subject`, service)
}

// Roles returns the subject's role on each of the named services that they are a
// member of, or on all of theirs if none is named.
func (s *Store) Roles(ctx context.Context, subject string, services ...string) (map[string]monitor.Role, error) {
	query, args := `SELECT service, role FROM members WHERE subject = $1`, []any{subject}
	if len(services) > 0 {
		query, args = query+` AND service {in $2}`, append(args, services)
	}
	roles := map[string]monitor.Role{}
	return roles, s.read.each(ctx, func(scan scanFunc) error {
		var service, role string
		err := scan(&service, &role)
		roles[service] = monitor.Role(role)
		return err
	}, query, args...)
}

// ChangeMember sets a member's role, or with an empty role removes them. With
// keepOwner it returns ErrLastOwner rather than take the last owner away.
func (s *Store) ChangeMember(ctx context.Context, service string, m Member, keepOwner bool) error {
	return s.inTx(ctx, func(tx conn) error {
		// Without the lock, two removals would each see the other's owner remain.
		// An UPDATE takes one that lets incidents, which refer to this row, be opened meanwhile.
		err := tx.execOne(ctx, `UPDATE services SET version = version WHERE name = $1`, service)
		if err != nil {
			return err
		}
		if m.Role == "" {
			err = tx.execOne(ctx, `DELETE FROM members WHERE service = $1 AND subject = $2`, service, m.Subject)
		} else {
			err = tx.execOne(ctx, `
				INSERT INTO members (service, subject, role) VALUES ($1, $2, $3)
				ON CONFLICT (service, subject) DO UPDATE SET role = excluded.role`, service, m.Subject, m.Role)
		}
		if err != nil {
			return err
		}
		var members, owners int
		err = tx.row(ctx, `SELECT count(*), count(*) FILTER (WHERE role = 'owner') FROM members WHERE service = $1`, service)(&members, &owners)
		switch {
		case err != nil:
			return err
		case keepOwner && owners == 0:
			return ErrLastOwner
		case members > MaxMembers:
			return ErrFull
		default:
			return nil
		}
	})
}
