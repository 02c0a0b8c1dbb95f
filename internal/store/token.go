package store

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Token is the record of an API token. The token itself is not kept.
type Token struct {
	ID, Subject, Scope, Label string
	// IssuedAt is zero for a token from elsewhere that does not say.
	IssuedAt  time.Time
	ExpiresAt time.Time
	RevokedAt time.Time
	// IssuedBy is the subject that made it, and Parent the id of the token that they used.
	IssuedBy, Parent string
	// Digest is the hash of its text, and empty if that is not known.
	Digest string
}

const tokenColumns = `id, subject, scope, label, issued_at, expires_at, revoked_at, issued_by, parent, digest` //nolint:gosec // It is SQL.

func (t *Token) columns() []any {
	return []any{&t.ID, &t.Subject, &t.Scope, &t.Label, &t.IssuedAt, &t.ExpiresAt, &t.RevokedAt, &t.IssuedBy, &t.Parent, &t.Digest}
}

func scanToken(scan scanFunc) (t Token, err error) {
	err = scan(t.columns()...)
	return t, err
}

// SigningKey returns the database's key for tokens, which is fresh if it had none.
func (s *Store) SigningKey(ctx context.Context, fresh string) (string, error) {
	return s.setOnce(ctx, "signing_key", fresh)
}

// FirstGreeting returns when serve first printed a way to sign in, which is now if it never has.
func (s *Store) FirstGreeting(ctx context.Context, now time.Time) (time.Time, error) {
	text, err := s.setOnce(ctx, "first_greeting", now.UTC().Format(time.RFC3339))
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, text)
}

// setOnce returns a setting, after giving it the value if it had none.
func (s *Store) setOnce(ctx context.Context, name, value string) (string, error) {
	if _, err := s.write.exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, name, value); err != nil {
		return "", err
	}
	return scalar[string](s.read.row(ctx, `SELECT value FROM settings WHERE name = $1`, name))
}

// AddToken records a token that by has made. It returns ErrFull past MaxTokenChain. It
// also drops the records of tokens that have expired by any instance's clock.
func (s *Store) AddToken(ctx context.Context, by Issuer, t Token) error {
	return s.asIssuer(ctx, by, func(tx conn, chain []string) error {
		if len(chain) >= MaxTokenChain {
			return ErrFull
		}
		if _, err := tx.exec(ctx, `DELETE FROM tokens WHERE expires_at < {now - $1}`, monitor.Day); err != nil {
			return err
		}
		t.IssuedBy = by.Subject
		err := tx.execOne(ctx, `INSERT INTO tokens (`+tokenColumns+`) VALUES ($1, $2, $3, $4, $5, $6, NULL, $7, $8, $9)`,
			t.ID, t.Subject, t.Scope, t.Label, t.IssuedAt, t.ExpiresAt, by.Subject, by.Token, t.Digest)
		if err != nil {
			return err
		}
		return audit(ctx, tx, accessEntry("issued", tokenKind, t.ID, nil, t.fields()))
	})
}

// Tokens lists the tokens that have not expired, newest first: a subject's, or
// everyone's if subject is empty.
func (s *Store) Tokens(ctx context.Context, subject string) ([]Token, error) {
	return collect(ctx, s.read, scanToken, `SELECT `+tokenColumns+` FROM tokens
		WHERE expires_at > {now} AND (subject = $1 OR $1 = '') ORDER BY issued_at DESC NULLS LAST, id`, subject)
}

// Token returns a token's record, or ErrNotFound. local is set if ProviderAccountsBehind
// would find nobody, which saves most requests that query.
func (s *Store) Token(ctx context.Context, id string) (t Token, local bool, err error) {
	err = s.read.row(ctx, `
		SELECT `+tokenColumns+`, parent = '' AND NOT EXISTS (
			SELECT 1 FROM accounts WHERE accounts.subject IN (tokens.subject, tokens.issued_by) AND provider_id <> '')
		FROM tokens WHERE id = $1`, id)(append(t.columns(), &local)...)
	return t, local, err
}

// SubjectRevokedSince reports whether a subject was revoked at or after a time.
func (s *Store) SubjectRevokedSince(ctx context.Context, subject string, since time.Time) (bool, error) {
	return scalar[bool](s.read.row(ctx, `SELECT EXISTS (SELECT 1 FROM revoked_subjects WHERE subject = $1 AND revoked_at >= $2)`, FoldSubject(subject), since))
}

// RevokeToken revokes a recorded token of subject, or of anyone if that is empty, and
// all that was made with it. Otherwise it returns ErrNotFound.
func (s *Store) RevokeToken(ctx context.Context, id, subject string) error {
	if _, err := scalar[string](s.read.row(ctx, `SELECT id FROM tokens WHERE id = $1 AND (subject = $2 OR $2 = '')`, id, subject)); err != nil {
		return err
	}
	return s.inTx(ctx, func(tx conn) error { return revoke(ctx, tx, nil, id) })
}

// RevokeForeignToken is RevokeToken for one that may have no record yet.
func (s *Store) RevokeForeignToken(ctx context.Context, t Token) error {
	return s.inTx(ctx, func(tx conn) error {
		_, err := tx.exec(ctx, `
			INSERT INTO tokens (id, subject, scope, label, issued_at, expires_at) VALUES ($1, $2, '', '', $3, $4) ON CONFLICT (id) DO NOTHING`,
			t.ID, t.Subject, orNull(t.IssuedAt), t.ExpiresAt)
		if err != nil {
			return err
		}
		return revoke(ctx, tx, nil, t.ID)
	})
}

// RevokeSubject ends every token and ticket that a subject was issued so far, and all that it issued.
func (s *Store) RevokeSubject(ctx context.Context, subject string) error {
	return s.audited(ctx, "revoked", accountKind, subject, func(tx conn, _ *monitor.AuditEntry) error { return revokeSubject(ctx, tx, subject) })
}

func revokeSubject(ctx context.Context, tx conn, subject string) error {
	if err := revoke(ctx, tx, []string{subject}, ""); err != nil {
		return err
	}
	_, err := tx.exec(ctx, `
		INSERT INTO revoked_subjects (subject, revoked_at) VALUES ($1, {now})
		ON CONFLICT (subject) DO UPDATE SET revoked_at = excluded.revoked_at WHERE excluded.revoked_at > revoked_subjects.revoked_at`, FoldSubject(subject))
	return err
}

// execAll runs statements that have the same one parameter.
func (c conn) execAll(ctx context.Context, arg any, queries ...string) error {
	for _, query := range queries {
		if _, err := c.exec(ctx, query, arg); err != nil {
			return err
		}
	}
	return nil
}
