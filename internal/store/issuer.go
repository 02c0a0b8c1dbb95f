package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// MaxTokenChain is how long a line of tokens may be in which each made the next.
const MaxTokenChain = 8

// The refusals to issue or to keep something.
var (
	ErrIssuerRevoked = errors.New("the issuer's token or session has ended")
	ErrOwnAncestor   = errors.New("a token cannot keep itself, or one that made it")
)

// Issuer is who makes a token or an invitation, and with which credential. The zero
// Issuer is the operator, on the command line.
type Issuer struct {
	Subject string
	// Session is the digest of a browser's session.
	Session string
	// Token is the id of a token, and TokenIssuedAt its iat.
	Token         string
	TokenIssuedAt time.Time
}

// withDescendants has the tokens of the subjects $1, those that they issued, the token
// $2, and every token that was made with one of these.
const withDescendants = `
	WITH RECURSIVE descendants (id) AS (
		SELECT id FROM tokens WHERE subject {in $1} OR issued_by {in $1} OR id = $2
		UNION SELECT tokens.id FROM tokens JOIN descendants ON tokens.parent = descendants.id
	) `

// withAncestors has the token $1, the token that made it, and so on.
const withAncestors = `
	WITH RECURSIVE ancestors (id, subject, issued_by, parent) AS (
		SELECT id, subject, issued_by, parent FROM tokens WHERE id = $1
		UNION SELECT t.id, t.subject, t.issued_by, t.parent FROM tokens t JOIN ancestors ON t.id = ancestors.parent
	) `

// lockIssuing puts issuing wholly before or after a revocation, which then misses nothing.
func lockIssuing(ctx context.Context, tx conn) (err error) {
	if tx.postgres {
		_, err = tx.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, issuingLock)
	}
	return err
}

// asIssuer runs work unless the issuer's credential has ended since its request began.
// chain has the issuer's token and the tokens that made it.
func (s *Store) asIssuer(ctx context.Context, by Issuer, work func(tx conn, chain []string) error) error {
	return s.inTx(ctx, func(tx conn) error {
		if err := lockIssuing(ctx, tx); err != nil {
			return err
		}
		ended, err := scalar[bool](tx.row(ctx, `
			SELECT $4 <> '' AND NOT EXISTS (SELECT 1 FROM tickets WHERE digest = $4) OR $1 <> '' AND coalesce(
				(SELECT revoked_at IS NOT NULL FROM tokens WHERE id = $1),
				(SELECT revoked_at >= $3 FROM revoked_subjects WHERE subject = $2),
				false)`, by.Token, FoldSubject(by.Subject), by.TokenIssuedAt, by.Session))
		if err != nil {
			return err
		}
		if ended {
			return ErrIssuerRevoked
		}
		chain, err := collect(ctx, tx, scalar[string], withAncestors+`SELECT id FROM ancestors`, by.Token)
		if err != nil {
			return err
		}
		return work(tx, chain)
	})
}

// Issued is what ends with some subjects.
type Issued struct {
	Tokens      []Token
	Links       []Ticket
	AgentTokens []AgentToken
}

// ofDescendants picks, after withDescendants, the links or agents' tokens that end with those.
const ofDescendants = ` (issued_by {in $1} OR parent IN (SELECT id FROM descendants)) `

// Issued returns the subjects' own tokens, what they issued, and what was made with any of that.
func (s *Store) Issued(ctx context.Context, subjects ...string) (issued Issued, err error) {
	issued.Tokens, err = collect(ctx, s.read, scanToken, withDescendants+`
		SELECT `+tokenColumns+` FROM tokens WHERE id IN (SELECT id FROM descendants) AND expires_at > {now} AND revoked_at IS NULL
		ORDER BY issued_at DESC, id`, subjects, "")
	if err != nil {
		return issued, err
	}
	issued.Links, err = collect(ctx, s.read, scanTicket, withDescendants+selectLinks+` AND`+ofDescendants+`ORDER BY subject, expires_at`, subjects, "")
	if err != nil {
		return issued, err
	}
	issued.AgentTokens, err = collect(ctx, s.read, scanAgentToken, withDescendants+selectAgentTokens+`WHERE`+ofDescendants+`ORDER BY location, id`, subjects, "")
	return issued, err
}

// Keep makes by the issuer of a token or a link, given its id or digest, so that it
// no longer ends with whoever made it. It returns ErrNotFound if that has ended.
func (s *Store) Keep(ctx context.Context, by Issuer, id string) error {
	return s.asIssuer(ctx, by, func(tx conn, chain []string) error {
		if slices.Contains(chain, id) {
			return ErrOwnAncestor
		}
		for _, of := range []struct{ kind, name, table, where string }{
			{tokenKind, "id", "tokens", `id = $1 AND revoked_at IS NULL`},
			{linkKind, "subject", "tickets", `digest = $1 AND ` + isLink},
			{agentTokenKind, "id", "agent_tokens", `id = $1`},
		} {
			var name, issuer string
			err := tx.row(ctx, `SELECT `+of.name+`, issued_by FROM `+of.table+` WHERE `+of.where, id)(&name, &issuer)
			if errors.Is(err, ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
			if err := tx.execOne(ctx, `UPDATE `+of.table+` SET issued_by = $2, parent = $3 WHERE `+of.where, id, by.Subject, by.Token); err != nil {
				return err
			}
			return audit(ctx, tx, accessEntry("kept", of.kind, name, &accessFields{IssuedBy: issuer}, &accessFields{IssuedBy: by.Subject}))
		}
		return ErrNotFound
	})
}

// ProviderAccountsBehind returns the single sign-on accounts among a subject, a
// token's holder and issuer, and those of the tokens that made it.
func (s *Store) ProviderAccountsBehind(ctx context.Context, subject, token string) ([]Account, error) {
	return collect(ctx, s.read, scanAccount, withAncestors+`
		SELECT `+accountColumns+` FROM accounts
		WHERE provider_id <> '' AND subject IN (SELECT subject FROM ancestors UNION SELECT issued_by FROM ancestors UNION SELECT $2)`, token, subject)
}

// revoke ends what Issued lists for the subjects, and one token with all that it made.
func revoke(ctx context.Context, tx conn, subjects []string, token string) (err error) {
	if err := lockIssuing(ctx, tx); err != nil {
		return err
	}
	var ended Issued
	ended.Tokens, err = collect(ctx, tx, scanToken, withDescendants+`
		UPDATE tokens SET revoked_at = {now} WHERE id IN (SELECT id FROM descendants) AND revoked_at IS NULL RETURNING `+tokenColumns, subjects, token)
	if err != nil {
		return err
	}
	ended.Links, err = collect(ctx, tx, scanTicket, withDescendants+`
		DELETE FROM tickets WHERE subject {in $1} OR`+ofDescendants+`RETURNING `+ticketColumns, subjects, token)
	if err != nil {
		return err
	}
	ended.AgentTokens, err = collect(ctx, tx, scanAgentToken, withDescendants+`
		DELETE FROM agent_tokens WHERE`+ofDescendants+`RETURNING `+agentTokenColumns, subjects, token)
	if err != nil {
		return err
	}
	return auditRevoked(ctx, tx, ended)
}
