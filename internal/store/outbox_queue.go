package store

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// enqueue puts events in the outbox, in order, for their channels and for the
// broker. The end of bad news also goes to each channel that was given the news in
// another's place. It takes at most three statements.
//
// The caller holds the locks of the events' subjects until it commits, so that a
// subject's rows are in the order of its events.
func enqueue(ctx context.Context, tx conn, dispatches []monitor.Dispatch) error {
	if len(dispatches) == 0 {
		return nil
	}
	broker, err := collect(ctx, tx, scalar[string],
		`SELECT CAST($1 AS text) FROM settings WHERE name = 'publish' AND value = 'true'`, monitor.BrokerChannel)
	if err != nil {
		return err
	}
	standIns, err := takeStandIns(ctx, tx, dispatches)
	if err != nil {
		return err
	}
	all := make([]monitor.Dispatch, len(dispatches))
	for i, d := range dispatches {
		channels := slices.Clone(d.Channels)
		if subject := d.Event.Subject(); d.Event.Ends() {
			channels = append(channels, standIns[subject]...)
			delete(standIns, subject)
		}
		slices.Sort(channels)
		if d.Event.Problem == "" && !d.Repeat {
			channels = append(channels, broker...)
		}
		all[i] = monitor.Dispatch{Event: d.Event, Channels: slices.Compact(channels)}
	}
	return insertDeliveries(ctx, tx, all)
}

// takeStandIns returns and forgets the stand-ins of each subject whose bad news ends.
func takeStandIns(ctx context.Context, tx conn, dispatches []monitor.Dispatch) (map[string][]string, error) {
	var ending []string
	for _, d := range dispatches {
		if d.Event.Ends() {
			ending = append(ending, d.Event.Subject())
		}
	}
	standIns := map[string][]string{}
	if len(ending) == 0 {
		return standIns, nil
	}
	return standIns, tx.each(ctx, func(scan scanFunc) error {
		var subject, channel string
		err := scan(&subject, &channel)
		standIns[subject] = append(standIns[subject], channel)
		return err
	}, `DELETE FROM outbox_standins WHERE subject {in $1} RETURNING subject, channel`, ending)
}

// insertDeliveries adds a row for each event and channel, in one statement.
func insertDeliveries(ctx context.Context, tx conn, dispatches []monitor.Dispatch) error {
	var rows [][]any
	for _, d := range dispatches {
		event, err := json.Marshal(d.Event)
		if err != nil {
			return err
		}
		for _, channel := range d.Channels {
			rows = append(rows, []any{d.Event.Subject(), channel, d.Event.Type == monitor.ServiceReminder, string(event)})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, `
		INSERT INTO outbox (service, channel, reminder, event)
		SELECT service, channel, reminder, event
		FROM `+tx.rowSet("service text", "channel text", "reminder boolean", "event text")+` added ORDER BY n`, jsonText{rows})
	return err
}

// cancelReminders discards the services' reminders that are pending or parked, in
// one statement. One that is being sent keeps its place in its line until that
// attempt ends, or a recovery could overtake it.
func cancelReminders(ctx context.Context, tx conn, services []string) error {
	if len(services) == 0 {
		return nil
	}
	// Rows are locked in the order of their ids, as SettleDeliveries locks them.
	_, err := tx.exec(ctx, `
		WITH waiting AS MATERIALIZED (
			SELECT id FROM outbox WHERE service {in $1} AND reminder AND NOT withdrawn AND state <> 'delivered'
			ORDER BY id {for update})
		UPDATE outbox SET withdrawn = true,
			state = CASE WHEN claim IS NULL AND state <> 'forwarded' THEN 'discarded' ELSE state END,
			settled_at = CASE WHEN claim IS NULL THEN {now} END
		WHERE id IN (SELECT id FROM waiting)`, services)
	return err
}
