package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/store"
)

type link struct {
	ID        string  `json:"id" doc:"Not the link's secret."`
	Kind      string  `json:"kind" enum:"link,invitation"`
	Subject   string  `json:"subject"`
	IssuedBy  string  `json:"issuedBy,omitempty"`
	ExpiresAt instant `json:"expiresAt"`
}

func showLink(t store.Ticket) link {
	return link{t.Digest, string(t.Kind), t.Subject, t.IssuedBy, instant(t.ExpiresAt)}
}

type issued struct {
	Tokens      []token      `json:"tokens" nullable:"false"`
	Links       []link       `json:"links" nullable:"false"`
	AgentTokens []agentToken `json:"agentTokens" nullable:"false"`
	Accounts    []account    `json:"accounts" nullable:"false" doc:"They accepted the subject's invitations, and stay."`
}

// OfIssued is the input of a route about one token or link.
type OfIssued struct {
	ID string `path:"id"`
}

func (s *server) issuedRoutes() {
	route(s, op{id: "list-issued", route: "GET /access/subjects/{subject}/issued", summary: "List the tokens and links for others that would end with a subject", admin: true},
		func(ctx context.Context, p auth.Principal, in *OfSubject) (issued, error) {
			found, err := s.manage.Issued(ctx, p, in.Subject)
			return issued{each(found.Tokens, showToken), each(found.Links, showLink), each(found.AgentTokens, showAgentToken), each(found.Accounts, showAccount)}, err
		})
	route(s, op{id: "keep-issued", route: "POST /access/issued/{id}/keep", summary: "Become the issuer of a token or a link, so that it outlasts whoever made it", admin: true},
		func(ctx context.Context, p auth.Principal, in *OfIssued) (nothing, error) {
			return nothing{}, s.manage.Keep(ctx, p, in.ID)
		})
	route(s, op{id: "list-links", route: "GET /access/links", summary: "List the sign-in links and invitations that can still be used", admin: true},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[link], error) {
			links, err := s.manage.Links(ctx, p)
			return list[link]{each(links, showLink)}, err
		})
	route(s, op{id: "revoke-link", route: "DELETE /access/links/{id}", summary: "Revoke a sign-in link or an invitation", admin: true},
		func(ctx context.Context, p auth.Principal, in *OfIssued) (nothing, error) {
			return nothing{}, s.manage.RevokeLink(ctx, p, in.ID)
		})
}
