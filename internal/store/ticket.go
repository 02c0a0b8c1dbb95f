package store

import (
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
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
	// IssuedBy and Parent are as a Token's.
	IssuedBy, Parent string
}

const (
	ticketColumns = `digest, kind, subject, expires_at, issued_by, parent`
	isLink        = `kind IN ('link', 'invitation')`
	selectLinks   = `SELECT ` + ticketColumns + ` FROM tickets WHERE ` + isLink + ` AND expires_at > {now}`
)

func (t Ticket) isLink() bool { return t.Kind == LinkTicket || t.Kind == InvitationTicket }

func scanTicket(scan scanFunc) (t Ticket, err error) {
	err = scan(&t.Digest, &t.Kind, &t.Subject, &t.ExpiresAt, &t.IssuedBy, &t.Parent)
	return t, err
}

// AddTicket stores a ticket that by has made, and drops those of its subject that have
// expired. An invitation takes the place of the subject's earlier ones, and returns
// ErrNotFound unless the subject has a local account.
func (s *Store) AddTicket(ctx context.Context, by Issuer, t Ticket) error {
	t.IssuedBy, t.Parent = by.Subject, by.Token
	return s.asIssuer(ctx, by, func(tx conn, _ []string) error {
		if t.Kind == InvitationTicket {
			// A removal that this does not see yet waits for the lock on issuing, and then takes the ticket along.
			if _, err := scalar[int](tx.row(ctx, `SELECT 1 FROM accounts WHERE subject = $1 AND provider_id = ''`, t.Subject)); err != nil {
				return err
			}
			if _, err := tx.exec(ctx, `DELETE FROM tickets WHERE subject = $1 AND kind = $2`, t.Subject, t.Kind); err != nil {
				return err
			}
		}
		if err := addTicket(ctx, tx, t); err != nil {
			return err
		}
		return audit(ctx, tx, accessEntry("issued", linkKind, t.Subject, nil, t.fields()))
	})
}

func addTicket(ctx context.Context, c conn, t Ticket) error {
	if _, err := c.exec(ctx, `DELETE FROM tickets WHERE subject = $1 AND expires_at <= {now}`, t.Subject); err != nil {
		return err
	}
	return c.execOne(ctx, `INSERT INTO tickets (`+ticketColumns+`) VALUES ($1, $2, $3, $4, $5, $6)`, t.Digest, t.Kind, t.Subject, t.ExpiresAt, t.IssuedBy, t.Parent)
}

// TicketHolder returns the account and the kind of a ticket that has not expired, or ErrNotFound.
func (s *Store) TicketHolder(ctx context.Context, digest string) (a Account, kind TicketKind, err error) {
	err = s.read.row(ctx, `
		SELECT `+accountColumns+`, kind FROM tickets JOIN accounts USING (subject)
		WHERE digest = $1 AND expires_at > {now}`, digest)(append(a.columns(), &kind)...)
	return a, kind, err
}

// Links lists the sign-in links and invitations that can still be used, by subject.
func (s *Store) Links(ctx context.Context) ([]Ticket, error) {
	return collect(ctx, s.read, scanTicket, selectLinks+` ORDER BY subject, expires_at`)
}

// Link returns one of what Links lists, or ErrNotFound.
func (s *Store) Link(ctx context.Context, digest string) (Ticket, error) {
	return scanTicket(s.read.row(ctx, selectLinks+` AND digest = $1`, digest))
}

// RevokeLink ends one of what Links lists and returns it, or else ErrNotFound.
func (s *Store) RevokeLink(ctx context.Context, digest string) (link Ticket, err error) {
	err = s.inTx(ctx, func(tx conn) error {
		link, err = scanTicket(tx.row(ctx, `DELETE FROM tickets WHERE digest = $1 AND `+isLink+` AND expires_at > {now} RETURNING `+ticketColumns, digest))
		if err != nil {
			return err
		}
		return auditRevoked(ctx, tx, Issued{Links: []Ticket{link}})
	})
	return link, err
}

// useTicket removes the ticket that proves a sign-in or a new password, or returns ErrNotFound.
func useTicket(ctx context.Context, tx conn, digest string) error {
	t, err := scanTicket(tx.row(ctx, `DELETE FROM tickets WHERE digest = $1 RETURNING `+ticketColumns, digest))
	if err != nil || !t.isLink() {
		return err
	}
	return audit(ctx, tx, accessEntry("used", linkKind, t.Subject, t.fields(), nil))
}

// DeleteTicket removes a session, if it is there.
func (s *Store) DeleteTicket(ctx context.Context, digest string) error {
	_, err := s.write.exec(ctx, `DELETE FROM tickets WHERE digest = $1`, digest)
	return err
}

// Each way to sign in first writes the account's row. That puts it wholly before or
// after a change of password or a removal, which then leaves no session behind.

// RedeemLink trades a link, and its subject's other links, for a session. A subject
// with no account gets an admin's. It returns ErrNotFound if the link is gone,
// or is to an account that is not local.
func (s *Store) RedeemLink(ctx context.Context, digest string, session Ticket) error {
	return s.inTx(ctx, func(tx conn) error {
		if err := addAccount(ctx, tx, Account{Subject: session.Subject, Admin: true}); err != nil && !errors.Is(err, ErrExists) {
			return err
		}
		if err := tx.execOne(ctx, `UPDATE accounts SET signed_in_at = {now} WHERE subject = $1 AND provider_id = ''`, session.Subject); err != nil {
			return err
		}
		if err := useTicket(ctx, tx, digest); err != nil {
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
	return s.audited(ctx, "changed", accountKind, session.Subject, func(tx conn, entry *monitor.AuditEntry) error {
		entry.Changes = []monitor.Difference{{Key: "password", Secret: true}}
		if err := tx.execOne(ctx, `
			UPDATE accounts SET password_hash = $2, signed_in_at = {now},
				invited_by = coalesce((SELECT issued_by FROM tickets WHERE digest = $3 AND kind = $4), invited_by)
			WHERE subject = $1 AND provider_id = ''`, session.Subject, hash, proof, InvitationTicket); err != nil {
			return err
		}
		if err := useTicket(ctx, tx, proof); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `DELETE FROM tickets WHERE subject = $1`, session.Subject); err != nil {
			return err
		}
		return addTicket(ctx, tx, session)
	})
}
