package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	errTaken   = Refusal("this name belongs to another account here, which the identity provider cannot sign in to")
	errBlocked = Refusal("an admin has removed this account: ask one to let you back")
)

// verifyWithIssuer returns who holds an API token from the identity provider, with Admin
// set if the token's scope may make them one. Many providers grant any scope that is
// asked for, so a person whom the admin claim makes a member in the pages may not
// administer with a token either.
func (a *Authority) verifyWithIssuer(ctx context.Context, text string) (Principal, error) {
	settings := a.settings()
	if settings.Issuer == "" || settings.Audience == "" {
		return Principal{}, errSignature
	}
	claims, err := a.issuerAt(settings.Issuer).verify(ctx, text, settings.Audience)
	if err != nil {
		return Principal{}, err
	}
	if claim(claims, settings.SubjectClaim) == nil {
		// A machine's token has no mail address or user name.
		settings.SubjectClaim = ""
	}
	claimed, err := a.claimedAccount(ctx, claims, settings)
	if err != nil {
		return Principal{}, err
	}
	if err := a.store.CheckBlocked(ctx, claimed); err != nil {
		return Principal{}, refusalOfIdentity(err)
	}
	held, err := a.store.Account(ctx, claimed.Subject)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return Principal{Subject: claimed.Subject, Admin: true, claims: vouched(claims, settings)}, nil
	case err != nil:
		return Principal{}, err
	case held.ProviderID != claimed.ProviderID:
		return Principal{}, errTaken
	}
	// An API token often has fewer claims than a sign-in. Those that it has are the newer.
	all := map[string]any{}
	maps.Copy(all, a.claimsOf(held))
	maps.Copy(all, vouched(claims, settings))
	return Principal{Subject: held.Subject, Admin: settings.AdminClaim == "" || claimed.Admin || a.IsAdmin(held), claims: all}, nil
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
	if subjectClaim == "email" && !emailVerified(claims, s) {
		return store.Account{}, Refusal("the identity provider has not verified this mail address")
	}
	return store.Account{
		Subject:    text(subjectClaim),
		Name:       cmp.Or(text("name"), text("preferred_username"), text("email")),
		ProviderID: s.Issuer + " " + text("sub"),
		Admin:      makesAdmin(claims, s),
	}, nil
}

func makesAdmin(claims map[string]any, s config.Auth) bool {
	return s.AdminClaim != "" && holds(claim(claims, s.AdminClaim), cmp.Or(s.AdminValue, "true"))
}
