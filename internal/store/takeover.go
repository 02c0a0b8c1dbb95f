package store

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// dropTakenOver removes what people had attached to the names that the edit gives to
// other targets: members, silences, and their place in windows from the API.
func dropTakenOver(ctx context.Context, e *edit) error {
	taken := map[string]bool{}
	for _, c := range e.Services {
		if monitor.TakesOver(c) {
			taken[c.Name] = true
		}
	}
	if len(taken) == 0 {
		return nil
	}
	for _, w := range e.before.Windows {
		replaced := func(c monitor.Change[monitor.Window]) bool { return c.Name == w.Name }
		kept := *w
		kept.Services = slices.DeleteFunc(slices.Clone(w.Services), func(name string) bool { return taken[name] })
		switch {
		case w.Meta.Source != monitor.FromAPI || len(kept.Services) == len(w.Services) || slices.ContainsFunc(e.Windows, replaced):
		case len(kept.Services)+len(kept.Groups) == 0: // It would cover every service.
			windows.drop(&e.Changes, w)
		default:
			windows.put(&e.Changes, w, &kept)
		}
	}
	names := sortedKeys(taken)
	var entries []monitor.AuditEntry
	record := func(action, kind, statement string) error {
		return e.each(ctx, func(scan scanFunc) error {
			entry := monitor.AuditEntry{Action: action, Kind: kind}
			err := scan(&entry.Service, &entry.Name)
			entries = append(entries, entry)
			return err
		}, statement, names)
	}
	if err := record("removed", "member", `DELETE FROM members WHERE service {in $1} RETURNING service, subject`); err != nil {
		return err
	}
	if err := record("ended", "silence", endSilences+`service {in $1} RETURNING service, service`); err != nil {
		return err
	}
	return writeAudit(ctx, e.conn, e.By, entries)
}

// shadowChannels keeps a channel from the pages while the file has its name, and brings
// it back when the file drops that name.
func shadowChannels(ctx context.Context, e *edit) error {
	for i, c := range e.Channels {
		var err error
		switch {
		case c.Before == nil:
		case c.After != nil && c.Before.Meta.Source == monitor.FromAPI && c.After.Meta.Source != monitor.FromAPI:
			_, err = e.exec(ctx, `INSERT INTO shadowed_channels (name, definition) VALUES ($1, $2)
				ON CONFLICT (name) DO UPDATE SET definition = excluded.definition`, c.Name, jsonText{c.Before})
		case c.After == nil:
			err = e.each(ctx, func(scan scanFunc) error {
				e.Channels[i].After = &monitor.Channel{Meta: monitor.Meta{Source: monitor.FromAPI, Version: c.Before.Meta.Version + 1}}
				return scan(jsonText{e.Channels[i].After})
			}, `DELETE FROM shadowed_channels WHERE name = $1 RETURNING definition`, c.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
