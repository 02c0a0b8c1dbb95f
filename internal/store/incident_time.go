package store

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// An incident's downtime is the uptime figure of its span. It is stored once that has
// been rolled up, since retention will delete the checks at its two ends.

// Measure fills in the figures of those incidents that have none stored.
func (s *Store) Measure(ctx context.Context, incidents []monitor.Incident) error {
	if !slices.ContainsFunc(incidents, func(i monitor.Incident) bool { return i.Spent == nil }) {
		return nil
	}
	expired, err := expiredBefore(ctx, s.read)
	if err != nil {
		return err
	}
	for i := range incidents {
		incident := &incidents[i]
		if incident.Spent != nil {
			continue
		}
		p, err := s.UptimeOver(ctx, incident.Service, []monitor.Span{incident.Span()})
		if err != nil {
			return err
		}
		if incident.StartedAt.Before(expired) {
			gone, err := s.expiredEnds(ctx, incident)
			if err != nil {
				return err
			}
			gone = min(gone, p.Unknown)
			p.Down, p.Unknown = p.Down+gone, p.Unknown-gone
		}
		incident.Spent = &monitor.Spent{Down: p.Down, Maintenance: p.Maintenance, Unknown: p.Unknown}
	}
	return nil
}

// expiredEnds is how much of an incident lies in parts of an hour whose checks have been
// deleted. No rollup tells of that time, so it is taken for what the incident says: down.
func (s *Store) expiredEnds(ctx context.Context, incident *monitor.Incident) (gone time.Duration, _ error) {
	whole := incident.Span()
	ends := []monitor.Span{whole.Within(time.Time{}, uptime.Hourly.Ceil(whole.From))}
	if !incident.EndedAt.IsZero() {
		ends = monitor.Merge(append(ends, whole.Within(uptime.Hourly.Floor(whole.To), time.Time{})))
	}
	for _, end := range ends {
		next, err := s.HistoryAfter(ctx, monitor.Cursor{Service: incident.Service, CheckedAt: end.From}, 1)
		if err != nil {
			return 0, err
		}
		if len(next) == 0 || next[0].CheckedAt.After(end.To) {
			gone += end.To.Sub(end.From)
		}
	}
	return gone, nil
}

// measureEnded stores the figures of the incidents that ended by a time.
func (s *Store) measureEnded(ctx context.Context, by time.Time) error {
	const atOnce = 200
	for {
		ended, err := collect(ctx, s.read, scanIncident, selectIncidents+`WHERE down IS NULL AND ended_at <= $1 LIMIT $2`, by, atOnce)
		if err != nil || len(ended) == 0 {
			return err
		}
		if err := s.Measure(ctx, ended); err != nil {
			return err
		}
		rows := make([][]any, len(ended))
		for i, incident := range ended {
			rows[i] = []any{incident.ID, incident.Spent.Down.Microseconds(), incident.Spent.Maintenance.Microseconds(), incident.Spent.Unknown.Microseconds()}
		}
		_, err = s.write.exec(ctx, `
			UPDATE incidents SET down = spent.down, maintenance = spent.maintenance, unknown = spent.unknown
			FROM `+s.write.rowSet("id bigint", "down bigint", "maintenance bigint", "unknown bigint")+` spent WHERE incidents.id = spent.id`, jsonText{rows})
		if err != nil {
			return err
		}
	}
}

// forgetMeasures has the incidents in hours that were rolled up again measured again,
// unless their checks have expired.
func forgetMeasures(ctx context.Context, tx conn, rolls []roll, expired time.Time) error {
	rows := make([][]any, len(rolls))
	for i, r := range rolls {
		rows[i] = []any{r.marks[0].service, r.span.From.UnixMicro(), r.span.To.UnixMicro()}
	}
	_, err := tx.exec(ctx, `
		UPDATE incidents SET down = NULL FROM `+tx.rowSet("service text", "since timestamptz", "until timestamptz")+` rolled
		WHERE incidents.service = rolled.service AND started_at >= $2 AND started_at < rolled.until AND ended_at > rolled.since AND down IS NOT NULL`,
		jsonText{rows}, expired)
	return err
}
