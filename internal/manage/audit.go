package manage

import (
	"cmp"
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// AuditFilter narrows the audit log. An empty field does not.
type AuditFilter struct{ Subject, Kind, Service string }

// Audit returns a page of the audit log, newest first: all of it to an admin, and to anyone
// else the changes to their services.
func (m *Manager) Audit(ctx context.Context, p auth.Principal, filter AuditFilter, paging Paging) (Page[monitor.AuditEntry], error) {
	s, err := m.scope(ctx, p)
	if err := cmp.Or(err, checkText("subject", filter.Subject, maxComment), checkText("kind", filter.Kind, maxComment)); err != nil {
		return Page[monitor.AuditEntry]{}, err
	}
	query := store.AuditQuery{Among: s.among(), Subject: filter.Subject, Kind: filter.Kind}
	if filter.Service != "" {
		if _, err := s.need(filter.Service, monitor.Viewer); err != nil {
			return Page[monitor.AuditEntry]{}, err
		}
		query.Among = store.Among{Services: []string{filter.Service}}
	}
	return pageByID(paging, func(e monitor.AuditEntry) int64 { return e.ID }, func(before int64, limit int) ([]monitor.AuditEntry, error) {
		query.Before, query.Limit = before, limit
		entries, err := m.store.Audit(ctx, query)
		for i := range entries {
			entries[i] = s.showEntry(entries[i])
		}
		return entries, err
	})
}
