package manage

import (
	"cmp"
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/store"
)

// Tokens lists the caller's tokens that have not expired, newest first, and to an admin everyone's.
func (m *Manager) Tokens(ctx context.Context, p auth.Principal) ([]store.Token, error) {
	if p.Admin {
		return m.store.Tokens(ctx, "")
	}
	if p.Subject == "" {
		return nil, nil
	}
	return m.store.Tokens(ctx, p.Subject)
}

// CreateToken issues a token: by default the caller's own, with the member's scope,
// for auth.DefaultTokenTTL. A non-admin gets no more than they hold already.
func (m *Manager) CreateToken(ctx context.Context, p auth.Principal, g auth.Grant) (text string, record store.Token, err error) {
	g.Subject, g.Scope, g.TTL = cmp.Or(g.Subject, p.Subject), cmp.Or(g.Scope, auth.ScopeMember), cmp.Or(g.TTL, auth.DefaultTokenTTL)
	if key, err := g.Check(); err != nil {
		return "", record, invalid(key, "%v", err)
	}
	if !p.Admin {
		if g.Subject != p.Subject || g.Scope != auth.ScopeMember {
			return "", record, refuse(ErrForbidden, "only an admin may make a token for someone else, or with the admin's scope")
		}
		// Otherwise a stolen token could renew itself for ever.
		if !p.TokenExpires.IsZero() {
			g.TTL = min(g.TTL, time.Until(p.TokenExpires))
			if g.TTL < time.Second {
				return "", record, refuse(ErrForbidden, "a token cannot outlast the one that asks for it, which is about to expire")
			}
		}
		if err := m.trials.Take(p.Subject); err != nil {
			return "", record, err
		}
	}
	text, record, err = m.auth.Issue(ctx, g)
	return text, record, m.done(ctx, p, "issued", "token", record.ID, err)
}

// RevokeToken ends one of what Tokens lists.
func (m *Manager) RevokeToken(ctx context.Context, p auth.Principal, id string) error {
	if auth.CheckSubject(id) != nil || p.Subject == "" {
		return notFound("token")
	}
	holder := p.Subject
	if p.Admin {
		holder = ""
	}
	return m.done(ctx, p, "revoked", "token", id, m.store.RevokeToken(ctx, id, holder))
}

// RevokeSubject ends every token, session and link that a subject was issued so far.
// A non-admin may do so for their own subject.
func (m *Manager) RevokeSubject(ctx context.Context, p auth.Principal, subject string) error {
	if subject != p.Subject {
		if err := needAdmin(p); err != nil {
			return err
		}
	}
	if err := auth.CheckSubject(subject); err != nil {
		return invalid("subject", "%v", err)
	}
	return m.done(ctx, p, "revoked", "subject", subject, m.store.RevokeSubject(ctx, subject))
}
