package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// ErrOver refuses the acknowledgement of an incident that has ended.
var ErrOver = errors.New("the incident is over")

// Acknowledge records who took an open incident on, which stops its steps and its
// reminders, those that wait too. The first to do so stays on record.
func (s *Store) Acknowledge(ctx context.Context, a alerting.Acknowledgement) error {
	defer s.signalQueued()
	return s.audited(ctx, "acknowledged", "incident", fmt.Sprint(a.Incident), func(tx conn, entry *monitor.AuditEntry) error {
		entry.Service = a.Service
		if _, err := s.decide(ctx, tx, nil, alerting.Inputs{Acknowledgements: []alerting.Acknowledgement{a}}); err != nil {
			return err
		}
		over, err := scalar[bool](tx.row(ctx, `SELECT ended_at IS NOT NULL FROM incidents WHERE service = $1 AND id = $2`, a.Service, a.Incident))
		if over {
			return ErrOver
		}
		return err
	})
}

// writeLog stores the entries, and has each incident say who has it now.
func writeLog(ctx context.Context, tx conn, log []monitor.Entry) error {
	if len(log) == 0 {
		return nil
	}
	rows, holders := make([][]any, len(log)), map[int64][]any{}
	for i, entry := range log {
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		rows[i] = []any{entry.Incident, entry.At.UnixMicro(), string(text)}
		switch entry.Kind {
		case monitor.Acknowledged:
			holders[entry.Incident] = []any{entry.Incident, entry.By, entry.ByLink, entry.At.UnixMicro()}
		case monitor.Lapsed:
			holders[entry.Incident] = []any{entry.Incident, nil, false, nil}
		}
	}
	_, err := tx.exec(ctx, `
		INSERT INTO incident_log (incident, made_at, entry)
		SELECT incident, made_at, entry FROM `+tx.rowSet("incident bigint", "made_at timestamptz", "entry text")+` made ORDER BY n`, jsonText{rows})
	if err != nil || len(holders) == 0 {
		return err
	}
	_, err = tx.exec(ctx, `
		UPDATE incidents SET acknowledged_by = taken.holder, by_link = taken.link, acknowledged_at = taken.since
		FROM `+tx.rowSet("incident bigint", "holder text", "link boolean", "since timestamptz")+` taken WHERE id = taken.incident`,
		jsonText{slices.Collect(maps.Values(holders))})
	return err
}

// IncidentLog returns the latest entries of an incident's log, newest first.
func (s *Store) IncidentLog(ctx context.Context, incident int64, limit int) ([]monitor.Entry, error) {
	return collect(ctx, s.read, func(scan scanFunc) (e monitor.Entry, err error) {
		err = scan(&e.Incident, &e.At, jsonText{&e})
		return e, err
	}, `SELECT incident, made_at, entry FROM incident_log WHERE incident = $1 ORDER BY id DESC LIMIT $2`, incident, limit)
}

// IncidentDeliveries returns the latest deliveries of an incident's events, newest first.
func (s *Store) IncidentDeliveries(ctx context.Context, incident monitor.Incident, limit int) ([]monitor.Delivery, error) {
	// A quotation mark inside a text is escaped, so the pattern finds the key alone.
	return s.deliveriesWhere(ctx, 0, limit, `service = $3 AND event LIKE $4`, incident.Service, fmt.Sprintf(`%%,"incident":%d,%%`, incident.ID))
}
