package manage

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/store"
)

// Accounts lists the accounts to an admin, by subject, without their password hashes.
func (m *Manager) Accounts(ctx context.Context, p auth.Principal) ([]store.Account, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	accounts, err := m.store.Accounts(ctx)
	for i := range accounts {
		accounts[i].PasswordHash = ""
	}
	return accounts, err
}

// HasLocalAccount reports whether the caller's account is one that can have a
// password, and not the identity provider's.
func (m *Manager) HasLocalAccount(ctx context.Context, p auth.Principal) (bool, error) {
	account, err := m.store.Account(ctx, p.Subject)
	return account.ProviderID == "", err
}

// Invite lets an admin add a local account. The token is for auth.InvitationURL.
func (m *Manager) Invite(ctx context.Context, p auth.Principal, subject string, admin bool) (token string, err error) {
	if err := needAdmin(p); err != nil {
		return "", err
	}
	if err := auth.CheckSubject(subject); err != nil {
		return "", invalid("subject", "%v", err)
	}
	if err := m.done(ctx, p, "created", "account", subject, m.store.AddAccount(ctx, subject, admin)); err != nil {
		return "", err
	}
	return m.auth.NewInvitation(ctx, subject)
}

// Reinvite lets an admin replace a local account's invitation, which is also how a
// forgotten password is reset. The old password works until the invitation is accepted.
func (m *Manager) Reinvite(ctx context.Context, p auth.Principal, subject string) (token string, err error) {
	if err := m.needLocal(ctx, p, subject); err != nil {
		return "", err
	}
	token, err = m.auth.NewInvitation(ctx, subject)
	return token, m.done(ctx, p, "invited again", "account", subject, err)
}

// SetAdmin lets an admin change whether someone else's local account is one. An
// account that stops being one loses its tokens, which would still say so.
func (m *Manager) SetAdmin(ctx context.Context, p auth.Principal, subject string, admin bool) error {
	if err := m.needLocal(ctx, p, subject); err != nil {
		return err
	}
	action := "made an admin"
	if !admin {
		action = "made a member"
		if subject == p.Subject {
			return refuse(ErrConflict, "you cannot give up being an admin: ask another admin")
		}
	}
	return m.done(ctx, p, action, "account", subject, m.store.SetAdmin(ctx, subject, admin))
}

// RemoveAccount lets an admin remove someone else's account, with its memberships,
// sessions and tokens.
func (m *Manager) RemoveAccount(ctx context.Context, p auth.Principal, subject string) error {
	if _, err := m.account(ctx, p, subject); err != nil {
		return err
	}
	if subject == p.Subject {
		return refuse(ErrConflict, "you cannot remove your own account: ask another admin")
	}
	return m.done(ctx, p, "removed", "account", subject, m.store.DeleteAccount(ctx, subject))
}

func (m *Manager) account(ctx context.Context, p auth.Principal, subject string) (store.Account, error) {
	if err := needAdmin(p); err != nil {
		return store.Account{}, err
	}
	if auth.CheckSubject(subject) != nil {
		return store.Account{}, notFound("account")
	}
	account, err := m.store.Account(ctx, subject)
	if errors.Is(err, store.ErrNotFound) {
		err = notFound("account")
	}
	return account, err
}

func (m *Manager) needLocal(ctx context.Context, p auth.Principal, subject string) error {
	account, err := m.account(ctx, p, subject)
	if account.ProviderID != "" {
		return refuse(ErrConflict, "the identity provider decides this for the account")
	}
	return err
}

// NameOf is what to call a subject that the caller has been shown.
func (m *Manager) NameOf(ctx context.Context, subject string) (string, error) {
	account, err := m.store.Account(ctx, subject)
	if errors.Is(err, store.ErrNotFound) {
		return subject, nil
	}
	return cmp.Or(account.Name, subject), err
}

// Invitations tells an admin when each subject's invitation ends, if it has not.
func (m *Manager) Invitations(ctx context.Context, p auth.Principal) (map[string]time.Time, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	return m.store.Invitations(ctx)
}
