package web

import (
	"net/http"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

func account(v *visit) error {
	tokens, err := v.manage.Tokens(v.ctx, v.who)
	if err != nil {
		return err
	}
	asksCurrent, err := v.auth.NeedsCurrentPassword(v.ctx, v.cookie(sessionCookie))
	if err != nil {
		return err
	}
	local, err := v.manage.HasLocalAccount(v.ctx, v.who)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "account", struct {
		frame
		Tokens      []manage.Token
		Local       bool
		AsksCurrent bool
		MinPassword int
	}{v.frame("account", "Account"), tokens, local, asksCurrent, auth.MinPassword})
}

func setPassword(v *visit) error {
	session, err := v.auth.SetPassword(v.ctx, v.client(), v.cookie(sessionCookie), v.r.PostFormValue("current"), v.r.PostFormValue("password"))
	if err == nil {
		v.setCookie(sessionCookie, session.Token, time.Until(session.Expires))
	}
	return v.done(err, "/account", "The password is set, and your other sessions have ended. Your API tokens go on working.")
}

func createToken(v *visit) error {
	ttl, err := monitor.ParseDuration(v.r.PostFormValue("ttl"))
	if err != nil {
		return refusal{http.StatusBadRequest, err.Error()}
	}
	token, _, err := v.manage.CreateToken(v.ctx, v.who, auth.Grant{Subject: v.subject(), Scope: v.r.PostFormValue("scope"), TTL: ttl.Std(), Label: v.r.PostFormValue("label")})
	return v.reveal(err, "/account", "Copy the token now. It is not shown again.", token)
}

func revokeToken(v *visit) error {
	return v.removed(v.manage.RevokeToken(v.ctx, v.who, v.r.PostFormValue("id")), "/account", "The token is revoked, and all that was made with it.")
}
