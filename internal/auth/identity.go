package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	errTaken      = Refusal("this name belongs to another account here, which the identity provider cannot sign in to")
	errBlocked    = Refusal("an admin has removed this account: ask one to let you back")
	errUnverified = Refusal("the identity provider has not verified this mail address: verify it there, or, if the provider never says so, an admin can set auth.trust-email")
)

// identity is whom a provider's verified claims are about.
type identity struct {
	// Account is theirs as the claims describe it. It has the subject of the one that they hold.
	store.Account
	// held is the stored account, if they have one. It is a local one if their address was only invited.
	held store.Account
}

// identify finds a person's account by what never changes. The subject claim only names a new one.
func (a *Authority) identify(ctx context.Context, claims map[string]any, s config.Auth) (identity, error) {
	if textOf(claims, "sub") == "" {
		return identity{}, errNoClaim("sub")
	}
	ids := providerIDs(claims, s)
	subject, unusable := claimedSubject(claims, s)
	held, err := a.store.AccountOf(ctx, ids, subject)
	if errors.Is(err, store.ErrNotFound) {
		if unusable != nil {
			return identity{}, unusable
		}
		held, err = a.accountNamed(ctx, subject)
	}
	if err != nil {
		return identity{}, err
	}
	subject = cmp.Or(held.Subject, store.FoldSubject(subject))
	if err := a.store.CheckBlocked(ctx, subject, ids...); err != nil {
		return identity{}, refusalOfIdentity(err)
	}
	if held.Subject != "" && !slices.Contains(ids, held.ProviderID) && !onlyInvited(held, claims, s) {
		return identity{}, errTaken
	}
	name := cmp.Or(textOf(claims, "name"), textOf(claims, "preferred_username"), textOf(claims, "email"))
	return identity{store.Account{Subject: subject, Name: name, ProviderID: ids[0], Admin: makesAdmin(claims, s)}, held}, nil
}

// accountNamed returns a subject's account in any letter case, or the zero Account.
func (a *Authority) accountNamed(ctx context.Context, typed string) (store.Account, error) {
	subject, err := a.store.Subject(ctx, typed)
	if err != nil {
		return store.Account{}, err
	}
	account, err := a.store.Account(ctx, subject)
	if errors.Is(err, store.ErrNotFound) {
		return store.Account{}, nil
	}
	return account, err
}

// onlyInvited reports whether a local account is named by the person's verified address,
// and nobody has used it. Taking it gives them no more than if it had not been there.
func onlyInvited(account store.Account, claims map[string]any, s config.Auth) bool {
	return account.ProviderID == "" && account.SignedInAt.IsZero() &&
		emailVerified(claims, s) && store.FoldSubject(textOf(claims, "email")) == store.FoldSubject(account.Subject)
}

// providerIDs lists the ids under which a person may be stored, the present one first. Each
// is an issuer and a claim that it promises never to give to someone else. That is sub,
// but for Entra, which gives each app registration another.
func providerIDs(claims map[string]any, s config.Auth) (ids []string) {
	keys := []string{textOf(claims, "sub")}
	if oid := textOf(claims, "oid"); oid != "" && (isEntra(s.Issuer) || s.SubjectClaim == "oid") {
		keys = slices.Insert(keys, 0, "oid:"+oid)
	}
	for _, key := range keys {
		for _, issuer := range issuerNames(s.Issuer) {
			ids = append(ids, issuer+" "+key)
		}
	}
	return ids
}

func claimedSubject(claims map[string]any, s config.Auth) (string, error) {
	name := cmp.Or(s.SubjectClaim, "sub")
	switch subject := textOf(claims, name); {
	case subject == "":
		return "", errNoClaim(name)
	case name == "email" && !emailVerified(claims, s):
		return "", errUnverified
	default:
		return subject, nil
	}
}

func errNoClaim(name string) Refusal {
	return Refusal(fmt.Sprintf("the identity provider sent no usable %q claim", name))
}

// enter stores a single sign-on, and returns its session.
func (a *Authority) enter(ctx context.Context, who identity) (Session, error) {
	if who.held.Subject != "" && who.held.ProviderID != who.ProviderID {
		if err := a.store.TieAccount(ctx, who.Account, who.held.ProviderID); err != nil {
			return Session{}, refusalOfIdentity(err)
		}
	}
	session, ticket := newTicket(store.SessionTicket, who.Subject, providerSessionTTL)
	if err := a.store.SignInFromProvider(ctx, who.Account, ticket); err != nil {
		return Session{}, refusalOfIdentity(err)
	}
	return session, nil
}

func refusalOfIdentity(err error) error {
	switch {
	case errors.Is(err, store.ErrExists):
		return errTaken
	case errors.Is(err, store.ErrBlocked):
		return errBlocked
	case errors.Is(err, store.ErrNotFound):
		return Refusal("the account has just changed: try again")
	default:
		return err
	}
}

func makesAdmin(claims map[string]any, s config.Auth) bool {
	return s.AdminClaim != "" && holds(claim(claims, s.AdminClaim), cmp.Or(s.AdminValue, "true"))
}
