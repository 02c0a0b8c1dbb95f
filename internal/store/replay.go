package store

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// This file reads what a replay needs, and writes nothing.

// Failures returns, for each of the services, the stretches of a span that hold its failed
// checks, oldest first. The database passes over the healthy ones, which are nearly all.
func (s *Store) Failures(ctx context.Context, services []string, in monitor.Span) (map[string][]monitor.Span, error) {
	const joinWithin = 10 * time.Minute
	hour := `checked_at / 3600000000`
	if s.postgres {
		hour = `date_trunc('hour', checked_at)`
	}
	found := map[string][]monitor.Span{}
	return found, s.read.each(ctx, func(scan scanFunc) error {
		var name string
		var span monitor.Span
		err := scan(&name, &span.From, &span.To)
		if spans := found[name]; len(spans) > 0 && span.From.Sub(spans[len(spans)-1].To) < joinWithin {
			spans[len(spans)-1].To = span.To
		} else {
			found[name] = append(spans, span)
		}
		return err
	}, `SELECT service, min(checked_at), max(checked_at) FROM health_check_history
		WHERE status = 'DOWN' AND service {in $1} AND checked_at >= $2 AND checked_at < $3 GROUP BY service, `+hour+` ORDER BY 2`, services, in.From, in.To)
}

// ChecksAfter returns up to limit of a service's checks after a position and before a time, oldest first.
func (s *Store) ChecksAfter(ctx context.Context, after monitor.Cursor, before time.Time, limit int) (rows []monitor.Result, _ error) {
	err := pageAfter(ctx, s.read, after, before, limit, func(r monitor.Result) error {
		rows = append(rows, r)
		return nil
	})
	return rows, err
}

// Acknowledgements returns, for each service, when in a span someone took on one of its incidents.
func (s *Store) Acknowledgements(ctx context.Context, in monitor.Span) (map[string][]time.Time, error) {
	found := map[string][]time.Time{}
	return found, s.read.each(ctx, func(scan scanFunc) error {
		var name string
		var at time.Time
		err := scan(&name, &at)
		found[name] = append(found[name], at)
		return err
	}, `SELECT service, acknowledged_at FROM incidents WHERE acknowledged_at >= $1 AND acknowledged_at < $2
		UNION SELECT service, made_at FROM incident_log JOIN incidents ON incidents.id = incident
		WHERE made_at >= $1 AND made_at < $2 AND entry LIKE '{"kind":"acknowledged"%'`, in.From, in.To)
}

// Settings returns Declared.Settings of the last Sync, and nothing if there was none.
func (s *Store) Settings(ctx context.Context) ([]byte, error) {
	return scalar[[]byte](s.read.row(ctx, `SELECT (SELECT value FROM settings WHERE name = 'config')`))
}

// Scanners is among how many calls of Failures the services are best shared, given so many
// cores. PostgreSQL reads the whole table for each call, and shares that out by itself.
func (s *Store) Scanners(cores int) int {
	if s.postgres {
		return 1
	}
	return max(cores, 1)
}
