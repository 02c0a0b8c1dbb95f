package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const writtenKind = "written incident"

// Written is a written incident that names only the services and pages that the caller knows of.
type Written struct {
	monitor.WrittenIncident
	// MayChange covers updating, editing and deleting it.
	MayChange bool
}

// WrittenIncidents lists, newest first, those that concern the caller.
func (m *Manager) WrittenIncidents(ctx context.Context, p auth.Principal, paging Paging) (Page[Written], error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return Page[Written]{}, err
	}
	return pageByID(paging, func(w Written) int64 { return w.ID }, func(before int64, limit int) (shown []Written, _ error) {
		ids, err := m.store.FindWritten(ctx, store.WrittenQuery{Before: before, Wanted: s.knowsWritten, Limit: limit})
		if err != nil {
			return nil, err
		}
		found, err := m.store.Written(ctx, ids...)
		for _, w := range found {
			shown = append(shown, s.showWritten(w))
		}
		return shown, err
	})
}

// WrittenIncident returns one of what WrittenIncidents lists.
func (m *Manager) WrittenIncident(ctx context.Context, p auth.Principal, id int64) (Written, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return Written{}, err
	}
	found, err := m.store.Written(ctx, id)
	if err != nil || len(found) == 0 || !s.knowsWritten(found[0].Heading) {
		return Written{}, cmp.Or(err, notFound(writtenKind))
	}
	return s.showWritten(found[0]), nil
}

// WrittenToEdit is WrittenIncident for a form, which is for those who may change it.
func (m *Manager) WrittenToEdit(ctx context.Context, p auth.Principal, id int64) (Written, error) {
	w, err := m.WrittenIncident(ctx, p, id)
	if err == nil && !w.MayChange {
		return Written{}, errNotResponder
	}
	return w, err
}

// Postable lists the public services about which the caller may post, by group and then by
// label. It refuses a caller who may post nothing.
func (m *Manager) Postable(ctx context.Context, p auth.Principal) ([]*Entry, error) {
	s, err := m.scope(ctx, p)
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(slices.Clone(m.rosterOf(s.Catalog).byGroup), func(e *Entry) bool {
		return !e.def.Public || allow(s.role(e.Name), monitor.Responder) != nil
	})
	if len(entries) == 0 && needAdmin(p) != nil {
		return nil, refuse(ErrForbidden, "only a responder on a public service may post an incident")
	}
	return entries, nil
}

// PostIncident puts an incident on the status pages. A responder may post about their services.
func (m *Manager) PostIncident(ctx context.Context, p auth.Principal, h monitor.Heading, first monitor.Update) (Written, error) {
	return m.write(ctx, p, "posted", func(s *accessScope) (monitor.WrittenIncident, error) {
		if err := cmp.Or(s.checkHeading(h, monitor.Heading{}), checkUpdate(first)); err != nil {
			return monitor.WrittenIncident{}, err
		}
		return m.store.AddWritten(ctx, h, first)
	})
}

// PostUpdate adds to an incident. An impact that is not empty replaces its own.
func (m *Manager) PostUpdate(ctx context.Context, p auth.Principal, id int64, u monitor.Update, impact monitor.Impact) (Written, error) {
	return m.changeWritten(ctx, p, id, func(_ *accessScope, w *monitor.WrittenIncident, now time.Time) error {
		u.At, w.Impact = now, cmp.Or(impact, w.Impact)
		resolves := u.Stage == monitor.Resolved && w.ResolvedAt.IsZero()
		w.Add(u)
		if err := cmp.Or(checkUpdate(u), checkImpact(w.Impact)); err != nil || resolves {
			return err // One that is full can still be resolved.
		}
		return checkLength(w)
	})
}

// EditWritten replaces an incident's heading. Subscribers hear nothing of that.
func (m *Manager) EditWritten(ctx context.Context, p auth.Principal, id int64, h monitor.Heading) (Written, error) {
	return m.changeWritten(ctx, p, id, func(s *accessScope, w *monitor.WrittenIncident, _ time.Time) error {
		// The caller was not shown these, so leaving them out was no decision.
		unseen := slices.DeleteFunc(slices.Clone(w.Pages), func(name string) bool { return s.Admin || s.knowsPage(name) || slices.Contains(h.Pages, name) })
		h.Pages = slices.Concat(h.Pages, unseen)
		err := s.checkHeading(h, w.Heading)
		w.Heading = h
		return err
	})
}

// CorrectUpdate replaces the text of the update with a number. Subscribers hear nothing of that.
func (m *Manager) CorrectUpdate(ctx context.Context, p auth.Principal, id, number int64, text string) (Written, error) {
	return m.changeWritten(ctx, p, id, func(_ *accessScope, w *monitor.WrittenIncident, _ time.Time) error {
		if number < 1 || number > int64(len(w.Updates)) {
			return notFound("update")
		}
		u := &w.Updates[number-1]
		grows := len(text) > len(u.Text)
		u.Text = text
		if err := checkUpdate(*u); err != nil || !grows {
			return err
		}
		return checkLength(w)
	})
}

// DeleteWritten takes an incident off the pages, and stops what has not been mailed of it.
func (m *Manager) DeleteWritten(ctx context.Context, p auth.Principal, id int64) error {
	_, err := m.write(ctx, p, "deleted", func(s *accessScope) (monitor.WrittenIncident, error) {
		return monitor.WrittenIncident{ID: id}, m.store.DeleteWritten(ctx, id, s.mayChangeWritten)
	})
	return err
}

func (m *Manager) changeWritten(ctx context.Context, p auth.Principal, id int64, change func(*accessScope, *monitor.WrittenIncident, time.Time) error) (Written, error) {
	return m.write(ctx, p, "changed", func(s *accessScope) (monitor.WrittenIncident, error) {
		return m.store.ChangeWritten(ctx, id, func(w *monitor.WrittenIncident, now time.Time) error {
			if err := s.mayChangeWritten(w.Heading); err != nil {
				return err
			}
			return change(s, w, now)
		})
	})
}

func (m *Manager) write(ctx context.Context, p auth.Principal, action string, change func(*accessScope) (monitor.WrittenIncident, error)) (Written, error) {
	if err := pace(m.paces.posts, p); err != nil {
		return Written{}, err
	}
	s, err := m.scope(ctx, p)
	if err != nil {
		return Written{}, err
	}
	w, err := change(s)
	if errors.Is(err, store.ErrFull) {
		return Written{}, refuse(ErrConflict, "at most %d written incidents can be unresolved: resolve one first", monitor.MaxUnresolved)
	}
	if err := m.done(ctx, p, action, writtenKind, fmt.Sprint(w.ID), err); err != nil {
		return Written{}, err
	}
	return s.showWritten(w), nil
}
