package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	writtenKind    = "written incident"
	selectHeadings = `SELECT id, heading, started_at, resolved_at, updated_at, NULL FROM written_incidents `
	selectWritten  = `SELECT id, heading, started_at, resolved_at, updated_at, updates FROM written_incidents `
)

func scanWritten(scan scanFunc) (w monitor.WrittenIncident, err error) {
	err = scan(&w.ID, jsonText{&w.Heading}, &w.StartedAt, &w.ResolvedAt, &w.UpdatedAt, jsonText{&w.Updates})
	return w, err
}

// UnresolvedHeadings returns the written incidents that are not resolved, without their updates.
func (s *Store) UnresolvedHeadings(ctx context.Context) ([]monitor.WrittenIncident, error) {
	return collect(ctx, s.read, scanWritten, selectHeadings+`WHERE resolved_at IS NULL ORDER BY id DESC`)
}

// WrittenQuery asks for written incidents. A zero field does not narrow them, except Limit.
type WrittenQuery struct {
	// Before is the id below which to look.
	Before int64
	// ResolvedAfter asks for resolved ones, the last to be resolved first.
	ResolvedAfter time.Time
	Wanted        func(monitor.Heading) bool
	Limit         int
}

// FindWritten returns the ids of written incidents, newest first.
func (s *Store) FindWritten(ctx context.Context, q WrittenQuery) (ids []int64, _ error) {
	query, args := selectHeadings+`WHERE id < $1 ORDER BY id DESC`, []any{cmp.Or(q.Before, math.MaxInt64)}
	if !q.ResolvedAfter.IsZero() {
		query, args = selectHeadings+`WHERE id < $1 AND resolved_at > $2 ORDER BY resolved_at DESC`, append(args, q.ResolvedAfter)
	}
	err := s.read.each(ctx, func(scan scanFunc) error {
		w, err := scanWritten(scan)
		if err != nil || q.Wanted != nil && !q.Wanted(w.Heading) {
			return err
		}
		ids = append(ids, w.ID)
		if len(ids) == q.Limit {
			return errLastRow
		}
		return nil
	}, query, args...)
	return ids, err
}

// Written returns those of the written incidents that exist, newest first.
func (s *Store) Written(ctx context.Context, ids ...int64) ([]monitor.WrittenIncident, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return collect(ctx, s.read, scanWritten, selectWritten+`WHERE id {in $1} ORDER BY id DESC`, ids)
}

// AddWritten stores an incident with its first update, or returns ErrFull.
func (s *Store) AddWritten(ctx context.Context, heading monitor.Heading, first monitor.Update) (w monitor.WrittenIncident, _ error) {
	err := s.audited(ctx, "created", writtenKind, "", func(tx conn, entry *monitor.AuditEntry) (err error) {
		first.At, err = tx.now(ctx)
		if err != nil {
			return err
		}
		w = monitor.WrittenIncident{Heading: heading}
		w.Add(first)
		if err := insertWritten(ctx, tx, &w, ""); err != nil {
			return err
		}
		describeWritten(entry, &monitor.WrittenIncident{}, &w)
		return checkUnresolved(ctx, tx, &w)
	})
	return w, err
}

func insertWritten(ctx context.Context, tx conn, w *monitor.WrittenIncident, origin string) error {
	return tx.row(ctx, `
		INSERT INTO written_incidents (heading, started_at, resolved_at, updated_at, origin, updates) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (origin) DO NOTHING RETURNING id`,
		jsonText{w.Heading}, w.StartedAt, orNull(w.ResolvedAt), w.UpdatedAt, orNull(origin), jsonText{w.Updates})(&w.ID)
}

// checkUnresolved returns ErrFull if w, which is stored, is one too many.
func checkUnresolved(ctx context.Context, tx conn, w *monitor.WrittenIncident) error {
	n, err := scalar[int](tx.row(ctx, `SELECT count(*) FROM written_incidents WHERE resolved_at IS NULL`))
	if err == nil && n > monitor.MaxUnresolved && w.ResolvedAt.IsZero() {
		return ErrFull
	}
	return err
}

