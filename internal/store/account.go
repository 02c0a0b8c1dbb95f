package store

import (
	"context"
	"errors"
	"time"
)

// Account is someone who can sign in with a browser.
type Account struct {
	Subject, Name string
	Admin         bool
	// PasswordHash is empty until a local account has a password.
	PasswordHash string
	// ProviderID ties the account to one identity at one provider, and is empty for a local one.
	ProviderID string
	// Claims is JSON with what the provider said at its last single sign-on.
	Claims string
	// InvitedBy made the last invitation that it accepted.
	InvitedBy  string
	CreatedAt  time.Time
	SignedInAt time.Time
}

const accountColumns = `subject, name, admin, password_hash, provider_id, claims, invited_by, created_at, signed_in_at`

func (a *Account) columns() []any {
	return []any{&a.Subject, &a.Name, &a.Admin, &a.PasswordHash, &a.ProviderID, &a.Claims, &a.InvitedBy, &a.CreatedAt, &a.SignedInAt}
}

func scanAccount(scan scanFunc) (a Account, err error) {
	err = scan(a.columns()...)
	return a, err
}

// Account returns one account, or ErrNotFound.
func (s *Store) Account(ctx context.Context, subject string) (Account, error) {
	return scanAccount(s.read.row(ctx, `SELECT `+accountColumns+` FROM accounts WHERE subject = $1`, subject))
}

// Accounts lists the accounts by subject.
func (s *Store) Accounts(ctx context.Context) ([]Account, error) {
	return collect(ctx, s.read, scanAccount, `SELECT `+accountColumns+` FROM accounts ORDER BY subject`)
}

// AnyoneSignedIn reports whether any account has been used.
func (s *Store) AnyoneSignedIn(ctx context.Context) (bool, error) {
	return scalar[bool](s.read.row(ctx, `SELECT EXISTS (SELECT 1 FROM accounts WHERE signed_in_at IS NOT NULL)`))
}

// AddAccount adds a local account with no password, or returns ErrExists.
func (s *Store) AddAccount(ctx context.Context, subject string, admin bool) error {
	return s.inTx(ctx, func(tx conn) error { return addAccount(ctx, tx, Account{Subject: subject, Admin: admin}) })
}

// addAccount returns ErrExists if the subject has one, and the transaction can go on.
func addAccount(ctx context.Context, tx conn, a Account) error {
	err := tx.execOne(ctx, `
		INSERT INTO accounts (subject, folded, name, admin, provider_id, created_at) VALUES ($1, $2, $3, $4, $5, {now})
		ON CONFLICT (subject) DO NOTHING`, a.Subject, FoldSubject(a.Subject), a.Name, a.Admin, a.ProviderID)
	if errors.Is(err, ErrNotFound) {
		return ErrExists
	} else if err != nil {
		return err
	}
	return audit(ctx, tx, accessEntry("created", accountKind, a.Subject, nil, a.fields()))
}

// AssumeClaims gives claims to the provider's admins whose own were never stored.
func (s *Store) AssumeClaims(ctx context.Context, claims string) error {
	_, err := s.write.exec(ctx, `UPDATE accounts SET claims = $1 WHERE provider_id <> '' AND admin AND claims = ''`, claims)
	return err
}

// SetAdmin says whether an account is an admin's.
func (s *Store) SetAdmin(ctx context.Context, subject string, admin bool) error {
	return s.inTx(ctx, func(tx conn) error { return setAdmin(ctx, tx, subject, admin) })
}

// setAdmin revokes what a former admin holds or issued, since a token carries its own scope.
func setAdmin(ctx context.Context, tx conn, subject string, admin bool) error {
	changed, err := tx.exec(ctx, `UPDATE accounts SET admin = $2 WHERE subject = $1 AND admin <> $2`, subject, admin)
	if err != nil || changed == 0 {
		return err
	}
	err = audit(ctx, tx, accessEntry("changed", accountKind, subject, Account{Admin: !admin}.fields(), Account{Admin: admin}.fields()))
	if err != nil || admin {
		return err
	}
	return revokeSubject(ctx, tx, subject)
}

// DeleteAccount removes an account with all that would let the next holder of its
// subject in, or returns ErrNotFound. An identity of the provider's is then blocked.
func (s *Store) DeleteAccount(ctx context.Context, subject string) error {
	return s.inTx(ctx, func(tx conn) error {
		account, err := scanAccount(tx.row(ctx, `DELETE FROM accounts WHERE subject = $1 RETURNING `+accountColumns, subject))
		if err == nil && account.ProviderID != "" {
			err = block(ctx, tx, account)
		}
		if err != nil {
			return err
		}
		err = tx.execAll(ctx, subject,
			endSilences+`created_by = $1 AND service IN (SELECT service FROM members WHERE subject = $1)`,
			`DELETE FROM members WHERE subject = $1`)
		if err != nil {
			return err
		}
		if err := audit(ctx, tx, accessEntry("deleted", accountKind, subject, account.fields(), nil)); err != nil {
			return err
		}
		return revokeSubject(ctx, tx, subject)
	})
}
