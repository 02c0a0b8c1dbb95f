package manage

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Rotations are changed by admins. Anyone may read them through OnCall.
func (m *Manager) Rotations() Collection[monitor.Rotation] {
	return Collection[monitor.Rotation]{m: m, what: "rotation", table: m.store.Rotations(), check: config.CheckRotation, inUse: targetInUse}
}

// OnCall is a rotation with who is on call in it.
type OnCall struct {
	*monitor.Rotation
	Now, Next monitor.Shift
	// Overrides are those that have not ended, the first to begin first.
	Overrides []*monitor.Override
}

// OnCall lists the rotations by name. They hold only the names of channels, which any member may see.
func (m *Manager) OnCall(ctx context.Context, _ auth.Principal) ([]OnCall, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var all []OnCall
	for _, rotation := range sortedValues(catalog.Rotations) {
		all = append(all, onCall(catalog, rotation, time.Now()))
	}
	return all, nil
}

// OnCallIn returns one of what OnCall lists, as of a time.
func (m *Manager) OnCallIn(ctx context.Context, _ auth.Principal, name string, at time.Time) (OnCall, error) {
	catalog, err := m.store.Catalog(ctx)
	if err := cmp.Or(err, invalidTime("at", at)); err != nil {
		return OnCall{}, err
	}
	if catalog.Rotations[name] == nil {
		return OnCall{}, notFound("rotation")
	}
	return onCall(catalog, catalog.Rotations[name], at), nil
}

func onCall(catalog *monitor.Catalog, rotation *monitor.Rotation, at time.Time) OnCall {
	o := OnCall{Rotation: rotation, Now: catalog.OnCall(rotation, at)}
	o.Next = catalog.OnCall(rotation, o.Now.Until)
	o.Overrides = slices.DeleteFunc(slices.Clone(catalog.OverridesOf(rotation.Name)), func(o *monitor.Override) bool { return !o.Until.After(at) })
	slices.SortStableFunc(o.Overrides, func(a, b *monitor.Override) int { return a.From.Compare(b.From) })
	return o
}

// AddOverride lets an admin put a channel on call for a time, in a rotation from the file too.
// Without a From it begins now.
func (m *Manager) AddOverride(ctx context.Context, p auth.Principal, o monitor.Override) (*monitor.Override, error) {
	_, catalog, err := m.Rotations().find(ctx, p, o.Rotation)
	if err != nil {
		return nil, err
	}
	o.Name, o.CreatedAt, o.Meta = strings.ToLower(rand.Text()[:12]), time.Now().UTC(), monitor.Meta{Source: monitor.FromAPI}
	o.From = cmp.Or(o.From, o.CreatedAt)
	if err := invalidIf(config.CheckOverride(&o, catalog)); err != nil {
		return nil, err
	}
	return &o, m.done(ctx, p, "created", "override", o.Rotation+"/"+o.Name, m.store.Overrides().Create(ctx, p.Actor(), &o))
}

// DeleteOverride lets an admin take one back.
func (m *Manager) DeleteOverride(ctx context.Context, p auth.Principal, rotation, name string) error {
	catalog, err := m.adminCatalog(ctx, p)
	if err != nil {
		return err
	}
	if o := catalog.Overrides[name]; o == nil || o.Rotation != rotation {
		return notFound("override")
	}
	return m.done(ctx, p, "deleted", "override", rotation+"/"+name, m.store.Overrides().Delete(ctx, p.Actor(), name, AnyVersion))
}
