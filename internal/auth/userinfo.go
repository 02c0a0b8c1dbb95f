package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/config"
)

// maxUserInfo leaves room for a picture, which is not stored.
const maxUserInfo = 1 << 20

const errOtherPerson = Refusal("the identity provider's UserInfo is about someone else than its ID token")

var errUserInfo = errors.New("UserInfo failed")

// complete adds to an ID token's claims those that providers put elsewhere.
func (a *Authority) complete(ctx context.Context, claims map[string]any, accessToken string, s config.Auth) error {
	if isEntra(s.Issuer) {
		// Its ID token has all that its UserInfo has, which is on another host.
		return nil
	}
	provider := a.issuerAt(s.Issuer)
	if err := provider.addRoles(ctx, claims, accessToken, s.ClientID); err != nil {
		return err
	}
	failure := provider.addUserInfo(ctx, claims, accessToken, s.ClientID)
	if failure == nil || errors.Is(failure, errOtherPerson) {
		return failure
	}
	// Going on without a claim that decides rights would demote the person, and revoke their tokens.
	missing, err := a.missingClaims(ctx, claims, s)
	if err != nil {
		return err
	}
	if _, unusable := claimedSubject(claims, s); unusable != nil || len(missing) > 0 {
		return fmt.Errorf("%w: %w: %s", ErrIssuerAway, errUserInfo, failure.Error())
	}
	a.Log.WarnContext(ctx, "UserInfo failed, so a sign-in has only the claims of its ID token", "error", failure)
	return nil
}

// addRoles takes Keycloak's roles from the access token, the only place where a stock install puts them.
func (i *issuer) addRoles(ctx context.Context, claims map[string]any, accessToken, clientID string) error {
	offered := unverified(accessToken)
	wanted := slices.DeleteFunc([]string{"realm_access", "resource_access"}, func(name string) bool { return claims[name] != nil || offered[name] == nil })
	if len(wanted) == 0 {
		return nil
	}
	// Its audience is whichever clients the person has roles in, so azp says that it is ours.
	access, err := i.parse(ctx, accessToken, jwt.WithExpirationRequired())
	if errors.Is(err, ErrIssuerAway) {
		return err
	}
	if err == nil && access["azp"] == clientID && textOf(access, "sub") == textOf(claims, "sub") {
		for _, name := range wanted {
			claims[name] = access[name]
		}
	}
	return nil
}

// addUserInfo does nothing if the provider has no such endpoint.
func (i *issuer) addUserInfo(ctx context.Context, claims map[string]any, accessToken, clientID string) error {
	endpoint := i.latest.Load().userInfo
	if endpoint == "" {
		return nil
	}
	info, err := i.userInfo(ctx, endpoint, accessToken, clientID)
	if err != nil {
		return err
	}
	if textOf(info, "sub") != textOf(claims, "sub") {
		return errOtherPerson
	}
	// email_verified counts only for the address that it came with.
	if claims["email"] == nil {
		delete(claims, "email_verified")
	} else if textOf(info, "email") != textOf(claims, "email") {
		delete(info, "email_verified")
	}
	for name, value := range info {
		if claims[name] == nil {
			claims[name] = value
		}
	}
	return nil
}

// userInfo quotes nothing of an answer in its errors, since one may repeat the token.
func (i *issuer) userInfo(ctx context.Context, endpoint, accessToken, clientID string) (info map[string]any, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+accessToken)
	resp, err := i.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxUserInfo+1))
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %d", endpoint, resp.StatusCode)
	case len(body) > maxUserInfo:
		return nil, fmt.Errorf("%s answered with more than 1 MiB", endpoint)
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "application/jwt"):
		return i.parse(ctx, strings.TrimSpace(string(body)), jwt.WithAudience(clientID))
	case json.Unmarshal(body, &info) != nil:
		return nil, fmt.Errorf("%s answered with no JSON object", endpoint)
	default:
		return info, nil
	}
}
