package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// The limits of subscribing.
const (
	// MaxSubscribers is for one page.
	MaxSubscribers = 100_000
	// MaxAskedPerHour is how many mailboxes can be asked to confirm, for all pages together.
	MaxAskedPerHour = 1000
	// ConfirmWithin is how long the link to confirm works.
	ConfirmWithin = 2 * monitor.Day

	// askEvery is the least time between two such mails to one mailbox.
	askEvery = monitor.Day
	// askWithin is how long such a mail may wait. It is below askEvery, so a mailbox never has two waiting.
	askWithin = askEvery / 2
	// keepOrphans is how long subscribers outlast a page that has left the config file.
	keepOrphans = 30 * monitor.Day
)

const subscriberColumns = `id, page, address, confirmed_at, coalesce(heard, 0), failures`

func scanSubscriber(scan scanFunc) (s monitor.Subscriber, err error) {
	err = scan(&s.ID, &s.Page, &s.Address, &s.ConfirmedAt, &s.Heard, &s.Failures)
	return s, err
}

// Subscribe queues the mail that asks an address to confirm, unless it subscribes already or
// its mailbox was asked within a day. It does not say which. ErrFull is for any address.
func (s *Store) Subscribe(ctx context.Context, page, address, mailbox string) error {
	return s.inTx(ctx, func(tx conn) error {
		asked, err := scalar[int](tx.row(ctx, `SELECT count(*) FROM mailboxes_asked WHERE asked_at > {now - $1}`, time.Hour))
		if err != nil {
			return err
		}
		if asked >= MaxAskedPerHour {
			return ErrFull
		}
		n, err := tx.exec(ctx, `
			INSERT INTO mailboxes_asked (mailbox, asked_at) VALUES ($1, {now})
			ON CONFLICT (mailbox) DO UPDATE SET asked_at = excluded.asked_at WHERE mailboxes_asked.asked_at <= {now - $2}`, mailbox, askEvery)
		if err != nil || n == 0 {
			return err
		}
		_, err = tx.exec(ctx, `
			INSERT INTO subscribers (page, address, mailbox, asked_at, heard, due_at) VALUES ($1, $2, $3, {now}, -1, {now})
			ON CONFLICT (page, address) DO UPDATE SET asked_at = excluded.asked_at, heard = -1, due_at = excluded.due_at, failures = 0
			WHERE subscribers.confirmed_at IS NULL`, page, address, mailbox)
		return err
	})
}

// Subscriber returns one of a page's, or ErrNotFound. One who has not confirmed in time is gone.
func (s *Store) Subscriber(ctx context.Context, page string, id int64) (monitor.Subscriber, error) {
	return scanSubscriber(s.read.row(ctx, `
		SELECT `+subscriberColumns+` FROM subscribers WHERE page = $1 AND id = $2 AND (confirmed_at IS NOT NULL OR asked_at > {now - $3})`, page, id, ConfirmWithin))
}

// Confirm starts a subscription with the page's next bulletin, or returns ErrFull. The mailbox
// is then no stranger's, and may ask for another page at once. A link from over a day ago does
// not free it, as another spelling may have been asked since, and that may be someone else's.
func (s *Store) Confirm(ctx context.Context, page string, id int64) error {
	counted, err := s.CountSubscribers(ctx, page)
	if err != nil {
		return err
	}
	if counted.Confirmed >= MaxSubscribers {
		return ErrFull
	}
	return s.inTx(ctx, func(tx conn) error {
		mailbox, err := scalar[string](tx.row(ctx, `
			UPDATE subscribers SET confirmed_at = {now}, due_at = {now}, failures = 0, heard = `+lastBulletin+`
			WHERE page = $1 AND id = $2 AND confirmed_at IS NULL RETURNING mailbox`, page, id))
		if errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		_, err = tx.exec(ctx, `
			DELETE FROM mailboxes_asked WHERE mailbox = $1 AND EXISTS (SELECT 1 FROM subscribers WHERE id = $2 AND asked_at > {now - $3})`, mailbox, id, askEvery)
		return err
	})
}

// Unsubscribe forgets a subscriber, who may be gone already.
func (s *Store) Unsubscribe(ctx context.Context, page string, id int64) error {
	_, err := s.write.exec(ctx, `DELETE FROM subscribers WHERE page = $1 AND id = $2`, page, id)
	return err
}

// RemoveSubscriber is Unsubscribe by someone else. The audit log gets the id, and not the address.
func (s *Store) RemoveSubscriber(ctx context.Context, page string, id int64) error {
	return s.audited(ctx, "deleted", "subscriber", fmt.Sprint(page, "/", id), func(tx conn, _ *monitor.AuditEntry) error {
		return tx.execOne(ctx, `DELETE FROM subscribers WHERE page = $1 AND id = $2`, page, id)
	})
}

// Subscribers returns up to limit of a page's confirmed ones with an id below before, newest
// first. A zero before starts at the newest, and an empty address stands for any.
func (s *Store) Subscribers(ctx context.Context, page, address string, before int64, limit int) ([]monitor.Subscriber, error) {
	return collect(ctx, s.read, scanSubscriber, `
		SELECT `+subscriberColumns+` FROM subscribers
		WHERE page = $1 AND confirmed_at IS NOT NULL AND ($2 = '' OR address = $2) AND id < $3 ORDER BY id DESC LIMIT $4`,
		page, address, cmp.Or(before, math.MaxInt64), limit)
}

// SubscriberCount is the size of a page's list, and how many mails it is owed.
type SubscriberCount struct{ Confirmed, Waiting int }

// CountSubscribers counts those of a page.
func (s *Store) CountSubscribers(ctx context.Context, page string) (n SubscriberCount, err error) {
	err = s.read.row(ctx, `
		SELECT (SELECT count(*) FROM subscribers WHERE page = $1 AND heard >= 0),
		       (SELECT count(*) FROM subscribers WHERE page = $1 AND heard < `+lastBulletin+`)`, page)(&n.Confirmed, &n.Waiting)
	return n, err
}

// FirstSubscribed is when the oldest of a page's subscribers confirmed, and zero if it has none.
func (s *Store) FirstSubscribed(ctx context.Context, page string) (time.Time, error) {
	return scalar[time.Time](s.read.row(ctx, `SELECT min(confirmed_at) FROM subscribers WHERE page = $1`, page))
}

// ForgetAddresses deletes the addresses that nothing will be sent to any more.
func (s *Store) ForgetAddresses(ctx context.Context) error {
	const orphaned = `page NOT IN (SELECT name FROM status_pages)`
	_, unconfirmed := s.write.exec(ctx, `
		DELETE FROM subscribers WHERE confirmed_at IS NULL AND asked_at <= {now - $1} OR heard = -1 AND asked_at <= {now - $2}
		OR `+orphaned+` AND due_at <= {now - $3}`, ConfirmWithin, askWithin, keepOrphans)
	_, asked := s.write.exec(ctx, `DELETE FROM mailboxes_asked WHERE asked_at <= {now - $1}`, askEvery)
	_, news := s.write.exec(ctx, `DELETE FROM bulletins WHERE `+orphaned+` AND posted_at <= {now - $1}`, keepOrphans)
	return cmp.Or(unconfirmed, asked, news)
}
