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
	if _, err := e.exec(ctx, `DELETE FROM members WHERE service {in $1}`, names); err != nil {
		return err
	}
	_, err := e.exec(ctx, `DELETE FROM silences WHERE service {in $1}`, names)
	return err
}
