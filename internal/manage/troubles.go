package manage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Trouble is a service that is not simply up, or whose alerts are held.
type Trouble struct {
	Status
	// Held is "paused", "maintenance", "deploy", "silence" or "dependency", with its end if that is known.
	Held      string
	HeldUntil time.Time
}

// Troubles lists those of the caller's services by name, and counts all of them.
func (m *Manager) Troubles(ctx context.Context, p auth.Principal) (troubles []Trouble, services int, _ error) {
	listings, err := m.Listings(ctx, p)
	if err != nil {
		return nil, 0, err
	}
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, 0, err
	}
	found, now := map[string]Listing{}, time.Now()
	for l := range listings {
		if services++; l.Status != monitor.Up || l.InMaintenance || l.Silence != nil {
			found[l.Name] = l
		}
	}
	names := slices.Sorted(maps.Keys(found))
	states, err := m.store.States(ctx, names...)
	for _, name := range names {
		l := found[name]
		t := Trouble{Status: statusOf(l.def, states[name], now)}
		switch {
		case l.Paused:
			t.Held = "paused"
		case l.InMaintenance:
			t.Held = "maintenance"
			t.HeldUntil, _ = catalog.Calendar().Until(l.def, now)
		case l.Silence != nil && l.Silence.Deploy != 0:
			t.Held = "deploy"
		case l.Silence != nil:
			t.Held, t.HeldUntil = "silence", l.Silence.Until
		case t.State.Outage != nil && !t.State.Outage.Announced() && len(l.def.DependsOn) > 0:
			t.Held = "dependency"
		}
		troubles = append(troubles, t)
	}
	return troubles, services, err
}
