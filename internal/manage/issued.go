package manage

import (
	"context"
	"errors"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/store"
)

// Issued is what a subject has handed out.
type Issued struct {
	// These end when the subject is removed, revoked or made a member.
	store.Issued
	// Accounts got their passwords by the subject's invitations, and stay.
	Accounts []Account
}

// Issued tells an admin what would end with a subject, beside the subject's own credentials.
func (m *Manager) Issued(ctx context.Context, p auth.Principal, typed string) (issued Issued, err error) {
	accounts, err := m.Accounts(ctx, p)
	if err != nil {
		return issued, err
	}
	subject, err := m.subject(ctx, typed)
	if err != nil {
		return issued, err
	}
	issued.Issued, err = m.store.Issued(ctx, subject)
	issued.Tokens = slices.DeleteFunc(issued.Tokens, func(t store.Token) bool { return t.Subject == subject })
	issued.Links = slices.DeleteFunc(issued.Links, func(l store.Ticket) bool { return l.Subject == subject })
	issued.Accounts = slices.DeleteFunc(accounts, func(a Account) bool { return a.InvitedBy != subject || a.Subject == subject })
	return issued, err
}

// Keep lets an admin take over as the issuer of a token or a link, so that it
// outlasts whoever made it.
func (m *Manager) Keep(ctx context.Context, p auth.Principal, id string) error {
	if err := needAdmin(p); err != nil {
		return err
	}
	if auth.CheckSubject(id) != nil {
		return notFound("token or link")
	}
	err := m.store.Keep(ctx, p.Issuer(), id)
	if errors.Is(err, store.ErrOwnAncestor) {
		return refuse(ErrForbidden, "%v: use another token, or the pages", err)
	}
	return m.done(ctx, p, "kept", "token or link", id, err)
}

// Links lists to an admin the sign-in links and invitations that can still be used.
func (m *Manager) Links(ctx context.Context, p auth.Principal) ([]store.Ticket, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	return m.store.Links(ctx)
}

// RevokeLink lets an admin end one of what Links lists, given its digest.
func (m *Manager) RevokeLink(ctx context.Context, p auth.Principal, id string) error {
	if err := needAdmin(p); err != nil {
		return err
	}
	if auth.CheckSubject(id) != nil {
		return notFound("link")
	}
	link, err := m.store.RevokeLink(ctx, id)
	return m.done(ctx, p, "revoked", "link", link.Subject, err)
}
