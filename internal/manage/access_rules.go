package manage

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// AccessRules are for admins.
func (m *Manager) AccessRules() Collection[monitor.AccessRule] {
	return Collection[monitor.AccessRule]{m: m, what: "access rule", table: m.store.AccessRules(), check: config.CheckAccessRule}
}

// isFor reports whether a rule names the principal.
func isFor(rule *monitor.AccessRule, p auth.Principal) bool {
	return rule.Everyone || rule.Claim != "" && p.Claims(rule.Claim, rule.Value) ||
		slices.ContainsFunc(rule.Subjects, func(subject string) bool { return store.FoldSubject(subject) == store.FoldSubject(p.Subject) })
}

// rulesOn tells a member which rules give a role on their service.
func (m *Manager) rulesOn(ctx context.Context, p auth.Principal, name string) ([]*monitor.AccessRule, error) {
	s, err := m.scopeOf(ctx, p, name)
	if err != nil {
		return nil, err
	}
	svc, err := s.need(name, monitor.Viewer)
	if err != nil {
		return nil, err
	}
	rules := s.RulesOn(svc)
	for i, rule := range rules {
		rules[i] = new(*rule)
		rules[i].Match = monitor.Match{} // It may name the services of others.
	}
	return rules, nil
}

// gainsNobodyARole refuses a member's edit that brings a service under a rule. Whom a
// group or a label lets in is the admins' to decide, and would outlast the member's own role.
func (s *accessScope) gainsNobodyARole(svc, stored, former *monitor.Service) error {
	for _, rule := range s.Access {
		if !s.Admin && widens(rule.Match, rule.Meta, svc, stored, former) {
			return refuse(ErrForbidden, "only an admin may give the service this name, group or labels, since an access rule would then give people a role on it")
		}
	}
	return nil
}

// widens reports whether a definition's match will cover svc, and has not covered all that svc
// succeeds: the service stored under its name, and the former one that it renames. Either may be nil.
func widens(match monitor.Match, of monitor.Meta, svc, stored, former *monitor.Service) bool {
	if former != nil && of.Source == monitor.FromAPI && slices.Contains(match.Services, former.Name) { // It follows the rename.
		followed := match
		followed.Services = []string{svc.Name}
		return followed.Covers(svc) && (!match.Covers(former) || stored != nil && !match.Covers(stored))
	}
	return match.Covers(svc) && (stored != nil && !match.Covers(stored) || former != nil && !match.Covers(former))
}
