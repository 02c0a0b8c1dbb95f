package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// maxClaims bounds the JSON that is stored for an account, and read for each of its requests.
	maxClaims = 64 << 10
	// maxClaimText leaves out pictures and certificates, which no rule names.
	maxClaimText = 1024
)

const errClaimsTooLong = Refusal("the identity provider's claims about you are longer than 64 KiB: an admin must have it send fewer, such as only the groups that matter here")

// claimsToKeep is JSON with what the provider says of a person, so that a later config
// or a new access rule can judge it too.
func claimsToKeep(claims map[string]any) (string, error) {
	kept := withoutTokens(claims).(map[string]any)
	// These are about the token or the provider's session, and not about the person.
	for _, name := range strings.Fields("aud exp iat nbf jti nonce at_hash c_hash s_hash auth_time sid session_state _claim_sources aio rh uti") {
		delete(kept, name)
	}
	text, err := json.Marshal(kept)
	if len(text) > maxClaims {
		return "", errClaimsTooLong
	}
	return string(text), err
}

// withoutTokens copies a claim without the long texts, and without the tokens that a
// provider may pass on from another.
func withoutTokens(value any) any {
	switch v := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, item := range v {
			if _, isText := item.(string); !isText || !strings.HasSuffix(strings.ToLower(name), "token") {
				kept[name] = withoutTokens(item)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(v))
		for i, item := range v {
			kept[i] = withoutTokens(item)
		}
		return kept
	case string:
		if isJWT := strings.HasPrefix(v, "eyJ") && strings.Count(v, ".") >= 2; isJWT || len(v) > maxClaimText {
			return ""
		}
	}
	return value
}

// storedClaims are those of an account's last single sign-on.
func storedClaims(account store.Account) (claims map[string]any) {
	if json.Unmarshal([]byte(account.Claims), &claims) != nil {
		return nil
	}
	return claims
}

// claimsOf returns an account's claims for access rules to judge. A lapsed account has none.
func (a *Authority) claimsOf(account store.Account) map[string]any {
	if account.ProviderID == "" || a.lapse(account) != nil {
		return nil
	}
	return vouched(storedClaims(account), a.settings())
}

// vouched takes out an address that is not verified, since anyone could have typed it.
func vouched(claims map[string]any, s config.Auth) map[string]any {
	if !emailVerified(claims, s) {
		delete(claims, "email")
	}
	return claims
}

func emailVerified(claims map[string]any, s config.Auth) bool {
	return s.TrustEmail || holds(claims["email_verified"], "true")
}

// claim finds a claim by its whole name, which may be a URL, or else by a dotted path.
func claim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := claims[first].(map[string]any); ok {
		return claim(inner, rest)
	}
	return nil
}

// holds reports whether a claim is want, lists it, or has it as a key.
func holds(value any, want string) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return item == want })
	case map[string]any:
		return v[want] != nil
	case string, bool:
		return fmt.Sprint(v) == want
	default:
		return false
	}
}

// textOf returns a claim that could be a subject or a name, or else nothing.
func textOf(claims map[string]any, name string) string {
	if value, ok := claim(claims, name).(string); ok && CheckSubject(value) == nil {
		return value
	}
	return ""
}

// missingClaims names those that the admin claim or an access rule asks about, and that are not there.
func (a *Authority) missingClaims(ctx context.Context, claims map[string]any, s config.Auth) ([]string, error) {
	catalog, err := a.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	names := []string{s.AdminClaim}
	for _, rule := range catalog.Access {
		names = append(names, rule.Claim)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || claim(claims, name) != nil }), nil
}
