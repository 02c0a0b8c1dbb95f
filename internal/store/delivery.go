package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const pruneBatch = 1000

// Deliveries returns up to limit of a service's deliveries with an id below
// before, newest first. A zero before starts at the newest.
func (s *Store) Deliveries(ctx context.Context, service string, before int64, limit int) ([]monitor.Delivery, error) {
	return s.deliveriesWhere(ctx, before, limit, `service = $3`, service)
}

// Parked is Deliveries for the parked ones of every subject and channel.
func (s *Store) Parked(ctx context.Context, before int64, limit int) ([]monitor.Delivery, error) {
	return s.deliveriesWhere(ctx, before, limit, `id IN (SELECT id FROM outbox WHERE state = 'parked')`)
}

// DeliveriesDuring is Deliveries for those of some services that were queued in a span.
func (s *Store) DeliveriesDuring(ctx context.Context, among Among, in monitor.Span, limit int) ([]monitor.Delivery, error) {
	return s.deliveriesWhere(ctx, 0, limit, `queued_at >= $3 AND queued_at < $4 AND ($5 OR service {in $6})`, in.From, in.To, among.All, among.Services)
}

func (s *Store) deliveriesWhere(ctx context.Context, before int64, limit int, where string, args ...any) ([]monitor.Delivery, error) {
	var page []monitor.Delivery
	// One statement, so that a delivery and its attempts agree.
	err := s.read.each(ctx, func(scan scanFunc) error {
		var (
			d           monitor.Delivery
			a           monitor.Attempt
			ms          int64
			pausedUntil time.Time
		)
		if err := scan(&d.ID, &d.Channel, jsonText{&d.Event}, &d.State, &d.AttemptCount, &d.QueuedAt, &d.NextAttemptAt, &d.SettledAt,
			&pausedUntil, &a.Number, &a.At, &ms, &a.Error); err != nil {
			return err
		}
		if d.State != monitor.DeliveryPending {
			d.NextAttemptAt = time.Time{}
		} else if pausedUntil.After(d.NextAttemptAt) {
			d.NextAttemptAt = pausedUntil
		}
		if len(page) == 0 || page[len(page)-1].ID != d.ID {
			page = append(page, d)
		}
		a.Duration = time.Duration(ms) * time.Millisecond
		if a.Number > 0 {
			last := &page[len(page)-1]
			last.Attempts = append(last.Attempts, a)
		}
		return nil
	}, `
		SELECT o.id, o.channel, o.event, o.state, o.attempts, o.queued_at, o.due_at, o.settled_at, p.ends_at,
			coalesce(a.number, 0), a.began_at, coalesce(a.duration_ms, 0), coalesce(a.error, '')
		FROM (SELECT * FROM outbox WHERE `+where+` AND id < $1 ORDER BY id DESC LIMIT $2) o
		LEFT JOIN outbox_attempts a ON a.delivery = o.id
		LEFT JOIN outbox_pauses p ON p.channel = o.channel
		ORDER BY o.id DESC, a.number`, append([]any{cmp.Or(before, math.MaxInt64), limit}, args...)...)
	return page, err
}

// Discard gives up a parked delivery, or returns ErrNotFound.
func (s *Store) Discard(ctx context.Context, id int64) error {
	return s.audited(ctx, "discarded", "delivery", fmt.Sprint(id), func(tx conn, entry *monitor.AuditEntry) error {
		var event monitor.Event
		err := tx.row(ctx, `UPDATE outbox SET state = 'discarded', settled_at = {now} WHERE id = $1 AND state = 'parked' RETURNING event`, id)(jsonText{&event})
		entry.Service = event.Service
		return err
	})
}

// DiscardParked gives up all that is parked for a channel.
func (s *Store) DiscardParked(ctx context.Context, channel string) error {
	return s.audited(ctx, "discarded", "parked deliveries", channel, func(tx conn, _ *monitor.AuditEntry) error {
		_, err := tx.exec(ctx, lockDeliveries(`state = 'parked' AND channel = $1`)+`UPDATE outbox SET state = 'discarded', settled_at = {now}`+whereChosen, channel)
		return err
	})
}

// Backlogs has an entry for each channel with pending or parked deliveries.
func (s *Store) Backlogs(ctx context.Context) ([]monitor.Backlog, error) {
	return readBacklogs(ctx, s.read)
}

func readBacklogs(ctx context.Context, c conn) ([]monitor.Backlog, error) {
	return collect(ctx, c, func(scan scanFunc) (b monitor.Backlog, err error) {
		var oldest, now time.Time
		err = scan(&b.Channel, &b.Pending, &b.Parked, &oldest, &now)
		if b.Pending > 0 {
			b.Oldest = max(now.Sub(oldest), 0)
		}
		return b, err
	}, `
		SELECT channel, count(queued_at), count(*) - count(queued_at), min(queued_at), {now} FROM (
			SELECT channel, queued_at FROM outbox WHERE state = 'pending'
			UNION ALL SELECT channel, NULL FROM outbox WHERE state = 'parked') undelivered
		GROUP BY channel ORDER BY channel`)
}

// PruneDeliveries forgets what was settled more than keep ago, and never
// anything pending or parked.
func (s *Store) PruneDeliveries(ctx context.Context, keep time.Duration) error {
	return s.deleteInBatches(ctx, `
		WITH expired AS MATERIALIZED (
			SELECT id FROM outbox WHERE state NOT IN ('pending', 'parked') AND settled_at < {now - $1}
			ORDER BY id LIMIT $2 {for update} {skip locked})
		DELETE FROM outbox WHERE id IN (SELECT id FROM expired)`, keep)
}

// deleteInBatches repeats a statement that takes an age as $1 and a limit as $2.
func (s *Store) deleteInBatches(ctx context.Context, query string, age time.Duration) error {
	for {
		if n, err := s.write.exec(ctx, query, age, pruneBatch); err != nil || n < pruneBatch {
			return err
		}
	}
}
