package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// An incident can have so many notes, and so many bytes of them. A page shows many incidents.
const (
	MaxNotes     = 200
	MaxNoteBytes = 128 << 10
)

// Note is what someone wrote about an incident.
type Note struct {
	ID       int64
	Incident int64
	Author   string
	Text     string
	// Public lets the status page show the text.
	Public    bool
	CreatedAt time.Time
}

// Notes returns the notes of each of the incidents, oldest first.
func (s *Store) Notes(ctx context.Context, incidents []int64) (map[int64][]Note, error) {
	return s.notes(ctx, incidents, ``, math.MaxInt)
}

// PublicNotes is Notes for the public ones. It keeps the newest whose texts fit in so many bytes.
func (s *Store) PublicNotes(ctx context.Context, incidents []int64, bytes int) (map[int64][]Note, error) {
	return s.notes(ctx, incidents, `AND public`, bytes)
}

func (s *Store) notes(ctx context.Context, incidents []int64, condition string, bytes int) (map[int64][]Note, error) {
	notes := map[int64][]Note{}
	if len(incidents) == 0 {
		return notes, nil
	}
	err := s.read.each(ctx, func(scan scanFunc) error {
		var n Note
		err := scan(&n.ID, &n.Incident, &n.Author, &n.Text, &n.Public, &n.CreatedAt)
		bytes -= len(n.Text)
		if bytes < 0 {
			return errLastRow
		}
		notes[n.Incident] = slices.Insert(notes[n.Incident], 0, n)
		return err
	}, `SELECT id, incident, author, body, public, created_at FROM notes WHERE incident {in $1} `+condition+` ORDER BY id DESC`, incidents)
	return notes, err
}

// AddNote stores a note and sets its id and time, or returns ErrFull.
func (s *Store) AddNote(ctx context.Context, n *Note) error {
	return s.audited(ctx, "added", "note", "", func(tx conn, entry *monitor.AuditEntry) error {
		err := tx.row(ctx, `
		INSERT INTO notes (incident, author, body, public, created_at)
		SELECT $1, $2, $3, $4, {now} WHERE (SELECT count(*) < $5 AND coalesce(sum(octet_length(body)), 0) <= $6 FROM notes WHERE incident = $1)
		RETURNING id, created_at`, n.Incident, n.Author, n.Text, n.Public, MaxNotes, MaxNoteBytes-len(n.Text))(&n.ID, &n.CreatedAt)
		if errors.Is(err, ErrNotFound) {
			return ErrFull
		} else if err != nil {
			return err
		}
		return describeNote(ctx, tx, entry, n)
	})
}

// describeNote leaves out the text, so that deleting a note removes a secret that was pasted into it.
func describeNote(ctx context.Context, tx conn, entry *monitor.AuditEntry, n *Note) error {
	entry.Name, entry.Changes = fmt.Sprint(n.ID), fields("incident", fmt.Sprint(n.Incident), "author", n.Author, "public", fmt.Sprint(n.Public))
	return tx.row(ctx, `SELECT service FROM incidents WHERE id = $1`, n.Incident)(&entry.Service)
}

// DeleteNote removes a note of an incident, or returns ErrNotFound.
func (s *Store) DeleteNote(ctx context.Context, incident, id int64) error {
	return s.audited(ctx, "deleted", "note", "", func(tx conn, entry *monitor.AuditEntry) error {
		n := Note{ID: id, Incident: incident}
		if err := tx.row(ctx, `DELETE FROM notes WHERE incident = $1 AND id = $2 RETURNING author, public`, incident, id)(&n.Author, &n.Public); err != nil {
			return err
		}
		if err := describeNote(ctx, tx, entry, &n); err != nil || !n.Public {
			return err
		}
		return tx.execOne(ctx, `UPDATE incidents SET revised_at = {now} WHERE id = $1`, incident)
	})
}
