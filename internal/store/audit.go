package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Among narrows a list to some services. The zero value has none.
type Among struct {
	// All also has what belongs to no service.
	All      bool
	Services []string
}

type actorKey struct{}

// WithActor returns a context whose changes the audit log puts down to the actor.
// Without one, they are a command's.
func WithActor(ctx context.Context, by monitor.Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, by)
}

// audit records changes that the transaction makes. Those of definitions need no call.
func audit(ctx context.Context, tx conn, entries ...monitor.AuditEntry) error {
	by, known := ctx.Value(actorKey{}).(monitor.Actor)
	if !known {
		by.Kind = monitor.ByCommand
	}
	return writeAudit(ctx, tx, by, entries)
}

// audited makes a change, and records it in the same transaction. The change may fill in the entry.
func (s *Store) audited(ctx context.Context, action, kind, name string, change func(tx conn, entry *monitor.AuditEntry) error) error {
	return s.inTx(ctx, func(tx conn) error {
		entry := monitor.AuditEntry{Action: action, Kind: kind, Name: name}
		if err := change(tx, &entry); err != nil {
			return err
		}
		return audit(ctx, tx, entry)
	})
}

// fields lists what a change set, given as keys and values in turn.
func fields(pairs ...string) (set []monitor.Difference) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			set = append(set, monitor.Difference{Key: pair[0], After: monitor.Abridged(storable(pair[1]))})
		}
	}
	return set
}

// auditEdit records each of an edit's changes.
func auditEdit(ctx context.Context, e *edit) error {
	entries := slices.Concat(services.entries(e), channels.entries(e), windows.entries(e), routes.entries(e), rotations.entries(e), overrides.entries(e),
		accessRules.entries(e), statusPages.entries(e))
	return writeAudit(ctx, e.conn, e.By, entries)
}

func (d definitions[T]) entries(e *edit) (entries []monitor.AuditEntry) {
	archived := func(item *T) bool {
		_, meta := d.identity(item)
		return meta.Archived
	}
	for _, c := range *d.changes(&e.Changes) {
		entry := monitor.AuditEntry{Action: "changed", Kind: d.kind, Name: c.Name, Changes: monitor.Differences(c.Before, c.After)}
		switch {
		case c.Before == nil:
			entry.Action = "created"
		case c.After == nil:
			entry.Action = "deleted"
		case archived(c.After) && !archived(c.Before):
			entry.Action = "archived"
		case archived(c.Before) && !archived(c.After):
			entry.Action = "restored"
		}
		if d.table == "services" {
			entry.Service = c.Name
			if slices.ContainsFunc(e.renames, func(r rename) bool { return r.from == c.Name }) {
				continue
			} else if slices.ContainsFunc(e.renames, func(r rename) bool { return r.to == c.Name }) {
				entry.Action = "renamed"
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

func writeAudit(ctx context.Context, tx conn, by monitor.Actor, entries []monitor.AuditEntry) error {
	if len(entries) == 0 {
		return nil
	}
	rows := make([][]any, len(entries))
	for i, entry := range entries {
		changes, err := json.Marshal(entry.Changes)
		if err != nil {
			return err
		}
		rows[i] = []any{entry.Action, entry.Kind, storable(entry.Name), entry.Service, string(changes)}
	}
	_, err := tx.exec(ctx, `
		INSERT INTO audit (made_at, way, subject, token, address, action, kind, name, service, changes)
		SELECT {now}, $2, $3, $4, $5, action, kind, name, service, changes
		FROM `+tx.rowSet("action text", "kind text", "name text", "service text", "changes text")+` made ORDER BY n`,
		jsonText{rows}, string(by.Kind), by.Subject, by.Token, by.Address)
	return err
}

// AuditQuery asks for entries, newest first. A zero field does not narrow them, except Among.
type AuditQuery struct {
	Among
	monitor.Span
	// Before is the id below which to look.
	Before        int64
	Subject, Kind string
	Limit         int
}

// Audit returns entries of the audit log.
func (s *Store) Audit(ctx context.Context, q AuditQuery) ([]monitor.AuditEntry, error) {
	query, args := `SELECT id, made_at, way, subject, token, address, action, kind, name, service, changes FROM audit WHERE true`, []any{q.Limit}
	where := func(wanted bool, condition string, value any) {
		if wanted {
			query, args = query+fmt.Sprintf(" AND "+condition, len(args)+1), append(args, value)
		}
	}
	where(!q.All, `service {in $%d}`, q.Services)
	where(q.Before != 0, `id < $%d`, q.Before)
	where(q.Subject != "", `subject = $%d`, q.Subject)
	where(q.Kind != "", `kind = $%d`, q.Kind)
	where(!q.From.IsZero(), `made_at >= $%d`, q.From)
	where(!q.To.IsZero(), `made_at < $%d`, q.To)
	return collect(ctx, s.read, func(scan scanFunc) (e monitor.AuditEntry, err error) {
		err = scan(&e.ID, &e.At, (*string)(&e.By.Kind), &e.By.Subject, &e.By.Token, &e.By.Address, &e.Action, &e.Kind, &e.Name, &e.Service, jsonText{&e.Changes})
		return e, err
	}, query+` ORDER BY id DESC LIMIT $1`, args...)
}
