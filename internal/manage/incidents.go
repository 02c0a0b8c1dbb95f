package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const maxNote = 10_000

// Incident is an outage with what people wrote about it.
type Incident struct {
	monitor.Incident
	Notes []store.Note
}

// Incidents returns a page of a service's incidents to a member, newest first.
func (m *Manager) Incidents(ctx context.Context, p auth.Principal, name string, paging Paging) (Page[Incident], error) {
	scope, err := m.scopeOf(ctx, p, name)
	if err == nil {
		_, err = scope.need(name, monitor.Viewer)
	}
	if err != nil {
		return Page[Incident]{}, err
	}
	return pageByID(paging, func(i Incident) int64 { return i.ID }, func(before int64, limit int) ([]Incident, error) {
		found, err := m.store.Incidents(ctx, name, before, limit)
		return m.detail(ctx, scope, found, err)
	})
}

// AllIncidents is Incidents for all of the caller's services, or for their open ones.
func (m *Manager) AllIncidents(ctx context.Context, p auth.Principal, open bool, paging Paging) (Page[Incident], error) {
	scope, err := m.scope(ctx, p)
	if err != nil {
		return Page[Incident]{}, err
	}
	return pageByID(paging, func(i Incident) int64 { return i.ID }, func(before int64, limit int) ([]Incident, error) {
		found, err := m.store.IncidentsAmong(ctx, scope.among(), open, before, limit)
		return m.detail(ctx, scope, found, err)
	})
}

// detail adds the evidence and the notes to what the store has found.
func (m *Manager) detail(ctx context.Context, scope *accessScope, found []monitor.Incident, err error) ([]Incident, error) {
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(found))
	for i := range found {
		ids[i] = found[i].ID
	}
	evidence, err := m.store.Evidence(ctx, ids)
	if err != nil {
		return nil, err
	}
	notes, err := m.store.Notes(ctx, ids)
	incidents := make([]Incident, len(found))
	for i := range found {
		found[i].Evidence = evidenceFor(scope.role(found[i].Service), evidence[found[i].ID])
		incidents[i] = Incident{found[i], notes[found[i].ID]}
	}
	return incidents, err
}

// evidenceFor keeps the body from all but owners: an error page can hold anything.
func evidenceFor(role monitor.Role, evidence *monitor.Evidence) *monitor.Evidence {
	if evidence != nil && evidence.Response != nil && allow(role, monitor.Owner) != nil {
		evidence.Response.Body, evidence.Response.BodyCut = "", false
	}
	return evidence
}

// AddNote lets a responder write about an incident: for members, or for the status page too.
func (m *Manager) AddNote(ctx context.Context, p auth.Principal, name string, id int64, text string, public bool) (store.Note, error) {
	if err := pace(m.paces.changes, p); err != nil {
		return store.Note{}, err
	}
	note := store.Note{Incident: id, Author: p.Subject, Text: strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), Public: public}
	_, err := m.incident(ctx, p, name, id, monitor.Responder)
	if err := cmp.Or(err, checkText("text", note.Text, maxNote)); err != nil {
		return note, err
	}
	if note.Text == "" {
		return note, invalid("text", "a note needs some text")
	}
	err = m.store.AddNote(ctx, &note)
	if errors.Is(err, store.ErrFull) {
		return note, refuse(ErrConflict, "an incident has at most %d notes, of %d KiB together", store.MaxNotes, store.MaxNoteBytes>>10)
	}
	return note, m.done(ctx, p, "added", "note", fmt.Sprint(name, "/", id, "/", note.ID), err)
}

// DeleteNote lets an owner remove any note, and a responder their own.
func (m *Manager) DeleteNote(ctx context.Context, p auth.Principal, name string, id, note int64) error {
	if _, err := m.incident(ctx, p, name, id, monitor.Responder); err != nil {
		return err
	}
	notes, err := m.store.Notes(ctx, []int64{id})
	if err == nil && slices.ContainsFunc(notes[id], func(n store.Note) bool { return n.ID == note && n.Author != p.Subject }) {
		_, err = m.need(ctx, p, name, monitor.Owner)
	}
	if err != nil {
		return err
	}
	return m.done(ctx, p, "deleted", "note", fmt.Sprint(name, "/", id, "/", note), m.store.DeleteNote(ctx, id, note))
}

func (m *Manager) incident(ctx context.Context, p auth.Principal, name string, id int64, role monitor.Role) (monitor.Incident, error) {
	if _, err := m.need(ctx, p, name, role); err != nil {
		return monitor.Incident{}, err
	}
	incident, err := m.store.Incident(ctx, name, id)
	if errors.Is(err, store.ErrNotFound) {
		err = notFound("incident")
	}
	return incident, err
}
