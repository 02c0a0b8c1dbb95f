package api

import (
	"context"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

type token struct {
	ID        string   `json:"id"`
	Subject   string   `json:"subject"`
	Scope     string   `json:"scope"`
	Label     string   `json:"label,omitempty"`
	IssuedAt  *instant `json:"issuedAt"        nullable:"true"`
	ExpiresAt instant  `json:"expiresAt"`
	RevokedAt *instant `json:"revokedAt"       nullable:"true"`
	IssuedBy  string   `json:"issuedBy,omitempty" doc:"The subject that made it, and with whom it ends. Absent for one from the command line."`
	Parent    string   `json:"parent,omitempty" doc:"The id of the token that made it, and with which it ends."`
	Suspended bool     `json:"suspended,omitempty" doc:"It is refused until its holder or issuer uses single sign-on again."`
	Token     string   `json:"token,omitempty" doc:"The JWT. Only the answer that creates it has it."`
}

func showToken(t store.Token) token {
	return token{t.ID, t.Subject, t.Scope, t.Label, when(t.IssuedAt), instant(t.ExpiresAt), when(t.RevokedAt), t.IssuedBy, t.Parent, false, ""}
}

type grant struct {
	Subject string           `json:"subject,omitempty" doc:"The caller's, unless an admin names another."`
	Scope   string           `json:"scope,omitempty"   enum:"monitor.read,monitor,monitor.admin,metrics" doc:"monitor if left out. monitor.read changes nothing, and metrics opens /metrics alone. Only an admin may ask for monitor.admin or metrics."`
	TTL     monitor.Duration `json:"ttl,omitempty"     doc:"30d if left out. It ends no later than the token that asks."`
	Label   string           `json:"label,omitempty"`
}

func (s *server) tokenRoutes() {
	route(s, op{id: "list-tokens", route: "GET /access/tokens", summary: "List the caller's tokens that have not expired; an admin gets everyone's"},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[token], error) {
			tokens, err := s.manage.Tokens(ctx, p)
			return list[token]{each(tokens, func(t manage.Token) token {
				shown := showToken(t.Token)
				shown.Suspended = t.Suspended
				return shown
			})}, err
		})
	route(s, op{id: "create-token", route: "POST /access/tokens", summary: "Make a token", status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct{ Body grant }) (token, error) {
			g := in.Body
			text, record, err := s.manage.CreateToken(ctx, p, auth.Grant{Subject: g.Subject, Scope: g.Scope, TTL: g.TTL.Std(), Label: g.Label})
			shown := showToken(record)
			shown.Token = text
			return shown, err
		})
	route(s, op{id: "revoke-token", route: "DELETE /access/tokens/{id}", summary: "Revoke a token, and all that was made with it"},
		func(ctx context.Context, p auth.Principal, in *struct {
			ID string `path:"id"`
		}) (nothing, error) {
			return nothing{}, s.manage.RevokeToken(ctx, p, in.ID)
		})
	route(s, op{id: "revoke-subject", route: "DELETE /access/subjects/{subject}/tokens", summary: "Revoke every token, session and link that a subject was issued so far, and what it issued"},
		func(ctx context.Context, p auth.Principal, in *OfSubject) (nothing, error) {
			return nothing{}, s.manage.RevokeSubject(ctx, p, in.Subject)
		})
}
