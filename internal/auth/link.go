package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// How long a sign-in link and an invitation can be used.
const (
	LinkTTL       = time.Hour
	InvitationTTL = 7 * monitor.Day
)

const (
	errLink       = Refusal("this link has expired or was used already: ask an admin for a new one")
	errInvitation = Refusal("this invitation has expired or was used already: ask an admin for a new one")
	errNotLocal   = Refusal("this account signs in through the identity provider")
)

// LinkURL is the page under base that redeems a sign-in link's token.
func LinkURL(base, token string) string {
	return strings.TrimSuffix(base, "/") + "/signin/link?token=" + token
}

// InvitationURL is the page under base that accepts an invitation's token.
func InvitationURL(base, token string) string {
	return strings.TrimSuffix(base, "/") + "/signin/invitation?token=" + token
}

// Invitation lets its holder set the password of a local account, once.
type Invitation struct {
	Subject string
	// Token is for InvitationURL.
	Token   string
	Expires time.Time
}

// NewLink returns a token that signs in once as subject. If the subject has no
// account by then, it gets an admin's.
func (a *Authority) NewLink(ctx context.Context, subject string) (token string, err error) {
	if err := CheckSubject(subject); err != nil {
		return "", err
	}
	link, err := a.offer(ctx, Principal{}, store.LinkTicket, subject, LinkTTL)
	return link.Token, err
}

// NewInvitation takes the place of the account's earlier invitations. It ends with whoever made it.
func (a *Authority) NewInvitation(ctx context.Context, by Principal, subject string) (Invitation, error) {
	return a.offer(ctx, by, store.InvitationTicket, subject, InvitationTTL)
}

func (a *Authority) offer(ctx context.Context, by Principal, kind store.TicketKind, typed string, ttl time.Duration) (Invitation, error) {
	subject, err := a.store.Subject(ctx, typed)
	if err != nil {
		return Invitation{}, err
	}
	account, err := a.store.Account(ctx, subject)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Invitation{}, err
	}
	if account.ProviderID != "" {
		return Invitation{}, errNotLocal
	}
	link, ticket := newTicket(kind, subject, ttl)
	ticket.ExpiresAt = by.limit(ticket.ExpiresAt)
	if err := a.store.AddTicket(ctx, by.Issuer(), ticket); err != nil {
		return Invitation{}, fmt.Errorf("recording the %s: %w", kind, err)
	}
	return Invitation{subject, link.Token, ticket.ExpiresAt}, nil
}

// RedeemLink uses up a sign-in link. client is the address that the request came
// from, against which attempts are counted.
func (a *Authority) RedeemLink(ctx context.Context, client, token string) (Session, error) {
	subject, err := a.linkHolder(ctx, client, token, store.LinkTicket, errLink)
	if err != nil {
		return Session{}, err
	}
	session, ticket := newTicket(store.LinkSessionTicket, subject, sessionTTL)
	err = a.store.RedeemLink(acting(ctx, subject, client), digest(token), ticket)
	if errors.Is(err, store.ErrNotFound) {
		session, err = Session{}, errLink
	}
	a.logAttempt(ctx, "link", client, subject, err)
	return session, err
}

// Invitation returns the subject that an invitation is for, and does not use it up.
func (a *Authority) Invitation(ctx context.Context, client, token string) (subject string, err error) {
	return a.linkHolder(ctx, client, token, store.InvitationTicket, errInvitation)
}

// linkHolder returns the subject of a link of this kind, or else gone.
func (a *Authority) linkHolder(ctx context.Context, client, token string, kind store.TicketKind, gone Refusal) (subject string, err error) {
	defer func() {
		if err != nil {
			a.logAttempt(ctx, string(kind), client, "", err)
		}
	}()
	if err := a.byClient.Take(client); err != nil {
		return "", err
	}
	link, err := a.store.Link(ctx, digest(token))
	if err == nil {
		_, err = a.checkBehind(ctx, link.IssuedBy, link.Parent)
	}
	if errors.Is(err, store.ErrNotFound) || errors.As(err, new(Refusal)) || err == nil && link.Kind != kind {
		return "", gone
	}
	return link.Subject, err
}

// AcceptInvitation sets the account's password and signs it in. A password that is
// refused leaves the invitation as it was.
func (a *Authority) AcceptInvitation(ctx context.Context, client, token, password string) (Session, error) {
	subject, err := a.Invitation(ctx, client, token)
	if err != nil {
		return Session{}, err
	}
	session, err := a.replacePassword(acting(ctx, subject, client), subject, token, password, errInvitation)
	if err == nil {
		a.logAttempt(ctx, "invitation", client, subject, nil)
	}
	return session, err
}
