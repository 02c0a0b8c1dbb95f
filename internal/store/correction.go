package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// A correction changes no row and no rollup. Each figure has it applied when it is read,
// so taking it back leaves nothing behind.

// ErrExpired refuses a correction that begins or ends inside an hour whose checks are gone.
var ErrExpired = errors.New("the checks of that time have expired")

// edge is how a correction's part of an hour was spent.
type edge struct {
	monitor.Span
	Up, Down time.Duration
}

type correction struct {
	monitor.Correction
	edges []edge
}

// AddCorrection stores one and sets its id. It returns ErrExists if it overlaps another.
func (s *Store) AddCorrection(ctx context.Context, c *monitor.Correction) error {
	expired, err := expiredBefore(ctx, s.read)
	if err != nil {
		return err
	}
	var edges []edge
	for _, part := range partsOfHours(c.Span) {
		if part.From.Before(expired) {
			return ErrExpired
		}
		spent, err := s.Uptime(ctx, UptimeQuery{Services: []string{c.Service}, Bounds: []time.Time{part.From, part.To}, Uncorrected: true})
		if err != nil {
			return err
		}
		edges = append(edges, edge{part, spent[c.Service][0].Up, spent[c.Service][0].Down})
	}
	return s.audited(ctx, "added", "correction", c.Service, func(tx conn, entry *monitor.AuditEntry) error {
		entry.Service, entry.Changes = c.Service, fields("from", monitor.FormatTime(c.From), "to", monitor.FormatTime(c.To), "reason", c.Reason)
		// The lock keeps two that overlap from each seeing none.
		if err := tx.execOne(ctx, `UPDATE services SET version = version WHERE name = $1`, c.Service); err != nil {
			return err
		}
		err := tx.row(ctx, `
			INSERT INTO corrections (service, starts_at, ends_at, edges, reason, created_by, created_at) SELECT $1, $2, $3, $4, $5, $6, {now}
			WHERE NOT EXISTS (SELECT 1 FROM corrections WHERE service = $7 AND starts_at < $3 AND ends_at > $2) RETURNING id, created_at`,
			c.Service, c.From, c.To, jsonText{edges}, c.Reason, c.CreatedBy, c.Service)(&c.ID, &c.CreatedAt)
		if errors.Is(err, ErrNotFound) {
			return ErrExists
		} else if err != nil {
			return err
		}
		return measureAgain(ctx, tx, c.Service, c.Span)
	})
}

// partsOfHours are the ends of a span that fill no hour.
func partsOfHours(s monitor.Span) []monitor.Span {
	head := s.Within(time.Time{}, uptime.Hourly.Ceil(s.From))
	tail := s.Within(uptime.Hourly.Floor(s.To), time.Time{}).Within(head.To, time.Time{})
	return slices.DeleteFunc([]monitor.Span{head, tail}, monitor.Span.IsEmpty)
}

// DeleteCorrection takes one of a service back, or returns ErrNotFound.
func (s *Store) DeleteCorrection(ctx context.Context, service string, id int64) error {
	return s.audited(ctx, "took back", "correction", service, func(tx conn, entry *monitor.AuditEntry) error {
		var span monitor.Span
		if err := tx.row(ctx, `DELETE FROM corrections WHERE service = $1 AND id = $2 RETURNING starts_at, ends_at`, service, id)(&span.From, &span.To); err != nil {
			return err
		}
		entry.Service, entry.Changes = service, fields("from", monitor.FormatTime(span.From), "to", monitor.FormatTime(span.To))
		return measureAgain(ctx, tx, service, span)
	})
}

func measureAgain(ctx context.Context, tx conn, service string, in monitor.Span) error {
	_, err := tx.exec(ctx, `UPDATE incidents SET down = NULL WHERE service = $1 AND started_at < $3 AND ended_at > $2`, service, in.From, in.To)
	return err
}

// Corrections lists those of the services that overlap a span, by service and time.
func (s *Store) Corrections(ctx context.Context, services []string, in monitor.Span) (all []monitor.Correction, _ error) {
	found, err := s.corrections(ctx, services, in)
	for _, c := range found {
		all = append(all, c.Correction)
	}
	return all, err
}

func (s *Store) corrections(ctx context.Context, services []string, in monitor.Span) ([]correction, error) {
	return collect(ctx, s.read, func(scan scanFunc) (c correction, err error) {
		err = scan(&c.ID, &c.Service, &c.From, &c.To, jsonText{&c.edges}, &c.Reason, &c.CreatedBy, &c.CreatedAt)
		return c, err
	}, `SELECT id, service, starts_at, ends_at, edges, reason, created_by, created_at FROM corrections
		WHERE service {in $1} AND starts_at < $3 AND ends_at > $2 ORDER BY service, starts_at`, services, in.From, in.To)
}

// correct moves what a correction covers of each period's time up and down to its maintenance.
func (u *uptimeSums) correct(ctx context.Context, s *Store, c correction) error {
	in := c.Within(u.Bounds[0], u.Bounds[len(u.Bounds)-1])
	cuts := slices.Clone(u.Bounds[u.periodOf(in.From)+1 : u.periodOf(in.To.Add(-1))+1])
	for _, e := range c.edges {
		if !e.Within(in.From, in.To).IsEmpty() {
			cuts = append(cuts, e.Within(in.From, in.To).From, e.Within(in.From, in.To).To)
		}
	}
	cuts = slices.CompactFunc(slices.SortedFunc(slices.Values(append(cuts, in.From, in.To)), time.Time.Compare), time.Time.Equal)
	query := UptimeQuery{Services: []string{c.Service}, Location: u.Location, Bounds: cuts, Uncorrected: true}
	return s.tally(ctx, query, func(_ string, covered []uptime.Tally, _ time.Time) error {
		for i, part := range covered {
			whole := &u.tallies[c.Service][u.periodOf(cuts[i])]
			for _, e := range c.edges {
				// If the period holds all of that hour, it has counted it from its rollup.
				if e.From.Equal(cuts[i]) && e.To.Equal(cuts[i+1]) && part.Up+part.Down+part.Maintenance == 0 && u.holdsHourOf(e.From) {
					part.Up, part.Down = e.Up, e.Down
				}
			}
			up, down := min(part.Up, whole.Up), min(part.Down, whole.Down)
			whole.Up, whole.Down, whole.Maintenance = whole.Up-up, whole.Down-down, whole.Maintenance+up+down
		}
		return nil
	})
}

// holdsHourOf reports whether the hour that t is in lies within one period.
func (u *uptimeSums) holdsHourOf(t time.Time) bool {
	hour, period := uptime.Hourly.Floor(t), u.periodOf(t)
	return !hour.Before(u.Bounds[period]) && !hour.Add(time.Hour).After(u.Bounds[period+1])
}
