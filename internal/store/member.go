package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/tocsin/tocsin/internal/monitor"
)

// ErrFull refuses one more of what has reached its limit.
var ErrFull = errors.New("the limit is reached")

// Member is a subject's role on a service.
type Member struct {
	Subject string
	Role    monitor.Role
	// Name and HasAccount are only read.
	Name       string
	HasAccount bool
}

// Members lists a service's members by subject.
func (s *Store) Members(ctx context.Context, service string) ([]Member, error) {
	return collect(ctx, s.read, func(scan scanFunc) (m Member, err error) {
		err = scan(&m.Subject, &m.Role, &m.Name, &m.HasAccount)
		return m, err
	}, `SELECT members.subject, role, coalesce(name, ''), name IS NOT NULL FROM members LEFT JOIN accounts ON accounts.subject = members.subject
		WHERE service = $1 ORDER BY members.subject`, service)
}

// NamesOf has the name of each of the subjects that has an account, by FoldSubject.
func (s *Store) NamesOf(ctx context.Context, subjects []string) (map[string]string, error) {
	folded, names := make([]string, len(subjects)), map[string]string{}
	for i, subject := range subjects {
		folded[i] = FoldSubject(subject)
	}
	return names, s.read.each(ctx, func(scan scanFunc) error {
		var subject, name string
		err := scan(&subject, &name)
		names[subject] = name
		return err
	}, `SELECT folded, name FROM accounts WHERE folded {in $1}`, folded)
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

// ChangeMember sets a member's role, or with an empty role removes them, together
// with their silences of the service. accept is given the counts that would result,
// and its error undoes the change.
func (s *Store) ChangeMember(ctx context.Context, service string, m Member, accept func(members, owners int) error) error {
	return s.audited(ctx, "changed", "member", m.Subject, func(tx conn, entry *monitor.AuditEntry) error {
		// Without the lock, two removals would each see the other's owner remain.
		// An UPDATE takes one that lets incidents, which refer to this row, be opened meanwhile.
		err := tx.execOne(ctx, `UPDATE services SET version = version WHERE name = $1`, service)
		if err != nil {
			return err
		}
		before, err := scalar[string](tx.row(ctx, `SELECT coalesce(min(role), '') FROM members WHERE service = $1 AND subject = $2`, service, m.Subject))
		if err := cmp.Or(err, putMember(ctx, tx, service, m)); err != nil {
			return err
		}
		entry.Service, entry.Changes = service, []monitor.Difference{{Key: "role", Before: before, After: string(m.Role)}}
		if before == "" {
			entry.Action = "added"
		} else if m.Role == "" {
			entry.Action = "removed"
		}
		var members, owners int
		err = tx.row(ctx, `SELECT count(*), count(*) FILTER (WHERE role = 'owner') FROM members WHERE service = $1`, service)(&members, &owners)
		if err != nil {
			return err
		}
		return accept(members, owners)
	})
}

func putMember(ctx context.Context, tx conn, service string, m Member) error {
	if m.Role != "" {
		return tx.execOne(ctx, `
			INSERT INTO members (service, subject, role) VALUES ($1, $2, $3)
			ON CONFLICT (service, subject) DO UPDATE SET role = excluded.role`, service, m.Subject, m.Role)
	}
	if _, err := tx.exec(ctx, endSilences+`service = $1 AND created_by = $2`, service, m.Subject); err != nil {
		return err
	}
	return tx.execOne(ctx, `DELETE FROM members WHERE service = $1 AND subject = $2`, service, m.Subject)
}

// KnowsSubject reports whether a subject has an account, a token, a link or a membership.
func (s *Store) KnowsSubject(ctx context.Context, subject string) (bool, error) {
	return scalar[bool](s.read.row(ctx, `
		SELECT EXISTS (SELECT 1 FROM accounts WHERE subject = $1) OR EXISTS (SELECT 1 FROM tokens WHERE subject = $1)
		    OR EXISTS (SELECT 1 FROM tickets WHERE subject = $1) OR EXISTS (SELECT 1 FROM members WHERE subject = $1)`, subject))
}
