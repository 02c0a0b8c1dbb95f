package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// escalateAtOnce is how many stuck deliveries one transaction hands on.
const escalateAtOnce = 2000

// escalate gives stuck deliveries to alerting, each once.
func (s *Store) escalate(ctx context.Context) error {
	backlogs, err := readBacklogs(ctx, s.read)
	if err != nil || len(backlogs) == 0 {
		return err
	}
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	for _, b := range backlogs {
		switch c := catalog.Channels[b.Channel]; {
		case b.Channel == monitor.BrokerChannel:
		case c == nil:
			// One that is being sent to the old address is left until that attempt ends.
			err = s.escalateWhere(ctx, b.Channel, `(claim IS NULL OR due_at <= {now - $2})`, 0)
		case c.Fallback != "" && (b.Parked > 0 || b.Oldest >= alerting.Patience(c)):
			err = s.escalateWhere(ctx, b.Channel, `NOT escalated AND queued_at <= {now - $2}`, alerting.Patience(c))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// escalateWhere takes a channel's parked deliveries, and the pending ones that meet a condition.
func (s *Store) escalateWhere(ctx context.Context, channel, pending string, age time.Duration) error {
	for {
		stuck, err := collect(ctx, s.read, scanRedelivery, selectRedeliveries+`WHERE id IN (
			SELECT id FROM outbox WHERE state = 'parked' AND channel = $1 AND NOT escalated
			UNION ALL SELECT id FROM outbox WHERE state = 'pending' AND channel = $1 AND `+pending+`
			ORDER BY 1 LIMIT $3) ORDER BY id`, channel, age, escalateAtOnce)
		if err != nil || len(stuck) == 0 {
			return err
		}
		err = s.inTx(ctx, func(tx conn) error {
			if _, err := s.decide(ctx, tx, nil, alerting.Inputs{Stuck: stuck}); err != nil {
				return err
			}
			_, err := tx.exec(ctx, lockDeliveries(`id {in $1}`)+`UPDATE outbox SET escalated = true`+whereChosen, idsOf(stuck))
			return err
		})
		s.signalQueued()
		if err != nil || len(stuck) < escalateAtOnce {
			return err
		}
	}
}

// Resend queues a settled event again under the same id, followed by what its channel
// needs to end on the present state. For a pending one it ends the wait. It returns
// ErrNotFound for another subject's, unless subject is empty.
func (s *Store) Resend(ctx context.Context, subject string, id int64) error {
	defer s.signalQueued()
	return s.audited(ctx, "resent", "delivery", fmt.Sprint(id), func(tx conn, entry *monitor.AuditEntry) error {
		d, err := scanRedelivery(tx.row(ctx, selectRedeliveries+`WHERE id = $1 AND $2 IN (service, '')`, id, subject))
		if err != nil {
			return err
		}
		entry.Service, entry.Changes = d.Event.Service, fields("channel", d.Channel)
		settled, err := collect(ctx, tx, scanRedelivery, selectRedeliveries+`WHERE id = $1 AND state <> 'pending'`, id)
		if err != nil {
			return err
		}
		if _, err := s.decide(ctx, tx, nil, alerting.Inputs{Resend: settled}); err != nil {
			return err
		}
		return endWaits(ctx, tx, []string{d.Channel}, d.Event.Subject())
	})
}

// ResendParked is Resend for all that is parked for a channel.
func (s *Store) ResendParked(ctx context.Context, channel string) error {
	defer s.signalQueued()
	return s.audited(ctx, "resent", "parked deliveries", channel, func(tx conn, _ *monitor.AuditEntry) error {
		parked, err := parkedFor(ctx, tx, []string{channel})
		if err != nil {
			return err
		}
		if _, err := s.decide(ctx, tx, nil, alerting.Inputs{Resend: parked}); err != nil {
			return err
		}
		return endWaits(ctx, tx, []string{channel}, "")
	})
}

func parkedFor(ctx context.Context, c conn, channels []string) ([]alerting.Delivery, error) {
	return collect(ctx, c, scanRedelivery, selectRedeliveries+`WHERE state = 'parked' AND channel {in $1} ORDER BY id`, channels)
}

// endWaits ends the channels' pauses, and the backoff of a subject's deliveries or of all.
func endWaits(ctx context.Context, tx conn, channels []string, subject string) error {
	_, err := tx.exec(ctx, lockDeliveries(`state = 'pending' AND channel {in $1} AND $2 IN (service, '') AND claim IS NULL AND failures > 0`)+`
		UPDATE outbox SET due_at = {now}, failures = 0`+whereChosen, channels, subject)
	if err != nil {
		return err
	}
	_, err = tx.exec(ctx, `DELETE FROM outbox_pauses WHERE channel {in $1}`, channels)
	return err
}

const selectRedeliveries = `SELECT id, channel, event, state = 'parked' FROM outbox `

func scanRedelivery(scan scanFunc) (d alerting.Delivery, err error) {
	err = scan(&d.ID, &d.Channel, jsonText{&d.Event}, &d.Parked)
	return d, err
}

func idsOf(deliveries []alerting.Delivery) []int64 {
	ids := make([]int64, len(deliveries))
	for i, d := range deliveries {
		ids[i] = d.ID
	}
	return ids
}

// traceDeliveries sets the Holders and the End of each.
func traceDeliveries(ctx context.Context, c conn, deliveries []alerting.Delivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	type key struct {
		subject  string
		sequence int64
	}
	first := map[string]int64{}
	for _, d := range deliveries {
		subject := d.Event.Subject()
		first[subject] = min(cmp.Or(first[subject], d.Event.Sequence), d.Event.Sequence)
	}
	var rows [][]any
	for subject, sequence := range first {
		rows = append(rows, []any{subject, sequence})
	}
	holders, ends := map[key][]string{}, map[string][]alerting.Delivery{}
	err := c.each(ctx, func(scan scanFunc) error {
		var k key
		var d alerting.Delivery
		err := scan(&k.subject, &k.sequence, &d.ID, &d.Channel, &d.Parked, jsonText{&d.Event})
		holders[k] = append(holders[k], d.Channel)
		if d.Event.Ends() {
			ends[k.subject] = append(ends[k.subject], d)
		}
		return err
	}, `
		SELECT service, sequence, id, channel, state = 'parked', CASE WHEN type IN ('service.up', 'tocsin.resolved') THEN event END
		FROM `+c.rowSet("subject text", "earliest bigint")+` traced CROSS JOIN outbox
		WHERE service = subject AND sequence >= earliest AND type <> 'service.acknowledged' ORDER BY sequence, id`, jsonText{rows})
	for i := range deliveries {
		d := &deliveries[i]
		d.Holders = holders[key{d.Event.Subject(), d.Event.Sequence}]
		d.End = d.FindEnd(ends[d.Event.Subject()])
	}
	return err
}

// undelivered returns what alerting.Holds has under that name.
func undelivered(ctx context.Context, c conn, services []string) (map[alerting.Line]int64, error) {
	newest := map[alerting.Line]int64{}
	return newest, c.each(ctx, func(scan scanFunc) error {
		var line alerting.Line
		var sequence int64
		err := scan(&line.Subject, &line.Channel, &sequence)
		newest[line] = sequence
		return err
	}, `SELECT service, channel, max(sequence) FROM outbox
		WHERE service {in $1} AND state IN ('pending', 'parked') AND type IN ('service.down', 'service.degraded', 'service.reminder')
		GROUP BY service, channel`, services)
}
