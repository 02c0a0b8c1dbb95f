package api

import (
	"context"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/store"
)

type account struct {
	Subject    string   `json:"subject"`
	Name       string   `json:"name,omitempty"`
	Admin      bool     `json:"admin"`
	Kind       string   `json:"kind"           enum:"local,oidc"`
	CreatedAt  instant  `json:"createdAt"`
	SignedInAt *instant `json:"signedInAt"     nullable:"true" doc:"Null until the invitation is accepted."`
	Twins      []string `json:"twins,omitempty" doc:"The accounts whose subjects differ from this one's only in case."`
}

func showAccount(a manage.Account) account {
	kind := "local"
	if a.ProviderID != "" {
		kind = "oidc"
	}
	return account{a.Subject, a.Name, a.Admin, kind, instant(a.CreatedAt), when(a.SignedInAt), a.Twins}
}

type invitation struct {
	Subject   string  `json:"subject"`
	Admin     bool    `json:"admin,omitempty" writeOnly:"true"`
	URL       string  `json:"url"             readOnly:"true" doc:"Give it to the person. It is only a path if external-url is not set."`
	ExpiresAt instant `json:"expiresAt" readOnly:"true" doc:"After 7 days, or with the token that asks if that is sooner."`
}

func (s *server) showInvitation(i auth.Invitation, err error) (invitation, error) {
	return invitation{Subject: i.Subject, URL: auth.InvitationURL(s.manage.ExternalURL(), i.Token), ExpiresAt: instant(i.Expires)}, err
}

type removedAccount struct {
	Subject   string  `json:"subject"`
	Name      string  `json:"name,omitempty"`
	RemovedAt instant `json:"removedAt"`
}

type accountRights struct {
	Admin bool `json:"admin"`
}

type caller struct {
	Subject string `json:"subject"`
	Admin   bool   `json:"admin"`
}

func (s *server) accountRoutes() {
	route(s, op{id: "get-caller", route: "GET /access/me", summary: "Say whose the token is"},
		func(_ context.Context, p auth.Principal, _ *struct{}) (caller, error) {
			return caller{p.Subject, p.Admin}, nil
		})
	route(s, op{id: "list-accounts", route: "GET /access/accounts", summary: "List the accounts", admin: true},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[account], error) {
			accounts, err := s.manage.Accounts(ctx, p)
			return list[account]{each(accounts, showAccount)}, err
		})
	route(s, op{id: "invite", route: "POST /access/accounts", summary: "Add a local account, and get its invitation", admin: true, status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct{ Body invitation }) (invitation, error) {
			return s.showInvitation(s.manage.Invite(ctx, p, in.Body.Subject, in.Body.Admin))
		})
	route(s, op{id: "reinvite", route: "POST /access/accounts/{subject}/invitation", summary: "Get a new invitation, which sets a new password", admin: true},
		func(ctx context.Context, p auth.Principal, in *OfSubject) (invitation, error) {
			return s.showInvitation(s.manage.Reinvite(ctx, p, in.Subject))
		})
	route(s, op{id: "set-admin", route: "PUT /access/accounts/{subject}", summary: "Make a local account an admin, or no longer one", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			OfSubject
			Body accountRights
		}) (nothing, error) {
			return nothing{}, s.manage.SetAdmin(ctx, p, in.Subject, in.Body.Admin)
		})
	route(s, op{id: "remove-account", route: "DELETE /access/accounts/{subject}", summary: "Remove an account with its memberships, sessions and tokens, and what it issued", admin: true},
		func(ctx context.Context, p auth.Principal, in *OfSubject) (nothing, error) {
			return nothing{}, s.manage.RemoveAccount(ctx, p, in.Subject)
		})
	route(s, op{id: "list-removed", route: "GET /access/removed", summary: "List the removed people whom single sign-on does not let in", admin: true},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[removedAccount], error) {
			blocked, err := s.manage.Blocked(ctx, p)
			return list[removedAccount]{each(blocked, func(b store.Blocked) removedAccount { return removedAccount{b.Subject, b.Name, instant(b.At)} })}, err
		})
	route(s, op{id: "readmit", route: "DELETE /access/removed/{subject}", summary: "Let a removed person sign in again", admin: true},
		func(ctx context.Context, p auth.Principal, in *OfSubject) (nothing, error) {
			return nothing{}, s.manage.Unblock(ctx, p, in.Subject)
		})
	s.issuedRoutes()
}
