package api

import (
	"context"
	"net/http"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/store"
)

type agentLocation struct {
	Name     string   `json:"name"`
	Served   bool     `json:"served"            doc:"Whether an agent checks from there now."`
	HeardAt  *instant `json:"heardAt"           nullable:"true"`
	Version  string   `json:"version,omitempty" doc:"That of the agent which was heard last."`
	Services int      `json:"services"          doc:"How many are to be checked from there."`
}

func showLocation(l *manage.Location) agentLocation {
	return agentLocation{l.Name, l.Served, when(l.HeardAt), l.Release, l.Services}
}

type agentToken struct {
	ID       string  `json:"id"`
	Location string  `json:"location"`
	Label    string  `json:"label,omitempty"`
	IssuedBy string  `json:"issuedBy,omitempty" doc:"Absent for one that was made on the command line."`
	IssuedAt instant `json:"issuedAt"`
	Token    string  `json:"token,omitempty"    doc:"Only the answer that creates it has it."`
}

func showAgentToken(t store.AgentToken) agentToken {
	return agentToken{t.ID, t.Location, t.Label, t.IssuedBy, instant(t.IssuedAt), ""}
}

type agentGrant struct {
	Location string `json:"location"`
	Label    string `json:"label,omitempty" doc:"At most 100 characters."`
}

func (s *server) locationRoutes() {
	route(s, op{id: "list-locations", route: "GET /locations", summary: "List the locations of agents", admin: true},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[agentLocation], error) {
			locations, err := s.manage.Locations(ctx, p)
			return list[agentLocation]{each(locations, showLocation)}, err
		})
	route(s, op{id: "list-agent-tokens", route: "GET /access/agent-tokens", summary: "List the agents' tokens", admin: true},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[agentToken], error) {
			tokens, err := s.manage.AgentTokens(ctx, p)
			return list[agentToken]{each(tokens, showAgentToken)}, err
		})
	route(s, op{id: "create-agent-token", route: "POST /access/agent-tokens", summary: "Make a token for the agents of one location", admin: true, status: http.StatusCreated},
		func(ctx context.Context, p auth.Principal, in *struct{ Body agentGrant }) (agentToken, error) {
			text, record, err := s.manage.CreateAgentToken(ctx, p, in.Body.Location, in.Body.Label)
			shown := showAgentToken(record)
			shown.Token = text
			return shown, err
		})
	route(s, op{id: "revoke-agent-token", route: "DELETE /access/agent-tokens/{id}", summary: "Revoke an agent's token", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			ID string `path:"id"`
		}) (nothing, error) {
			return nothing{}, s.manage.RevokeAgentToken(ctx, p, in.ID)
		})
}
