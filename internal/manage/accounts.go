package manage

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/store"
)

// Account is one as an admin sees it: with no password hash, and an admin's only if
// the present config makes it so.
type Account struct {
	store.Account
	// Twins are the accounts whose subjects differ from this one's only in case.
	Twins []string
}

// Accounts lists the accounts to an admin, by subject.
func (m *Manager) Accounts(ctx context.Context, p auth.Principal) ([]Account, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	stored, err := m.store.Accounts(ctx)
	twins := store.Twins(stored)
	accounts := make([]Account, len(stored))
	for i, a := range stored {
		a.PasswordHash, a.Admin = "", m.auth.IsAdmin(a)
		accounts[i] = Account{a, slices.DeleteFunc(slices.Clone(twins[store.FoldSubject(a.Subject)]), func(s string) bool { return s == a.Subject })}
	}
	return accounts, err
}

// HasLocalAccount reports whether the caller's account is one that can have a
// password, and not the identity provider's.
func (m *Manager) HasLocalAccount(ctx context.Context, p auth.Principal) (bool, error) {
	account, err := m.store.Account(ctx, p.Subject)
	return account.ProviderID == "", err
}

// Invite lets an admin add a local account.
func (m *Manager) Invite(ctx context.Context, p auth.Principal, typed string, admin bool) (auth.Invitation, error) {
	if err := needAdmin(p); err != nil {
		return auth.Invitation{}, err
	}
	subject, err := m.subject(ctx, typed)
	if err != nil {
		return auth.Invitation{}, err
	}
	if err := m.done(ctx, p, "created", "account", subject, m.store.AddAccount(ctx, subject, admin)); err != nil {
		return auth.Invitation{}, err
	}
	return m.Reinvite(ctx, p, subject)
}

// Reinvite lets an admin replace a local account's invitation, which is also how a
// forgotten password is reset. The old password works until the invitation is accepted.
func (m *Manager) Reinvite(ctx context.Context, p auth.Principal, typed string) (auth.Invitation, error) {
	account, err := m.localAccount(ctx, p, typed)
	if err != nil {
		return auth.Invitation{}, err
	}
	invitation, err := m.auth.NewInvitation(ctx, p, account.Subject)
	return invitation, m.done(ctx, p, "invited", "account", account.Subject, err)
}

// SetAdmin lets an admin change whether someone else's local account is one. An account
// that stops being one loses its tokens, which would still say so, and what it issued.
func (m *Manager) SetAdmin(ctx context.Context, p auth.Principal, typed string, admin bool) error {
	account, err := m.localAccount(ctx, p, typed)
	if err != nil {
		return err
	}
	action := "made an admin"
	if !admin {
		action = "made a member"
		if account.Subject == p.Subject {
			return refuse(ErrConflict, "you cannot give up being an admin: ask another admin")
		}
	}
	return m.done(ctx, p, action, "account", account.Subject, m.store.SetAdmin(ctx, account.Subject, admin))
}

// RemoveAccount lets an admin remove someone else's account, with its memberships, its
// sessions and tokens, and what Issued lists. Single sign-on does not bring it back.
func (m *Manager) RemoveAccount(ctx context.Context, p auth.Principal, typed string) error {
	account, err := m.Account(ctx, p, typed)
	if err != nil {
		return err
	}
	if account.Subject == p.Subject {
		return refuse(ErrConflict, "you cannot remove your own account: ask another admin")
	}
	return m.done(ctx, p, "removed", "account", account.Subject, m.store.DeleteAccount(ctx, account.Subject))
}

// Blocked lists to an admin the people who came by single sign-on, and were removed.
func (m *Manager) Blocked(ctx context.Context, p auth.Principal) ([]store.Blocked, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	return m.store.Blocked(ctx)
}

// Unblock lets an admin allow one of them to sign in again, to a new account.
func (m *Manager) Unblock(ctx context.Context, p auth.Principal, subject string) error {
	if err := needAdmin(p); err != nil {
		return err
	}
	if auth.CheckSubject(subject) != nil {
		return notFound("removed account")
	}
	return m.done(ctx, p, "let back", "removed account", subject, m.store.Unblock(ctx, subject))
}

// Account returns one account to an admin, without its password hash.
func (m *Manager) Account(ctx context.Context, p auth.Principal, typed string) (store.Account, error) {
	if err := needAdmin(p); err != nil {
		return store.Account{}, err
	}
	if auth.CheckSubject(typed) != nil {
		return store.Account{}, notFound("account")
	}
	subject, err := m.subject(ctx, typed)
	if err != nil {
		return store.Account{}, err
	}
	account, err := m.store.Account(ctx, subject)
	if errors.Is(err, store.ErrNotFound) {
		err = notFound("account")
	}
	account.PasswordHash = ""
	return account, err
}

func (m *Manager) localAccount(ctx context.Context, p auth.Principal, typed string) (store.Account, error) {
	account, err := m.Account(ctx, p, typed)
	if account.ProviderID != "" {
		return account, refuse(ErrConflict, "the identity provider decides this for the account")
	}
	return account, err
}

// subject checks one that a caller typed, and spells it as it is stored.
func (m *Manager) subject(ctx context.Context, typed string) (string, error) {
	if err := auth.CheckSubject(typed); err != nil {
		return "", invalid("subject", "%v", err)
	}
	return m.store.Subject(ctx, typed)
}

// NameOf is what to call a subject that the caller has been shown.
func (m *Manager) NameOf(ctx context.Context, subject string) (string, error) {
	account, err := m.store.Account(ctx, subject)
	if errors.Is(err, store.ErrNotFound) {
		return subject, nil
	}
	return cmp.Or(account.Name, subject), err
}
