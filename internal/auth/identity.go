package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	errTaken   = Refusal("this name belongs to another account here, which the identity provider cannot sign in to")
	errBlocked = Refusal("an admin has removed this account: ask one to let you back")
)

// verifyWithIssuer returns the subject of an API token from the identity provider. Many
// providers grant any scope that is asked for, so a person whom the admin claim makes
// a member in the pages may not administer with a token either.
func (a *Authority) verifyWithIssuer(ctx context.Context, text string) (subject string, mayAdminister bool, _ error) {
	settings := a.settings()
	if settings.Issuer == "" || settings.Audience == "" {
		return "", false, errSignature
	}
	claims, err := a.issuerAt(settings.Issuer).verify(ctx, text, settings.Audience)
	if err != nil {
		return "", false, err
	}
	if claim(claims, settings.SubjectClaim) == nil {
		// A machine's token has no mail address or user name.
		settings.SubjectClaim = ""
	}
	claimed, err := a.claimedAccount(ctx, claims, settings)
	if err != nil {
		return "", false, err
	}
	if err := a.store.CheckBlocked(ctx, claimed); err != nil {
		return "", false, refusalOfIdentity(err)
	}
	held, err := a.store.Account(ctx, claimed.Subject)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return claimed.Subject, true, nil
	case err != nil:
		return "", false, err
	case held.ProviderID != claimed.ProviderID:
		return "", false, errTaken
	default:
		return held.Subject, settings.AdminClaim == "" || claimed.Admin || a.IsAdmin(held), nil
	}
}

func refusalOfIdentity(err error) error {
	switch {
	case errors.Is(err, store.ErrExists):
		return errTaken
	case errors.Is(err, store.ErrBlocked):
		return errBlocked
	default:
		return err
	}
}

// claimedAccount is accountOf, with the subject spelled as it is stored.
func (a *Authority) claimedAccount(ctx context.Context, claims map[string]any, s config.Auth) (store.Account, error) {
	account, err := accountOf(claims, s)
	if err == nil {
		account.Subject, err = a.store.Subject(ctx, account.Subject)
	}
	return account, err
}

// accountOf reads verified claims. The account is tied to iss and sub, the one
// pair that a provider promises never to give to someone else.
func accountOf(claims map[string]any, s config.Auth) (store.Account, error) {
	text := func(name string) string {
		if value, ok := claim(claims, name).(string); ok && CheckSubject(value) == nil {
			return value
		}
		return ""
	}
	subjectClaim := cmp.Or(s.SubjectClaim, "sub")
	if text("sub") == "" || text(subjectClaim) == "" {
		return store.Account{}, Refusal(fmt.Sprintf("the identity provider sent no usable %q claim", subjectClaim))
	}
	if subjectClaim == "email" && !holds(claims["email_verified"], "true") {
		return store.Account{}, Refusal("the identity provider has not verified this mail address")
	}
	return store.Account{
		Subject:    text(subjectClaim),
		Name:       cmp.Or(text("name"), text("preferred_username"), text("email")),
		ProviderID: s.Issuer + " " + text("sub"),
		Admin:      makesAdmin(claims, s),
		Claims:     claimsToKeep(claims, s),
	}, nil
}

func makesAdmin(claims map[string]any, s config.Auth) bool {
	return s.AdminClaim != "" && holds(claim(claims, s.AdminClaim), cmp.Or(s.AdminValue, "true"))
}

// claimsToKeep is JSON with the claims that decide rights, so that a later config can judge them too.
func claimsToKeep(claims map[string]any, s config.Auth) string {
	text, _ := json.Marshal(map[string]any{s.AdminClaim: claim(claims, s.AdminClaim)}) // They came from JSON.
	return string(text)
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
