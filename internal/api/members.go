package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type member struct {
	Subject string       `json:"subject,omitempty" readOnly:"true"`
	Role    monitor.Role `json:"role"              enum:"viewer,responder,owner"`
	Name    string       `json:"name,omitempty" readOnly:"true" doc:"That of their account."`
}

// roleHolder is a source of roles on a service.
type roleHolder struct {
	Role      monitor.Role `json:"role" enum:"viewer,responder,owner"`
	Rule      string       `json:"rule,omitempty" doc:"The access rule that gives it. Absent for a membership."`
	Subject   string       `json:"subject,omitempty"`
	Name      string       `json:"name,omitempty"`
	NoAccount bool         `json:"noAccount,omitempty" doc:"No account has the subject, though a token may."`
	Everyone  bool         `json:"everyone,omitempty"`
	Claim     string       `json:"claim,omitempty"`
	Value     string       `json:"value,omitempty"`
}

// OfSubject is the input of a route about one subject.
type OfSubject struct {
	Subject string `path:"subject"`
}

func (s *server) memberRoutes() {
	route(s, op{id: "list-members", route: "GET /monitoring/services/{id}/members", summary: "List a service's members"},
		func(ctx context.Context, p auth.Principal, in *Named) (list[member], error) {
			members, err := s.manage.Members(ctx, p, in.ID)
			return list[member]{each(members, func(m store.Member) member { return member{m.Subject, m.Role, m.Name} })}, err
		})
	route(s, op{id: "list-roles", route: "GET /monitoring/services/{id}/roles", summary: "List who has a role on a service, and by which rule or membership"},
		func(ctx context.Context, p auth.Principal, in *Named) (list[roleHolder], error) {
			named, rules, err := s.manage.Holders(ctx, p, in.ID)
			holders := each(rules, func(r *monitor.AccessRule) roleHolder {
				return roleHolder{Role: r.Role, Rule: r.Name, Everyone: r.Everyone, Claim: r.Claim, Value: r.Value}
			})
			return list[roleHolder]{append(holders, each(named, func(m manage.Member) roleHolder {
				return roleHolder{Role: m.Role, Rule: m.Rule, Subject: m.Subject, Name: m.Name, NoAccount: !m.HasAccount}
			})...)}, err
		})
	route(s, op{id: "set-member", route: "PUT /monitoring/services/{id}/members/{subject}", summary: "Add a member, or change their role"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			OfSubject
			Body member
		}) (member, error) {
			return member{Subject: in.Subject, Role: in.Body.Role}, s.manage.SetMember(ctx, p, in.ID, in.Subject, in.Body.Role)
		})
	route(s, op{id: "remove-member", route: "DELETE /monitoring/services/{id}/members/{subject}", summary: "Remove a member"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			OfSubject
		}) (nothing, error) {
			return nothing{}, s.manage.RemoveMember(ctx, p, in.ID, in.Subject)
		})
}
