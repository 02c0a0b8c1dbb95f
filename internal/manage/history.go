package manage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// HistoryQuery asks for one page of history.
type HistoryQuery struct {
	// Size and Cursor are as in Paging.
	Size   int
	Cursor string
	// From is included and To is not. A nil To is no bound.
	From time.Time
	To   *time.Time
	// Statuses keeps only those, unless it is empty.
	Statuses []monitor.Status
}

// History returns a page of a service's checks to a member, newest first.
func (m *Manager) History(ctx context.Context, p auth.Principal, name string, q HistoryQuery) (Page[monitor.Result], error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return Page[monitor.Result]{}, err
	}
	return m.history(ctx, name, q)
}

// AnyHistory is History for an admin, under any well-formed name.
func (m *Manager) AnyHistory(ctx context.Context, p auth.Principal, name string, paging Paging) (Page[monitor.Result], error) {
	if err := cmp.Or(needAdmin(p), checkName(name)); err != nil {
		return Page[monitor.Result]{}, err
	}
	return m.history(ctx, name, HistoryQuery{Size: paging.Size, Cursor: paging.Cursor})
}

// NumberedHistory returns a page to an admin by its number, from 1, and the count of all checks.
func (m *Manager) NumberedHistory(ctx context.Context, p auth.Principal, name string, page, size int) ([]monitor.Result, int64, error) {
	size, err := pageSize(size)
	if err := cmp.Or(needAdmin(p), checkName(name), err); err != nil {
		return nil, 0, err
	}
	if page < 1 {
		return nil, 0, invalid("page", "pages are numbered from 1")
	}
	return m.store.HistoryPage(ctx, name, int64(page), size)
}

// Export returns all the checks that a query's filters select to a member, oldest first.
// If the caller has too many exports running, the rows begin with a *limit.Error.
func (m *Manager) Export(ctx context.Context, p auth.Principal, name string, q HistoryQuery) (formats.Rows, error) {
	_, err := m.need(ctx, p, name, monitor.Viewer)
	if err := cmp.Or(err, checkSpan(q.From, q.To)); err != nil {
		return nil, err
	}
	return func(yield func(monitor.Result, error) bool) {
		release, err := m.paces.exports.Take(p.Subject)
		if err != nil {
			yield(monitor.Result{}, err)
			return
		}
		defer release()
		m.store.Download(ctx, store.ExportFilter{Service: name, From: q.From, To: q.To, Statuses: q.Statuses})(yield)
	}, nil
}

func (m *Manager) history(ctx context.Context, name string, q HistoryQuery) (page Page[monitor.Result], err error) {
	size, err := pageSize(q.Size)
	if err := cmp.Or(err, checkSpan(q.From, q.To)); err != nil {
		return page, err
	}
	query := store.HistoryQuery{Service: name, Size: size, From: q.From, To: q.To, Statuses: slices.Compact(slices.Sorted(slices.Values(q.Statuses)))}
	if q.Cursor != "" {
		after, err := monitor.ParseCursor(q.Cursor, name)
		if err != nil {
			return page, invalid("cursor", "%v", err)
		}
		query.After = &after
	}
	var next *monitor.Cursor
	page.Items, next, err = m.store.History(ctx, query)
	if next != nil {
		page.Next = next.String()
	}
	return page, err
}

func checkName(name string) error {
	if err := monitor.CheckName(name); err != nil {
		return invalid("service", "%v", err)
	}
	return nil
}

func checkSpan(from time.Time, to *time.Time) error {
	if to != nil && to.Before(from) {
		return invalid("to", "this is before from")
	}
	return nil
}
