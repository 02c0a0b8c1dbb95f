package manage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const maxMembers = 10_000

// Member is someone who is named as having a role on a service.
type Member struct {
	store.Member
	// Rule is the access rule that names them, and empty for a membership.
	Rule string
}

// Members lists a service's memberships by subject.
func (m *Manager) Members(ctx context.Context, p auth.Principal, name string) ([]store.Member, error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return nil, err
	}
	return m.store.Members(ctx, name)
}

// Holders lists by subject whom memberships and rules name, and the rules that name nobody.
func (m *Manager) Holders(ctx context.Context, p auth.Principal, name string) (named []Member, unnamed []*monitor.AccessRule, _ error) {
	rules, err := m.rulesOn(ctx, p, name)
	if err != nil {
		return nil, nil, err
	}
	var subjects []string
	for _, rule := range rules {
		subjects = append(subjects, rule.Subjects...)
	}
	members, err := m.store.Members(ctx, name)
	names, unread := m.store.NamesOf(ctx, subjects)
	for _, member := range members {
		named = append(named, Member{Member: member})
	}
	for _, rule := range rules {
		if len(rule.Subjects) == 0 {
			unnamed = append(unnamed, rule)
		}
		for _, subject := range rule.Subjects {
			called, known := names[store.FoldSubject(subject)]
			named = append(named, Member{store.Member{Subject: subject, Role: rule.Role, Name: called, HasAccount: known}, rule.Name})
		}
	}
	slices.SortStableFunc(named, func(a, b Member) int { return strings.Compare(a.Subject, b.Subject) })
	return named, unnamed, cmp.Or(err, unread)
}

// SetMember gives a subject a role, on a service from the file too. The subject
// needs no account.
func (m *Manager) SetMember(ctx context.Context, p auth.Principal, name, subject string, role monitor.Role) error {
	if !slices.Contains(monitor.Roles(), role) {
		return invalid("role", "%.40q is not a role: use viewer, responder or owner", role)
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
	rules, err := m.rulesOn(ctx, p, name)
	if err != nil {
		return err
	}
	ownedByRule := slices.ContainsFunc(rules, func(rule *monitor.AccessRule) bool { return rule.Role == monitor.Owner })
	err = m.store.ChangeMember(ctx, name, member, func(members, owners int) error {
		switch {
		case owners == 0 && !ownedByRule && !p.Admin:
			return refuse(ErrConflict, "a service keeps at least one owner: add another first")
		case members > maxMembers:
			return refuse(ErrConflict, "a service has at most %d members", maxMembers)
		default:
			return nil
		}
	})
	return m.done(ctx, p, "set to "+cmp.Or(string(member.Role), "none"), "member", name+"/"+member.Subject, err)
}
