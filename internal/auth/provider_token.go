package auth

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/config"
)

const errIDToken = Refusal("this is an ID token: send an access token for auth.audience")

// vouching is what the identity provider says of an API token that it signed.
type vouching struct {
	subject, scope string
	// mayAdminister is unset for a person whom the admin claim makes a member in the
	// pages, since many providers grant any scope that is asked for.
	mayAdminister bool
	claims        map[string]any
}

// verifyWithIssuer checks an API token of the identity provider's. scope is what its scope and scp say.
func (a *Authority) verifyWithIssuer(ctx context.Context, text, scope string) (vouching, error) {
	settings := a.settings()
	if settings.Issuer == "" || settings.Audience == "" {
		return vouching{}, errSignature
	}
	claims, err := a.signerOf(text, settings).verify(ctx, text, settings.Audience)
	if err != nil {
		return vouching{}, err
	}
	if settings.ScopeClaim != "" {
		// An ID token has roles too, and may have the same audience.
		if scope == "" && claims["nonce"] != nil {
			return vouching{}, errIDToken
		}
		scope = scopesIn(claim(claims, settings.ScopeClaim))
	}
	if err := a.checkOverage(ctx, claims, settings); err != nil {
		return vouching{}, err
	}
	if claim(claims, settings.SubjectClaim) == nil {
		// A machine's token has no mail address or user name.
		settings.SubjectClaim = ""
	}
	who, err := a.identify(ctx, claims, settings)
	if err != nil {
		return vouching{}, err
	}
	// An API token often has fewer claims than a sign-in. Those that it has are the newer.
	all := map[string]any{}
	maps.Copy(all, a.claimsOf(who.held))
	maps.Copy(all, vouched(claims, settings))
	unbounded := who.held.ProviderID == "" || settings.AdminClaim == ""
	return vouching{who.Subject, scope, unbounded || who.Admin || a.IsAdmin(who.held), all}, nil
}

// signerOf picks, among the names of the config's issuer, the one that a token gives.
func (a *Authority) signerOf(text string, s config.Auth) *issuer {
	if named, _ := unverified(text)["iss"].(string); slices.Contains(issuerNames(s.Issuer), named) {
		return a.issuerAt(named)
	}
	return a.issuerAt(s.Issuer)
}

// unverified returns what a JWT says, and nothing for any other text.
func unverified(text string) jwt.MapClaims {
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(text, claims); err != nil {
		return nil
	}
	return claims
}

// scopesIn returns our scopes that a claim lists, has as keys, or spells with spaces between.
func scopesIn(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return strings.Join(slices.DeleteFunc(Scopes(), func(scope string) bool { return !holds(value, scope) }), " ")
}
