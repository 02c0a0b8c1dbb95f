package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

const selectSilences = `
	SELECT id, coalesce(service, ''), coalesce(service_group, ''), starts_at, ends_at, comment, created_by, coalesce(deploy, 0) FROM silences `

func scanSilence(scan scanFunc) (m monitor.Silence, err error) {
	err = scan(&m.ID, &m.Service, &m.Group, &m.From, &m.Until, &m.Comment, &m.CreatedBy, &m.Deploy)
	return m, err
}

// endSilences begins a statement that ends some of those in force.
const endSilences = `UPDATE silences SET ends_at = {now}, leased = false WHERE ends_at > {now} AND `

// Silences lists those in force, the first to end first.
func (s *Store) Silences(ctx context.Context) ([]monitor.Silence, error) {
	return collect(ctx, s.read, scanSilence, selectSilences+`WHERE ends_at > {now} ORDER BY ends_at, id`)
}

// SilencesDuring lists those that were in force at some time in a span, oldest first.
func (s *Store) SilencesDuring(ctx context.Context, in monitor.Span) ([]monitor.Silence, error) {
	return collect(ctx, s.read, scanSilence, selectSilences+`WHERE ends_at > $1 AND starts_at < $2 ORDER BY id`, in.From, in.To)
}

// CountSilences counts those in force that a subject has made.
func (s *Store) CountSilences(ctx context.Context, subject string) (int, error) {
	return scalar[int](s.read.row(ctx, `SELECT count(*) FROM silences WHERE ends_at > {now} AND created_by = $1 AND deploy IS NULL`, subject))
}

// AddSilence stores a silence and returns its id. It also drops the reminders that
// wait, and the silences that are long over.
func (s *Store) AddSilence(ctx context.Context, m monitor.Silence) (id int64, _ error) {
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return 0, err
	}
	held := []string{m.Service}
	if m.Group != "" {
		held = slices.DeleteFunc(sortedKeys(catalog.Services), func(name string) bool { return catalog.Services[name].Group != m.Group })
	}
	err = s.audited(ctx, "created", "silence", cmp.Or(m.Service, m.Group), func(tx conn, entry *monitor.AuditEntry) error {
		entry.Service, entry.Changes = m.Service, fields("group", m.Group, "until", monitor.FormatTime(m.Until), "comment", m.Comment)
		if _, err := s.decide(ctx, tx, nil, alerting.Inputs{Held: held}); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, `DELETE FROM silences WHERE ends_at <= {now - $1} AND deploy IS NULL`, keepPastHolds); err != nil {
			return err
		}
		return tx.row(ctx, `
			INSERT INTO silences (service, service_group, starts_at, ends_at, comment, created_by) VALUES ($1, $2, {now}, $3, $4, $5) RETURNING id`,
			orNull(m.Service), orNull(m.Group), m.Until, m.Comment, m.CreatedBy)(&id)
	})
	return id, err
}

// DeleteSilence ends a silence, or returns ErrNotFound.
func (s *Store) DeleteSilence(ctx context.Context, id int64) error {
	return s.audited(ctx, "ended", "silence", "", func(tx conn, entry *monitor.AuditEntry) error {
		return tx.row(ctx, endSilences+`id = $1 RETURNING coalesce(service, service_group), coalesce(service, '')`, id)(&entry.Name, &entry.Service)
	})
}
