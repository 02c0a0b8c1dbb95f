package store

import (
	"context"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// shareAlerts has alerting make one alert of several outages, for the channels that ask for it.
func shareAlerts(ctx context.Context, tx conn, catalog *monitor.Catalog, e *alerting.Effects) error {
	channels, sharing := e.SharingChannels(catalog)
	if len(channels) > 0 && !sharing { // One may have lost its group-by in the middle of an alert.
		if err := tx.row(ctx, `SELECT EXISTS (SELECT 1 FROM shared_alerts WHERE channel {in $1})`, channels)(&sharing); err != nil {
			return err
		}
	}
	if !sharing {
		return nil
	}
	// Without the lock, the last two recoveries would each see the other's outage go on.
	if _, err := scalar[int64](tx.row(ctx, `SELECT value FROM counters WHERE name = 'shared_alerts' {for update}`)); err != nil {
		return err
	}
	sharers, err := collect(ctx, tx, func(scan scanFunc) (s alerting.Sharer, err error) {
		err = scan(&s.Channel, &s.Subject, &s.Alert.ID, &s.Alert.Name, &s.EndedBy, &s.Undelivered)
		return s, err
	}, `
		SELECT channel, service, alert, name, ended_by,
		       EXISTS (SELECT 1 FROM outbox WHERE state = 'pending' AND channel = shared.channel AND service = shared.service AND type <> 'service.up')
		FROM shared_alerts shared WHERE channel {in $1}`, channels)
	if err != nil {
		return err
	}
	changed, over := e.Share(catalog, channels, sharers)
	if _, err := tx.exec(ctx, `DELETE FROM shared_alerts WHERE alert {in $1}`, over); err != nil || len(changed) == 0 {
		return err
	}
	rows := make([][]any, len(changed))
	for i, s := range changed {
		rows[i] = []any{s.Channel, s.Subject, s.Alert.ID, s.Alert.Name, s.EndedBy}
	}
	_, err = tx.exec(ctx, `
		INSERT INTO shared_alerts (channel, service, alert, name, ended_by)
		SELECT channel, service, alert, name, ended_by FROM `+tx.rowSet("channel text", "service text", "alert text", "name text", "ended_by bigint")+` given WHERE true
		ON CONFLICT (channel, service) DO UPDATE SET alert = excluded.alert, name = excluded.name, ended_by = excluded.ended_by`, jsonText{rows})
	return err
}

// moveSharedAlerts gives a renamed channel its alerts, and forgets those of one that no longer pages.
func moveSharedAlerts(ctx context.Context, e *edit) error {
	renames := e.Renames()
	for _, c := range e.Channels {
		var err error
		switch {
		case c.Before == nil || c.Before.PagerDuty == "" || c.After != nil && c.After.PagerDuty != "":
		case renames[c.Name] != "":
			_, err = e.exec(ctx, `UPDATE shared_alerts SET channel = $2 WHERE channel = $1`, c.Name, renames[c.Name])
		default:
			_, err = e.exec(ctx, `DELETE FROM shared_alerts WHERE channel = $1`, c.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
