package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const keptAttempts = 20

// Outcome is what became of one claimed delivery.
type Outcome struct {
	Delivery int64
	State    monitor.DeliveryState
	// Began is zero if there was no attempt.
	Began    time.Time
	Duration time.Duration
	Error    string
	// Refused is set if the receiver said no, in a way that could be mended.
	Refused bool
	// Reached are all the recipients of a mail that have it.
	Reached []string
	// Delay is the wait before the next attempt at it, and is under a minute.
	Delay time.Duration
	// Pause is the wait before any attempt on the channel.
	Pause time.Duration
}

// SettleDeliveries ends a claim, in the same few statements for any number of outcomes.
// It leaves alone any delivery that has been claimed again meanwhile, so a late
// outcome cannot undo a newer one.
func (s *Store) SettleDeliveries(ctx context.Context, c Claim, outcomes []Outcome) error {
	return s.inTx(ctx, func(tx conn) error {
		attempts, err := settle(ctx, tx, c, outcomes)
		if err != nil {
			return err
		}
		var rows [][]any
		var overfull []int64
		var pause time.Duration
		for _, o := range outcomes {
			if number, held := attempts[o.Delivery]; held && !o.Began.IsZero() {
				rows = append(rows, []any{o.Delivery, number, o.Began.UnixMicro(), o.Duration.Milliseconds(), storable(o.Error)})
				pause = max(pause, o.Pause)
				if number > keptAttempts {
					overfull = append(overfull, o.Delivery)
				}
			}
		}
		if err := addAttempts(ctx, tx, rows, overfull); err != nil || pause == 0 {
			return err
		}
		return pauseChannel(ctx, tx, c, pause)
	})
}

// settle returns the number of attempts of each delivery that the claim still held.
func settle(ctx context.Context, tx conn, c Claim, outcomes []Outcome) (map[int64]int, error) {
	ids, rows := make([]int64, len(outcomes)), make([][]any, len(outcomes))
	for i, o := range outcomes {
		var reached any
		if len(o.Reached) > 0 {
			text, err := json.Marshal(o.Reached)
			if err != nil {
				return nil, err
			}
			reached = string(text)
		}
		ids[i], rows[i] = o.Delivery, []any{o.Delivery, o.State, !o.Began.IsZero(), o.Refused, o.Delay.Microseconds(), reached}
	}
	const wanted = `(o.outcome = 'delivered' OR NOT withdrawn)`
	attempts := map[int64]int{}
	return attempts, tx.each(ctx, func(scan scanFunc) error {
		var id int64
		var number int
		err := scan(&id, &number)
		attempts[id] = number
		return err
	}, lockDeliveries(`id {in $2} AND claim = $3`)+`
		UPDATE outbox SET claim = NULL, due_at = {now + o.delay}, reached = coalesce(o.recipients, reached),
			state = CASE WHEN `+wanted+` THEN o.outcome ELSE 'discarded' END,
			settled_at = CASE WHEN o.outcome = 'pending' AND `+wanted+` THEN NULL ELSE {now} END,
			attempts = CASE WHEN o.tried THEN attempts ELSE attempts - 1 END,
			failures = CASE WHEN o.tried AND o.outcome = 'pending' THEN failures + 1 ELSE failures END,
			refused_at = CASE WHEN o.refused THEN coalesce(refused_at, {now}) WHEN NOT o.tried THEN refused_at END
		FROM `+tx.rowSet("delivery bigint", "outcome text", "tried boolean", "refused boolean", "delay bigint", "recipients text")+` o
		WHERE id = o.delivery AND o.delivery IN (SELECT id FROM chosen)
		RETURNING id, attempts`, jsonText{rows}, ids, c.Token)
}

func addAttempts(ctx context.Context, tx conn, rows [][]any, overfull []int64) error {
	if len(rows) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, `
		INSERT INTO outbox_attempts (delivery, number, began_at, duration_ms, error)
		SELECT delivery, number, began_at, duration_ms, error
		FROM `+tx.rowSet("delivery bigint", "number integer", "began_at timestamptz", "duration_ms bigint", "error text")+` made`, jsonText{rows})
	if err != nil || len(overfull) == 0 {
		return err
	}
	_, err = tx.exec(ctx, `
		DELETE FROM outbox_attempts
		WHERE delivery {in $1} AND number <= (SELECT attempts - $2 FROM outbox WHERE id = delivery)`, overfull, keptAttempts)
	return err
}

// pauseChannel does nothing if the channel has been edited since the claim, or if a
// request that was under way beside this one was told to wait longer.
func pauseChannel(ctx context.Context, tx conn, c Claim, pause time.Duration) error {
	_, err := tx.exec(ctx, `
		INSERT INTO outbox_pauses (channel, began_at, ends_at) SELECT $1, {now}, {now + $2}
		WHERE NOT EXISTS (SELECT 1 FROM channels WHERE name = $5 AND version <> $4)
		ON CONFLICT (channel) DO UPDATE SET began_at = excluded.began_at, ends_at = excluded.ends_at
		WHERE outbox_pauses.ends_at < excluded.ends_at OR outbox_pauses.began_at >= {now + $3}`,
		c.Channel, pause, longestWait, c.ChannelVersion, c.Channel)
	return err
}
