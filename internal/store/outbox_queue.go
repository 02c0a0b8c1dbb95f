package store

import (
	"context"
	"encoding/json"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// enqueue adds a row to the outbox for each event and channel, in order.
func enqueue(ctx context.Context, tx conn, dispatches []monitor.Dispatch) error {
	var subjects, channels, types, events []string
	var sequences []int64
	for _, d := range dispatches {
		encoded, err := json.Marshal(d.Event)
		if err != nil {
			return err
		}
		event := string(encoded)
		for _, channel := range d.Channels {
			subjects, channels, types = append(subjects, d.Event.Subject()), append(channels, channel), append(types, string(d.Event.Type))
			sequences, events = append(sequences, d.Event.Sequence), append(events, event)
		}
	}
	const insert = `INSERT INTO outbox (service, channel, type, sequence, event) `
	switch {
	case len(events) == 0:
		return nil
	case !tx.postgres:
		return tx.execEach(ctx, insert+`VALUES (?, ?, ?, ?, ?)`, len(events), func(i int) []any {
			return []any{subjects[i], channels[i], types[i], sequences[i], events[i]}
		})
	}
	_, err := tx.exec(ctx, insert+`SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::text[])`,
		subjects, channels, types, sequences, events)
	return err
}

// lockDeliveries chooses rows for an UPDATE to change. Every statement that changes
// many takes their locks in the order of their ids, so that none deadlock.
func lockDeliveries(where string) string {
	return `WITH chosen AS MATERIALIZED (SELECT id FROM outbox WHERE ` + where + ` ORDER BY id {for update}) `
}

const whereChosen = ` WHERE id IN (SELECT id FROM chosen)`

// withdrawReminders discards the services' reminders. One that is being sent keeps its
// place in its line until that attempt ends, or a recovery could overtake it.
func withdrawReminders(ctx context.Context, tx conn, services []string) error {
	if len(services) == 0 {
		return nil
	}
	return withdraw(ctx, tx, `service {in $1}`, services)
}

// replaceReminders is withdrawReminders for some channels only.
func replaceReminders(ctx context.Context, tx conn, lines []alerting.Line) error {
	if len(lines) == 0 {
		return nil
	}
	rows := make([][]any, len(lines))
	for i, line := range lines {
		rows[i] = []any{line.Subject, line.Channel}
	}
	return withdraw(ctx, tx, `(service, channel) IN (SELECT subject, target FROM `+tx.rowSet("subject text", "target text")+` replaced)`, jsonText{rows})
}

func withdraw(ctx context.Context, tx conn, where string, arg any) error {
	_, err := tx.exec(ctx, lockDeliveries(where+` AND type = 'service.reminder' AND state IN ('pending', 'parked')`)+`
		UPDATE outbox SET withdrawn = true,
			state = CASE WHEN claim IS NULL THEN 'discarded' ELSE state END,
			settled_at = CASE WHEN claim IS NULL THEN {now} END`+whereChosen, arg)
	return err
}

// requeue makes settled deliveries pending again. Recipients that have a parked mail
// do not get it twice.
func requeue(ctx context.Context, tx conn, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, lockDeliveries(`id {in $1} AND state <> 'pending'`)+`
		UPDATE outbox SET state = 'pending', failures = 0, settled_at = NULL, queued_at = {now}, due_at = {now}, refused_at = NULL,
			withdrawn = false, escalated = false, reached = CASE WHEN state = 'parked' THEN reached END`+whereChosen, ids)
	return err
}

// abandon settles deliveries whose channel is gone, with that as their last attempt.
func abandon(ctx context.Context, tx conn, ids []int64, state monitor.DeliveryState) error {
	if len(ids) == 0 {
		return nil
	}
	settled, err := collect(ctx, tx, scalar[int64], lockDeliveries(`id {in $1} AND state IN ('pending', 'parked')`)+`
		UPDATE outbox SET state = $2, claim = NULL, settled_at = {now}, attempts = attempts + 1`+whereChosen+` RETURNING id`, ids, string(state))
	if err != nil || len(settled) == 0 {
		return err
	}
	_, err = tx.exec(ctx, `
		INSERT INTO outbox_attempts (delivery, number, began_at, duration_ms, error)
		SELECT id, attempts, {now}, 0, 'the channel no longer exists' FROM outbox WHERE id {in $1}`, settled)
	return err
}

// Queued receives after this process has committed events to the outbox, so that
// its relay need not wait for its next poll. It is meant for one reader.
func (s *Store) Queued() <-chan struct{} { return s.queued }

func (s *Store) signalQueued() {
	select {
	case s.queued <- struct{}{}:
	default:
	}
}
