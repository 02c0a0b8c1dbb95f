package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

const selectIncidents = `
	SELECT id, service, started_at, ended_at, unwatched, reason, coalesce(acknowledged_by, ''), by_link, acknowledged_at, revised_at,
	       coalesce(down, -1), coalesce(maintenance, 0), coalesce(unknown, 0) FROM incidents `

func scanIncident(scan scanFunc) (monitor.Incident, error) {
	var i monitor.Incident
	var down, maintenance, unknown int64
	err := scan(&i.ID, &i.Service, &i.StartedAt, &i.EndedAt, &i.Unwatched, &i.Reason, &i.AcknowledgedBy, &i.AcknowledgedByLink, &i.AcknowledgedAt, &i.RevisedAt, &down, &maintenance, &unknown)
	if micros := func(n int64) time.Duration { return time.Duration(n) * time.Microsecond }; down >= 0 {
		i.Spent = &monitor.Spent{Down: micros(down), Maintenance: micros(maintenance), Unknown: micros(unknown)}
	}
	return i, err
}

// Incidents returns a service's incidents with their figures, newest first: those that
// began before the one with an id, or from the newest on if that is 0.
func (s *Store) Incidents(ctx context.Context, service string, before int64, limit int) ([]monitor.Incident, error) {
	if err := s.catchUp(ctx, `service = $1`, service); err != nil {
		return nil, err
	}
	query, args := selectIncidents+`WHERE service = $1`, []any{service, limit}
	if before != 0 {
		query, args = query+` AND (started_at, id) < (SELECT started_at, id FROM incidents WHERE service = $1 AND id = $3)`, append(args, before)
	}
	found, err := collect(ctx, s.read, scanIncident, query+` ORDER BY started_at DESC, id DESC LIMIT $2`, args...)
	if err != nil {
		return nil, err
	}
	return found, s.Measure(ctx, found)
}

// IncidentsDuring returns the incidents of the services that overlap the time
// from from up to to, newest first.
func (s *Store) IncidentsDuring(ctx context.Context, services []string, from, to time.Time) ([]monitor.Incident, error) {
	if err := s.catchUp(ctx, `service {in $1}`, services); err != nil {
		return nil, err
	}
	return collect(ctx, s.read, scanIncident, selectIncidents+`
		WHERE service {in $1} AND started_at < $3 AND (ended_at IS NULL OR ended_at > $2)
		ORDER BY started_at DESC, id DESC`, services, from, to)
}

// IncidentsAmong returns up to limit incidents with an id below before, newest first, with
// their figures: all, or the open ones. A zero before starts at the newest.
func (s *Store) IncidentsAmong(ctx context.Context, among Among, open bool, before int64, limit int) ([]monitor.Incident, error) {
	query, args := selectIncidents+`WHERE id < $1`, []any{cmp.Or(before, math.MaxInt64), limit}
	if open {
		query += ` AND ended_at IS NULL`
	}
	if !among.All {
		query, args = query+` AND service {in $3}`, append(args, among.Services)
	}
	found, err := collect(ctx, s.read, scanIncident, query+` ORDER BY id DESC LIMIT $2`, args...)
	if err != nil {
		return nil, err
	}
	return found, s.Measure(ctx, found)
}

// LatestIncidents returns up to limit incidents of the wanted services, newest first: the
// open ones, or else those that ended after a time, with their figures.
func (s *Store) LatestIncidents(ctx context.Context, endedAfter time.Time, wanted func(service string) bool, limit int) (found []monitor.Incident, _ error) {
	query, args := selectIncidents+`WHERE ended_at IS NULL ORDER BY id DESC`, []any{}
	if !endedAfter.IsZero() {
		query, args = selectIncidents+`WHERE ended_at > $1 ORDER BY ended_at DESC`, []any{endedAfter}
	}
	err := s.read.each(ctx, func(scan scanFunc) error {
		incident, err := scanIncident(scan)
		if err != nil || !wanted(incident.Service) {
			return err
		}
		found = append(found, incident)
		if len(found) == limit {
			return errLastRow
		}
		return nil
	}, query, args...)
	slices.SortStableFunc(found, func(a, b monitor.Incident) int { return b.StartedAt.Compare(a.StartedAt) })
	if err != nil || endedAfter.IsZero() {
		return found, err
	}
	return found, s.Measure(ctx, found)
}

// Incident returns one incident of a service, or ErrNotFound.
func (s *Store) Incident(ctx context.Context, service string, id int64) (monitor.Incident, error) {
	return scanIncident(s.read.row(ctx, selectIncidents+`WHERE service = $1 AND id = $2`, service, id))
}

// IncidentByID is Incident for a caller that does not know the service.
func (s *Store) IncidentByID(ctx context.Context, id int64) (monitor.Incident, error) {
	return scanIncident(s.read.row(ctx, selectIncidents+`WHERE id = $1`, id))
}

// openIncidents stores those that have opened, and gives them their ids.
func openIncidents(ctx context.Context, tx conn, effects *alerting.Effects) error {
	if len(effects.Opened) == 0 {
		return nil
	}
	rows := make([][]any, len(effects.Opened))
	for i, incident := range effects.Opened {
		rows[i] = []any{incident.Service, incident.StartedAt.UnixMicro(), microsOrNull(incident.EndedAt), incident.Unwatched, incident.Reason, evidenceOrNull(incident.Evidence)}
	}
	ids, err := collect(ctx, tx, scalar[int64], `
		INSERT INTO incidents (service, started_at, ended_at, unwatched, reason, evidence)
		SELECT service, started_at, ended_at, unwatched, reason, evidence
		FROM `+tx.rowSet("service text", "started_at timestamptz", "ended_at timestamptz", "unwatched boolean", "reason text", "evidence text")+` opened
		ORDER BY n RETURNING id`, jsonText{rows})
	if err != nil {
		return err
	}
	slices.Sort(ids) // They were given out in the order of the rows.
	effects.NumberIncidents(ids)
	return nil
}

func closeIncidents(ctx context.Context, tx conn, closed []*monitor.Incident) error {
	if len(closed) == 0 {
		return nil
	}
	rows := make([][]any, len(closed))
	for i, incident := range closed {
		rows[i] = []any{incident.ID, incident.EndedAt.UnixMicro(), incident.Unwatched}
	}
	_, err := tx.exec(ctx, `
		UPDATE incidents SET ended_at = closed.ended_at, unwatched = closed.unwatched
		FROM `+tx.rowSet("id bigint", "ended_at timestamptz", "unwatched boolean")+` closed WHERE incidents.id = closed.id`, jsonText{rows})
	return err
}