// ChangeWritten locks an incident and stores what change makes of it, or returns ErrNotFound or ErrFull.
func (s *Store) ChangeWritten(ctx context.Context, id int64, change func(w *monitor.WrittenIncident, now time.Time) error) (w monitor.WrittenIncident, _ error) {
	err := s.audited(ctx, "changed", writtenKind, "", func(tx conn, entry *monitor.AuditEntry) error {
		before, err := scanWritten(tx.row(ctx, selectWritten+`WHERE id = $1 {for update}`, id))
		if err != nil {
			return err
		}
		w = before
		w.Updates = slices.Clone(before.Updates)
		w.UpdatedAt, err = tx.now(ctx)
		if err != nil {
			return err
		}
		if err := change(&w, w.UpdatedAt); err != nil {
			return err
		}
		describeWritten(entry, &before, &w)
		err = tx.execOne(ctx, `UPDATE written_incidents SET heading = $2, resolved_at = $3, updated_at = $4, updates = $5 WHERE id = $1`,
			id, jsonText{w.Heading}, orNull(w.ResolvedAt), w.UpdatedAt, jsonText{w.Updates})
		if err != nil || before.ResolvedAt.IsZero() {
			return err
		}
		return checkUnresolved(ctx, tx, &w)
	})
	return w, err
}

// DeleteWritten removes an incident unless allow refuses, or returns ErrNotFound.
func (s *Store) DeleteWritten(ctx context.Context, id int64, allow func(monitor.Heading) error) error {
	return s.audited(ctx, "deleted", writtenKind, "", func(tx conn, entry *monitor.AuditEntry) error {
		w, err := scanWritten(tx.row(ctx, selectWritten+`WHERE id = $1 {for update}`, id))
		if err != nil {
			return err
		}
		if err := allow(w.Heading); err != nil {
			return err
		}
		describeWritten(entry, &w, &monitor.WrittenIncident{ID: id})
		return tx.execOne(ctx, `DELETE FROM written_incidents WHERE id = $1`, id)
	})
}

// describeWritten gives the entry to a service only if it names no other, whose name may be hidden from that one's members.
func describeWritten(entry *monitor.AuditEntry, before, after *monitor.WrittenIncident) {
	entry.Name, entry.Changes = fmt.Sprint(after.ID), monitor.Differences(&before.Heading, &after.Heading)
	if named := slices.Compact(slices.Concat(before.Services, after.Services)); len(named) == 1 {
		entry.Service = named[0]
	}
	for i := range after.Updates {
		var old *monitor.Update
		if i < len(before.Updates) {
			old = &before.Updates[i]
		}
		for _, d := range monitor.Differences(old, &after.Updates[i]) {
			d.Key = fmt.Sprintf("updates[%d].%s", i, d.Key)
			entry.Changes = append(entry.Changes, d)
		}
	}
}

// ImportWritten stores another monitor's posts, each under a name of its origin, and returns
// how many were not there yet.
func (s *Store) ImportWritten(ctx context.Context, byOrigin map[string]monitor.WrittenIncident) (added int, _ error) {
	origins := sortedKeys(byOrigin)
	slices.SortStableFunc(origins, func(a, b string) int { return byOrigin[a].StartedAt.Compare(byOrigin[b].StartedAt) })
	err := s.inTx(ctx, func(tx conn) error {
		var entries []monitor.AuditEntry
		for _, origin := range origins {
			w := byOrigin[origin]
			if err := insertWritten(ctx, tx, &w, origin); errors.Is(err, ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
			entry := monitor.AuditEntry{Action: "imported", Kind: writtenKind}
			describeWritten(&entry, &monitor.WrittenIncident{}, &w)
			entries = append(entries, entry)
		}
		added = len(entries)
		return audit(ctx, tx, entries...)
	})
	return added, err
}
