package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	errNoOIDC = Refusal("signing in through an identity provider is not set up")
	errFlow   = Refusal("this sign-in was not started in this browser, or took too long: try again")
)

// OffersOIDC reports whether people can sign in through an identity provider.
func (a *Authority) OffersOIDC() bool {
	s := a.settings()
	return s.Issuer != "" && s.ClientID != ""
}

// BeginOIDC returns the provider's page to send the browser to. flow holds the
// state, the nonce and the PKCE verifier: the browser keeps it in a short-lived
// HttpOnly cookie, for FinishOIDC. callback is where the provider sends it back.
func (a *Authority) BeginOIDC(ctx context.Context, callback string) (page, flow string, err error) {
	client, err := a.oauthClient(ctx, a.settings(), callback)
	if err != nil {
		return "", "", err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	page = client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier))
	return page, state + "." + nonce + "." + verifier, nil
}

// StateOf returns the part of a flow that the provider sends back as "state".
func StateOf(flow string) string {
	state, _, _ := strings.Cut(flow, ".")
	return state
}

// FinishOIDC turns the query that the provider sent to callback into a session.
// client is the address that the request came from, against which attempts are counted.
func (a *Authority) FinishOIDC(ctx context.Context, client, callback, flow string, query url.Values) (Session, error) {
	if err := a.byClient.Take(client); err != nil {
		a.logAttempt(ctx, "single sign-on", client, "", err)
		return Session{}, err
	}
	parts := strings.Split(flow, ".")
	if len(parts) != 3 || parts[0] == "" || subtle.ConstantTimeCompare([]byte(parts[0]), []byte(query.Get("state"))) != 1 {
		return Session{}, errFlow
	}
	nonce, verifier := parts[1], parts[2]
	if code := query.Get("error"); code != "" {
		return Session{}, providerRefusal(code, query.Get("error_description"))
	}
	settings := a.settings()
	token, err := a.exchange(ctx, settings, callback, query.Get("code"), verifier)
	if err != nil {
		return Session{}, err
	}
	claims, err := a.claimsFrom(ctx, settings, token, nonce)
	if err != nil {
		return Session{}, err
	}
	who, err := a.identify(ctx, claims, settings)
	if err != nil {
		return Session{}, err
	}
	who.Claims, err = claimsToKeep(claims)
	if err != nil {
		return Session{}, err
	}
	session, err := a.enter(acting(ctx, who.Subject, client), who)
	if err == nil {
		a.logAttempt(ctx, "single sign-on", client, who.Subject, nil)
	}
	return session, err
}

// claimsFrom verifies a sign-in's ID token, and returns all that the provider says of the person.
func (a *Authority) claimsFrom(ctx context.Context, settings config.Auth, token *oauth2.Token, nonce string) (map[string]any, error) {
	idToken, ok := token.Extra("id_token").(string)
	if !ok {
		return nil, Refusal("the identity provider sent no ID token: auth.scopes must include openid")
	}
	claims, err := a.issuerAt(settings.Issuer).verify(ctx, idToken, settings.ClientID)
	if err != nil {
		return nil, err
	}
	if party, named := claims["azp"]; claims["nonce"] != nonce || named && party != settings.ClientID {
		return nil, errFlow
	}
	if err := a.complete(ctx, claims, token.AccessToken, settings); err != nil {
		return nil, err
	}
	return claims, a.checkOverage(ctx, claims, settings)
}

func (a *Authority) exchange(ctx context.Context, settings config.Auth, callback, code, verifier string) (*oauth2.Token, error) {
	client, err := a.oauthClient(ctx, settings, callback)
	if err != nil {
		return nil, err
	}
	token, err := client.Exchange(oidc.ClientContext(ctx, a.issuerAt(settings.Issuer).client), code, oauth2.VerifierOption(verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code, description := cmp.Or(refused.ErrorCode, refused.Response.Status), refused.ErrorDescription
		// A description of a bad client may repeat its secret, in any spelling.
		if code == "invalid_client" || code == "unauthorized_client" || refused.Response.StatusCode == http.StatusUnauthorized {
			return nil, providerRefusal(code, "") + ": check auth.client-id and auth.client-secret"
		}
		hider := secret.HiderOf(&settings)
		return nil, providerRefusal(hider.Hide(code, len(code)), hider.Hide(description, len(description)))
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIssuerAway, err)
	}
	return token, nil
}

func providerRefusal(code, description string) Refusal {
	text := fmt.Sprintf("the identity provider refused: %.60q", code)
	if description != "" {
		text += fmt.Sprintf(" (%.300s)", strings.Join(strings.Fields(description), " "))
	}
	return Refusal(text)
}

func (a *Authority) oauthClient(ctx context.Context, s config.Auth, callback string) (*oauth2.Config, error) {
	if s.Issuer == "" || s.ClientID == "" {
		return nil, errNoOIDC
	}
	known := a.issuerAt(s.Issuer).ask(ctx, func(p *published) bool { return p.endpoint.AuthURL != "" })
	if known.endpoint.AuthURL == "" {
		return nil, cmp.Or(known.err, error(errNoOIDC))
	}
	return &oauth2.Config{
		ClientID: s.ClientID, ClientSecret: string(s.ClientSecret), Endpoint: known.endpoint, RedirectURL: callback,
		Scopes: strings.Fields(cmp.Or(s.Scopes, "openid profile email")),
	}, nil
}
