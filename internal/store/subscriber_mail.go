package store

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// owedMail chooses the subscribers of the page $1 who can be mailed now. $2 is askWithin.
const owedMail = `FROM subscribers WHERE page = $1 AND heard < ` + lastBulletin + ` AND due_at <= {now} AND (heard >= 0 OR asked_at > {now - $2})`

// OwesMail reports whether ClaimSubscribers would find anyone.
func (s *Store) OwesMail(ctx context.Context, page string) (bool, error) {
	return scalar[bool](s.read.row(ctx, `SELECT EXISTS (SELECT 1 `+owedMail+`)`, page, askWithin))
}

// ClaimSubscribers keeps up to limit of those who are owed a mail from other instances, for a
// term. Those who are furthest behind come first. A mail that asks to confirm counts as sent
// from here on, so that no crash can have it sent twice.
func (s *Store) ClaimSubscribers(ctx context.Context, page string, limit int, term time.Duration) (claimed []monitor.Subscriber, _ error) {
	err := s.inTx(ctx, func(tx conn) error {
		ids, err := collect(ctx, tx, scalar[int64], `SELECT id `+owedMail+` ORDER BY heard, id LIMIT $3 {for update} {skip locked}`, page, askWithin, limit)
		if err != nil || len(ids) == 0 {
			return err
		}
		_, err = tx.exec(ctx, `
			UPDATE mailboxes_asked SET asked_at = {now} WHERE mailbox IN (SELECT mailbox FROM subscribers WHERE id {in $1} AND heard = -1)`, ids)
		if err != nil {
			return err
		}
		claimed, err = collect(ctx, tx, scanSubscriber, `
			UPDATE subscribers SET due_at = {now + $2}, heard = nullif(heard, -1) WHERE id {in $1} RETURNING `+subscriberColumns, ids, term)
		return err
	})
	return claimed, err
}

// Mailed is what came of a claim on a subscriber.
type Mailed struct {
	// Subscriber has Heard and Failures as they are to be stored.
	monitor.Subscriber
	// Unsent is set if the mail surely did not go, and RetryIn is when to try again.
	Unsent  bool
	RetryIn time.Duration
	// Unknown is set if the server says that there is no such mailbox.
	Unknown bool
}

// SettleSubscribers ends claims.
func (s *Store) SettleSubscribers(ctx context.Context, outcomes []Mailed) error {
	rows, unknown := [][]any{}, []int64{}
	for _, o := range outcomes {
		switch asking := o.ConfirmedAt.IsZero(); {
		case o.Unknown:
			unknown = append(unknown, o.ID)
		case asking && o.Unsent:
			rows = append(rows, []any{o.ID, -1, o.Failures, o.RetryIn.Microseconds()})
		case !asking:
			rows = append(rows, []any{o.ID, o.Heard, o.Failures, o.RetryIn.Microseconds()})
		}
	}
	return s.inTx(ctx, func(tx conn) error {
		if _, err := tx.exec(ctx, `DELETE FROM subscribers WHERE id {in $1}`, unknown); err != nil {
			return err
		}
		_, err := tx.exec(ctx, `
			UPDATE subscribers SET heard = mailed.heard, failures = mailed.failures, due_at = {now + mailed.wait}
			FROM `+tx.rowSet("id bigint", "heard bigint", "failures integer", "wait bigint")+` mailed
			WHERE subscribers.id = mailed.id AND coalesce(subscribers.heard, -1) <= mailed.heard`, jsonText{rows})
		return err
	})
}

// dropStaleMail discards what a backup's subscribers were owed. Its original has sent that.
func dropStaleMail(ctx context.Context, tx conn) error {
	_, err := tx.exec(ctx, `UPDATE subscribers SET heard = CASE WHEN heard >= 0 THEN (SELECT coalesce(max(id), 0) FROM bulletins) END`)
	return err
}
