package manage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// Channels lists the channels by name, with their secrets masked. A non-admin gets
// the name and the kind, which is enough to choose one for a service.
func (m *Manager) Channels(ctx context.Context, p auth.Principal) ([]*monitor.Channel, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var channels []*monitor.Channel
	for _, name := range slices.Sorted(maps.Keys(catalog.Channels)) {
		c := catalog.Channels[name]
		shown := secret.Masked(c)
		if kind, address := c.Kind(); !p.Admin && address != "" {
			shown = &monitor.Channel{Name: name, Meta: c.Meta}
			*kind.Field(shown) = Mask
		}
		channels = append(channels, shown)
	}
	return channels, nil
}

// Channel returns one channel to an admin, with its secrets masked.
func (m *Manager) Channel(ctx context.Context, p auth.Principal, name string) (*monitor.Channel, error) {
	stored, _, err := m.channel(ctx, p, name)
	if err != nil {
		return nil, err
	}
	return secret.Masked(stored), nil
}

// ChannelUsers tells an admin the services that alert each channel, by name.
func (m *Manager) ChannelUsers(ctx context.Context, p auth.Principal) (map[string][]string, error) {
	catalog, err := m.store.Catalog(ctx)
	if err := cmp.Or(needAdmin(p), err); err != nil {
		return nil, err
	}
	return usersOf(catalog), nil
}

func usersOf(catalog *monitor.Catalog) map[string][]string {
	users := map[string][]string{}
	for _, svc := range catalog.Services {
		for _, channel := range svc.Alert.Channels {
			if !svc.Meta.Archived {
				users[channel] = append(users[channel], svc.Name)
			}
		}
	}
	for _, names := range users {
		slices.Sort(names)
	}
	return users
}

// BlankChannel returns the draft of a new channel to a caller who may add one.
func BlankChannel(p auth.Principal) (*monitor.Channel, error) {
	return &monitor.Channel{}, needAdmin(p)
}

// CreateChannel lets an admin add a channel.
func (m *Manager) CreateChannel(ctx context.Context, p auth.Principal, draft *monitor.Channel) (*monitor.Channel, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	c, err := prepareChannel(*draft, &monitor.Channel{}, catalog)
	if err != nil {
		return nil, err
	}
	err = m.store.CreateChannel(ctx, p.Actor(), c)
	return secret.Masked(c), m.done(ctx, p, "created", "channel", c.Name, err)
}

// UpdateChannel lets an admin replace the channel of the draft's name. A Mask keeps
// the secret in its place, unless the address changes.
func (m *Manager) UpdateChannel(ctx context.Context, p auth.Principal, draft *monitor.Channel, version int64) (shown *monitor.Channel, err error) {
	err = m.changeChannel(ctx, p, draft.Name, version, func(stored *monitor.Channel, catalog *monitor.Catalog) error {
		c, err := prepareChannel(*draft, stored, catalog)
		if err != nil {
			return err
		}
		err = m.store.UpdateChannel(ctx, p.Actor(), c, stored.Meta.Version)
		shown = secret.Masked(c)
		return m.done(ctx, p, "changed", "channel", c.Name, err)
	})
	return shown, err
}

// DeleteChannel lets an admin remove a channel. One in use stays, or its services
// would fail with nobody told.
func (m *Manager) DeleteChannel(ctx context.Context, p auth.Principal, name string, version int64) error {
	return m.changeChannel(ctx, p, name, version, func(stored *monitor.Channel, catalog *monitor.Catalog) error {
		if err := targetInUse(catalog, name); err != nil {
			return err
		}
		return m.done(ctx, p, "deleted", "channel", name, m.store.DeleteChannel(ctx, p.Actor(), name, stored.Meta.Version))
	})
}

// TestChannel lets an admin send a test message to a draft, which is not stored. A
// draft with only a name stands for the stored channel. If the message does not
// arrive, the error is an ErrNotSent that says why.
func (m *Manager) TestChannel(ctx context.Context, p auth.Principal, draft *monitor.Channel) error {
	c, _, err := m.channel(ctx, p, draft.Name)
	if _, address := draft.Kind(); address != "" && (err == nil || errors.Is(err, ErrNotFound)) {
		named := *draft
		named.Name, named.Fallback = cmp.Or(named.Name, "test"), ""
		c, err = prepareChannel(named, cmp.Or(c, &monitor.Channel{}), &monitor.Catalog{})
	}
	if err != nil {
		return err
	}
	if err := m.trials.Take(p.Subject); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxTrial)
	defer cancel()
	sender := notify.NewSender(m.ExternalURL())
	if err := sender.Test(ctx, c); err != nil {
		return refuse(ErrNotSent, "%v", err)
	}
	return nil
}

func prepareChannel(draft monitor.Channel, stored *monitor.Channel, catalog *monitor.Catalog) (*monitor.Channel, error) {
	c, err := keepChannelSecrets(&draft, stored)
	if err != nil {
		return nil, err
	}
	c.Meta = monitor.Meta{Source: monitor.FromAPI}
	return c, invalidIf(config.CheckChannel(c, catalog))
}

func (m *Manager) channel(ctx context.Context, p auth.Principal, name string) (*monitor.Channel, *monitor.Catalog, error) {
	if err := needAdmin(p); err != nil {
		return nil, nil, err
	}
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	if c := catalog.Channels[name]; c != nil {
		return c, catalog, nil
	}
	return nil, nil, notFound("channel")
}

func (m *Manager) changeChannel(ctx context.Context, p auth.Principal, name string, version int64, change func(*monitor.Channel, *monitor.Catalog) error) error {
	return guarded(version, func() error {
		stored, catalog, err := m.channel(ctx, p, name)
		if err != nil {
			return err
		}
		if err := Changeable(stored.Meta, version); err != nil {
			return err
		}
		return change(stored, catalog)
	})
}
