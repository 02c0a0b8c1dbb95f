package manage

import (
	"cmp"
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const maxMembers = 10_000

// Members lists a service's members by subject.
func (m *Manager) Members(ctx context.Context, p auth.Principal, name string) ([]store.Member, error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return nil, err
	}
	return m.store.Members(ctx, name)
}

// SetMember gives a subject a role, on a service from the file too. The subject
// needs no account.
func (m *Manager) SetMember(ctx context.Context, p auth.Principal, name, subject string, role monitor.Role) error {
	if role != monitor.Viewer && role != monitor.Owner {
		return invalid("role", "%.40q is not a role: use viewer or owner", role)
	}
	return m.changeMember(ctx, p, name, store.Member{Subject: subject, Role: role})
}

// RemoveMember takes a subject's role away. Only an admin may leave a service with no owner.
func (m *Manager) RemoveMember(ctx context.Context, p auth.Principal, name, subject string) error {
	return m.changeMember(ctx, p, name, store.Member{Subject: subject})
}

func (m *Manager) changeMember(ctx context.Context, p auth.Principal, name string, member store.Member) error {
	if err := pace(m.paces.changes, p); err != nil {
		return err
	}
	if _, err := m.need(ctx, p, name, monitor.Owner); err != nil {
		return err
	}
	subject, err := m.subject(ctx, member.Subject)
	if err != nil {
		return err
	}
	member.Subject = subject
	err = m.store.ChangeMember(ctx, name, member, func(members, owners int) error {
		switch {
		case owners == 0 && !p.Admin:
			return refuse(ErrConflict, "a service keeps at least one owner: add another first")
		case members > maxMembers:
			return refuse(ErrConflict, "a service has at most %d members", maxMembers)
		default:
			return nil
		}
	})
	return m.done(ctx, p, "set to "+cmp.Or(string(member.Role), "none"), "member", name+"/"+member.Subject, err)
}
