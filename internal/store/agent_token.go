package store

import (
	"context"
	"time"
)

// AgentToken is the record of a token that lets one location's agents in.
type AgentToken struct {
	ID, Location, Label string
	// IssuedBy is empty for a token that was made on the command line.
	IssuedBy string
	IssuedAt time.Time
}

//nolint:gosec // It is SQL.
const (
	agentTokenColumns = `id, location, label, issued_by, issued_at`
	selectAgentTokens = `SELECT ` + agentTokenColumns + ` FROM agent_tokens `
)

func scanAgentToken(scan scanFunc) (t AgentToken, err error) {
	err = scan(&t.ID, &t.Location, &t.Label, &t.IssuedBy, &t.IssuedAt)
	return t, err
}

// AddAgentToken records a token that by has made, under the digest of its text.
func (s *Store) AddAgentToken(ctx context.Context, by Issuer, t AgentToken, digest string) error {
	return s.asIssuer(ctx, by, func(tx conn, _ []string) error {
		t.IssuedBy = by.Subject
		err := tx.execOne(ctx, `INSERT INTO agent_tokens (id, digest, location, label, issued_by, parent, issued_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			t.ID, digest, t.Location, t.Label, by.Subject, by.Token, t.IssuedAt)
		if err != nil {
			return err
		}
		return audit(ctx, tx, accessEntry("issued", agentTokenKind, t.ID, nil, t.fields()))
	})
}

// AgentTokens lists them by location, oldest first.
func (s *Store) AgentTokens(ctx context.Context) ([]AgentToken, error) {
	return collect(ctx, s.read, scanAgentToken, selectAgentTokens+`ORDER BY location, issued_at, id`)
}

// LocationOfAgentToken returns ErrNotFound unless a token has this digest.
func (s *Store) LocationOfAgentToken(ctx context.Context, digest string) (string, error) {
	return scalar[string](s.read.row(ctx, `SELECT location FROM agent_tokens WHERE digest = $1`, digest))
}

// RevokeAgentToken returns ErrNotFound unless a token has this id.
func (s *Store) RevokeAgentToken(ctx context.Context, id string) error {
	return s.inTx(ctx, func(tx conn) error {
		t, err := scanAgentToken(tx.row(ctx, `DELETE FROM agent_tokens WHERE id = $1 RETURNING `+agentTokenColumns, id))
		if err != nil {
			return err
		}
		return auditRevoked(ctx, tx, Issued{AgentTokens: []AgentToken{t}})
	})
}
