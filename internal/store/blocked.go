package store

import (
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// ErrBlocked refuses an identity whose account was removed.
var ErrBlocked = errors.New("the account was removed")

// Blocked is someone who came by single sign-on and was removed. The provider
// would still let them in, so the removal has to be remembered.
type Blocked struct {
	Subject, Name string
	At            time.Time
}

// Blocked lists them by subject.
func (s *Store) Blocked(ctx context.Context) ([]Blocked, error) {
	return collect(ctx, s.read, func(scan scanFunc) (b Blocked, err error) {
		err = scan(&b.Subject, &b.Name, &b.At)
		return b, err
	}, `SELECT subject, name, blocked_at FROM blocked ORDER BY subject`)
}

// Unblock lets a subject sign in again, or returns ErrNotFound.
func (s *Store) Unblock(ctx context.Context, subject string) error {
	return s.audited(ctx, "unblocked", accountKind, FoldSubject(subject), func(tx conn, _ *monitor.AuditEntry) error {
		return tx.execOne(ctx, `DELETE FROM blocked WHERE subject = $1`, FoldSubject(subject))
	})
}

// CheckBlocked returns ErrBlocked for an identity that was removed, under whatever
// subject it comes now, and for any identity that would take a removed one's subject.
func (s *Store) CheckBlocked(ctx context.Context, subject string, providerIDs ...string) error {
	return checkBlocked(ctx, s.read, subject, providerIDs...)
}

func checkBlocked(ctx context.Context, c conn, subject string, providerIDs ...string) error {
	blocked, err := scalar[bool](c.row(ctx, `
		SELECT EXISTS (SELECT 1 FROM blocked WHERE provider_id {in $2})
			OR EXISTS (SELECT 1 FROM blocked WHERE subject = $1) AND NOT EXISTS (SELECT 1 FROM accounts WHERE folded = $1)`,
		FoldSubject(subject), providerIDs))
	if blocked {
		return ErrBlocked
	}
	return err
}

// block remembers an account that was just deleted. An earlier version gave a person whose
// address changed two accounts, and removing the stale one must not shut them out of the other.
func block(ctx context.Context, tx conn, a Account) error {
	n, err := tx.exec(ctx, `
		INSERT INTO blocked (subject, name, provider_id, blocked_at) SELECT $1, $2, $3, {now}
		WHERE NOT EXISTS (SELECT 1 FROM accounts WHERE provider_id = $3)
		ON CONFLICT (subject) DO UPDATE SET name = excluded.name, provider_id = excluded.provider_id, blocked_at = excluded.blocked_at`,
		FoldSubject(a.Subject), a.Name, a.ProviderID)
	if err != nil || n == 0 {
		return err
	}
	return audit(ctx, tx, accessEntry("blocked", accountKind, a.Subject, nil, nil))
}
