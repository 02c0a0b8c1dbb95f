package manage

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/store"
)

// Token is the record of one.
type Token struct {
	store.Token
	// Suspended is set while it is refused because of the single sign-on of its holder or issuer.
	Suspended bool
}

// Tokens lists the caller's tokens that have not expired, newest first, and to an admin everyone's.
func (m *Manager) Tokens(ctx context.Context, p auth.Principal) ([]Token, error) {
	if p.Subject == "" {
		return nil, nil
	}
	records, err := m.store.Tokens(ctx, tokenHolder(p))
	if err != nil {
		return nil, err
	}
	suspended, err := m.auth.Suspended(ctx)
	tokens := make([]Token, len(records))
	for i, record := range records {
		tokens[i] = Token{record, suspended[record.ID]}
	}
	return tokens, err
}

// tokenHolder is the subject whose tokens the caller may see and revoke, and empty for everyone's.
func tokenHolder(p auth.Principal) string {
	if p.Admin {
		return ""
	}
	return p.Subject
}

// CreateToken issues a token: by default the caller's own, with the member's scope,
// for auth.DefaultTokenTTL. A non-admin gets no more than they hold already.
func (m *Manager) CreateToken(ctx context.Context, p auth.Principal, g auth.Grant) (text string, record store.Token, err error) {
	g.Subject, g.Scope, g.TTL, g.By = cmp.Or(g.Subject, p.Subject), cmp.Or(g.Scope, auth.ScopeMember), cmp.Or(g.TTL, auth.DefaultTokenTTL), p
	if key, err := g.Check(); err != nil {
		return "", record, invalid(key, "%v", err)
	}
	g.Subject, err = m.subject(ctx, g.Subject)
	if err != nil {
		return "", record, err
	}
	if !p.TokenExpires.IsZero() && time.Until(p.TokenExpires) < time.Second {
		return "", record, refuse(ErrForbidden, "a token cannot outlast the one that asks for it, which is about to expire")
	}
	if err := m.auth.CheckWithin(ctx, g); errors.As(err, new(auth.Refusal)) {
		return "", record, refuse(ErrForbidden, "%v", err)
	} else if err != nil {
		return "", record, err
	}
	if !p.Admin {
		if err := m.trials.Take(p.Subject); err != nil {
			return "", record, err
		}
	}
	text, record, err = m.auth.Issue(ctx, g)
	if errors.Is(err, store.ErrFull) {
		return "", record, refuse(ErrForbidden, "a line of tokens, each made with the one before, has at most %d: use an earlier one, or the pages", store.MaxTokenChain)
	}
	return text, record, m.done(ctx, p, "issued", "token", record.ID, err)
}

// RevokeToken ends one of what Tokens lists, and all that was made with it.
func (m *Manager) RevokeToken(ctx context.Context, p auth.Principal, id string) error {
	if auth.CheckSubject(id) != nil || p.Subject == "" {
		return notFound("token")
	}
	return m.done(ctx, p, "revoked", "token", id, m.store.RevokeToken(ctx, id, tokenHolder(p)))
}

// RevokeSubject ends every token, session and link that a subject was issued so far, and
// what Issued lists. A non-admin may do so for their own subject.
func (m *Manager) RevokeSubject(ctx context.Context, p auth.Principal, typed string) error {
	subject, err := m.subject(ctx, typed)
	if err != nil {
		return err
	}
	if subject != p.Subject {
		if err := needAdmin(p); err != nil {
			return err
		}
	}
	return m.done(ctx, p, "revoked", "subject", subject, m.store.RevokeSubject(ctx, subject))
}
