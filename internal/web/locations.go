package web

import (
	"net/http"
	"strings"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/store"
)

func locations(v *visit) error {
	all, err := v.manage.Locations(v.ctx, v.who)
	if err != nil {
		return err
	}
	tokens, err := v.manage.AgentTokens(v.ctx, v.who)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "locations", struct {
		frame
		Locations []*manage.Location
		Tokens    []store.AgentToken
		Server    string
	}{v.frame("locations", "Locations"), all, tokens, strings.TrimSuffix(v.site().URL(v.r, ""), "/")})
}

func createAgentToken(v *visit) error {
	token, _, err := v.manage.CreateAgentToken(v.ctx, v.who, strings.TrimSpace(v.r.PostFormValue("location")), strings.TrimSpace(v.r.PostFormValue("label")))
	return v.reveal(err, "/locations", "Copy the token now, and give it to the agent as TOCSIN_TOKEN. It is not shown again.", token)
}

func revokeAgentToken(v *visit) error {
	return v.removed(v.manage.RevokeAgentToken(v.ctx, v.who, v.r.PostFormValue("id")), "/locations", "The token is revoked.")
}
