package store

import (
	"context"
	"errors"
	"time"
)

// TicketKind says what a ticket's secret is good for.
type TicketKind string

// The kinds of ticket. A LinkSessionTicket is a session that a link opened.
const (
	SessionTicket     TicketKind = "session"
	LinkSessionTicket TicketKind = "link-session"
	LinkTicket        TicketKind = "link"
	InvitationTicket  TicketKind = "invitation"
)

// Ticket recognises a secret that a browser holds, by its digest.
type Ticket struct {
	Digest    string
	Kind      TicketKind
	Subject   string
	ExpiresAt time.Time
}

// AddTicket stores a ticket, and drops those of its subject that have expired.
func (s *Store) AddTicket(ctx context.Context, t Ticket) error { return addTicket(ctx, s.write, t) }

func addTicket(ctx context.Context, c conn, t Ticket) error {
	if _, err := c.exec(ctx, `DELETE FROM tickets WHERE subject = $1 AND expires_at <= {now}`, t.Subject); err != nil {
		return err
	}
	return c.execOne(ctx, `INSERT INTO tickets (digest, kind, subject, expires_at) VALUES ($1, $2, $3, $4)`, t.Digest, t.Kind, t.Subject, t.ExpiresAt)
}

// TicketHolder returns the account and the kind of a ticket that has not expired, or ErrNotFound.
func (s *Store) TicketHolder(ctx context.Context, digest string) (a Account, kind TicketKind, err error) {
	err = s.read.row(ctx, `
		SELECT `+accountColumns+`, kind FROM tickets JOIN accounts USING (subject)
		WHERE digest = $1 AND expires_at > {now}`, digest)(append(a.columns(), &kind)...)
	return a, kind, err
}

// Invitations has the end of each subject's invitation, if that is still to come.
func (s *Store) Invitations(ctx context.Context) (map[string]time.Time, error) {
	ends := map[string]time.Time{}
	return ends, s.read.each(ctx, func(scan scanFunc) error {
		var t Ticket
		err := scan(&t.Subject, &t.ExpiresAt)
		ends[t.Subject] = t.ExpiresAt
		return err
	}, `SELECT subject, expires_at FROM tickets WHERE kind = $1 AND expires_at > {now}`, InvitationTicket)
}

// DeleteTicket removes a ticket, if it is there.
func (s *Store) DeleteTicket(ctx context.Context, digest string) error {
	_, err := s.write.exec(ctx, `DELETE FROM tickets WHERE digest = $1`, digest)
	return err
}

// DeleteTickets removes a subject's tickets of one kind.
func (s *Store) DeleteTickets(ctx context.Context, subject string, kind TicketKind) error {
	_, err := s.write.exec(ctx, `DELETE FROM tickets WHERE subject = $1 AND kind = $2`, subject, kind)
	return err
}

// Each way to sign in first writes the account's row. That puts it wholly before or
// after a change of password or a removal, which then leaves no session behind.

// RedeemLink trades a link, and its subject's other links, for a session. A subject
// with no account gets an admin's. It returns ErrNotFound if the link is unknown,
// expired, or to an account that is not local.
func (s *Store) RedeemLink(ctx context.Context, digest string, session Ticket) (err error) {
	session.Subject, err = scalar[string](s.read.row(ctx,
		`SELECT subject FROM tickets WHERE digest = $1 AND kind = $2 AND expires_at > {now}`, digest, LinkTicket))
	if err != nil {
		return err
	}
	return s.inTx(ctx, func(tx conn) error {
		if err := tx.execOne(ctx, `
			INSERT INTO accounts (subject, admin, created_at, signed_in_at) VALUES ($1, true, {now}, {now})
			ON CONFLICT (subject) DO UPDATE SET signed_in_at = excluded.signed_in_at WHERE accounts.provider_id = ''`, session.Subject); err != nil {
			return err
		}
		if err := tx.execOne(ctx, `DELETE FROM tickets WHERE digest = $1`, digest); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `DELETE FROM tickets WHERE subject = $1 AND kind = $2`, session.Subject, LinkTicket); err != nil {
			return err
		}
		return addTicket(ctx, tx, session)
	})
}

// SignInWithPassword stores a session if the account still has the hash that the
// password was checked against. Otherwise it returns ErrNotFound.
func (s *Store) SignInWithPassword(ctx context.Context, hash string, session Ticket) error {
	return s.inTx(ctx, func(tx conn) error {
		if err := tx.execOne(ctx, `UPDATE accounts SET signed_in_at = {now} WHERE subject = $1 AND password_hash = $2`, session.Subject, hash); err != nil {
			return err
		}
		return addTicket(ctx, tx, session)
	})
}

// SetPassword stores a hash, and leaves session as the account's only ticket. It
// returns ErrNotFound if the ticket with the digest proof is gone.
func (s *Store) SetPassword(ctx context.Context, proof, hash string, session Ticket) error {
	return s.inTx(ctx, func(tx conn) error {
		if err := tx.execOne(ctx, `UPDATE accounts SET password_hash = $2, signed_in_at = {now} WHERE subject = $1 AND provider_id = ''`, session.Subject, hash); err != nil {
			return err
		}
		if err := tx.execOne(ctx, `DELETE FROM tickets WHERE digest = $1`, proof); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `DELETE FROM tickets WHERE subject = $1`, session.Subject); err != nil {
			return err
		}
		return addTicket(ctx, tx, session)
	})
}

// SignInFromProvider adds or updates a provider's account, and stores its session.
// It returns ErrExists if the subject is a local account's or another identity's.
func (s *Store) SignInFromProvider(ctx context.Context, a Account, session Ticket) error {
	return s.inTx(ctx, func(tx conn) error {
		err := tx.execOne(ctx, `
			INSERT INTO accounts (subject, name, admin, provider_id, created_at, signed_in_at) VALUES ($1, $2, $3, $4, {now}, {now})
			ON CONFLICT (subject) DO UPDATE SET name = excluded.name, signed_in_at = excluded.signed_in_at
			WHERE accounts.provider_id = excluded.provider_id`, a.Subject, a.Name, a.Admin, a.ProviderID)
		if errors.Is(err, ErrNotFound) {
			return ErrExists
		} else if err != nil {
			return err
		}
		if err := setAdmin(ctx, tx, a.Subject, a.Admin); err != nil {
			return err
		}
		return addTicket(ctx, tx, session)
	})
}
