package store

import (
	"cmp"
	"context"
	"errors"
)

// AccountOf returns the account that is tied to one of the ids, or ErrNotFound. Of several,
// it picks the one with this subject, or else the one that was used last.
func (s *Store) AccountOf(ctx context.Context, providerIDs []string, subject string) (Account, error) {
	return scanAccount(s.read.row(ctx, `
		SELECT `+accountColumns+` FROM accounts WHERE provider_id {in $1}
		ORDER BY folded = $2 DESC, signed_in_at DESC NULLS LAST, subject LIMIT 1`, providerIDs, FoldSubject(subject)))
}

// TieAccount gives an account, and any other with the provider's id former, the id and
// the claims of a. With an empty former it takes a local account that nobody has used
// yet, whose links then end. It returns ErrNotFound if there is no such account.
func (s *Store) TieAccount(ctx context.Context, a Account, former string) error {
	return s.inTx(ctx, func(tx conn) error {
		tied, err := collect(ctx, tx, scalar[string], `
			UPDATE accounts SET provider_id = $2, claims = $4
			WHERE provider_id = $3 AND (provider_id <> '' OR subject = $1 AND signed_in_at IS NULL) RETURNING subject`,
			a.Subject, a.ProviderID, former, a.Claims)
		if err != nil {
			return err
		}
		if len(tied) == 0 {
			// Another tab of the same person may have done it.
			_, err := scalar[int](tx.row(ctx, `SELECT 1 FROM accounts WHERE subject = $1 AND provider_id = $2`, a.Subject, a.ProviderID))
			return err
		}
		for _, subject := range tied {
			if err := audit(ctx, tx, accessEntry("changed", accountKind, subject, &accessFields{Identity: former}, &accessFields{Identity: a.ProviderID})); err != nil {
				return err
			}
		}
		links, err := collect(ctx, tx, scanTicket, `DELETE FROM tickets WHERE subject = $1 AND `+isLink+` RETURNING `+ticketColumns, a.Subject)
		if err != nil {
			return err
		}
		return auditRevoked(ctx, tx, Issued{Links: links})
	})
}

// SignInFromProvider adds or updates a provider's account, and stores its session.
// It returns ErrExists if the subject is a local account's or another identity's,
// and ErrBlocked as CheckBlocked does.
func (s *Store) SignInFromProvider(ctx context.Context, a Account, session Ticket) error {
	return s.inTx(ctx, func(tx conn) error {
		// The first look is for the subject, while no account has it. The second sees a
		// removal for which the account's row had to wait.
		if err := checkBlocked(ctx, tx, a.Subject, a.ProviderID); err != nil {
			return err
		}
		if err := addAccount(ctx, tx, a); err != nil && !errors.Is(err, ErrExists) {
			return err
		}
		name, err := scalar[string](tx.row(ctx, `
			UPDATE accounts SET claims = $3, signed_in_at = {now} WHERE subject = $1 AND provider_id = $2 RETURNING name`, a.Subject, a.ProviderID, a.Claims))
		if errors.Is(err, ErrNotFound) {
			err = ErrExists
		} else if err != nil {
			return err
		}
		if err := cmp.Or(checkBlocked(ctx, tx, a.Subject, a.ProviderID), err); err != nil {
			return err
		}
		if err := setName(ctx, tx, a.Subject, name, a.Name); err != nil {
			return err
		}
		if err := setAdmin(ctx, tx, a.Subject, a.Admin); err != nil {
			return err
		}
		return addTicket(ctx, tx, session)
	})
}

func setName(ctx context.Context, tx conn, subject, before, after string) error {
	if before == after {
		return nil
	}
	if err := tx.execOne(ctx, `UPDATE accounts SET name = $2 WHERE subject = $1`, subject, after); err != nil {
		return err
	}
	return audit(ctx, tx, accessEntry("changed", accountKind, subject, &accessFields{Name: before}, &accessFields{Name: after}))
}
