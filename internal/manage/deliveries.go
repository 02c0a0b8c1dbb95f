package manage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Deliveries returns a page of a service's notifications to a member, newest first.
func (m *Manager) Deliveries(ctx context.Context, p auth.Principal, name string, paging Paging) (Page[monitor.Delivery], error) {
	if _, err := m.need(ctx, p, name, monitor.Viewer); err != nil {
		return Page[monitor.Delivery]{}, err
	}
	return pageByID(paging, func(d monitor.Delivery) int64 { return d.ID }, func(before int64, limit int) ([]monitor.Delivery, error) {
		return m.store.Deliveries(ctx, name, before, limit)
	})
}

// Resend lets a responder send a notification again, under the same event id.
func (m *Manager) Resend(ctx context.Context, p auth.Principal, name string, id int64) error {
	if err := pace(m.paces.changes, p); err != nil {
		return err
	}
	if _, err := m.need(ctx, p, name, monitor.Responder); err != nil {
		return err
	}
	return m.done(ctx, p, "queued again", "delivery", fmt.Sprint(name, "/", id), m.store.Resend(ctx, name, id))
}

// Parked returns to an admin a page of the parked deliveries of every service and
// channel, archived and deleted ones too, newest first.
func (m *Manager) Parked(ctx context.Context, p auth.Principal, paging Paging) (Page[monitor.Delivery], error) {
	if err := needAdmin(p); err != nil {
		return Page[monitor.Delivery]{}, err
	}
	return pageByID(paging, func(d monitor.Delivery) int64 { return d.ID }, func(before int64, limit int) ([]monitor.Delivery, error) {
		return m.store.Parked(ctx, before, limit)
	})
}

// ResendParked lets an admin send one delivery again, whatever it is about.
func (m *Manager) ResendParked(ctx context.Context, p auth.Principal, id int64) error {
	if err := needAdmin(p); err != nil {
		return err
	}
	return m.done(ctx, p, "queued again", "delivery", fmt.Sprint(id), m.store.Resend(ctx, "", id))
}

// DiscardParked lets an admin give up one parked delivery.
func (m *Manager) DiscardParked(ctx context.Context, p auth.Principal, id int64) error {
	if err := needAdmin(p); err != nil {
		return err
	}
	return m.done(ctx, p, "discarded", "delivery", fmt.Sprint(id), m.store.Discard(ctx, id))
}

// ResendAllParked lets an admin send again all that is parked for a channel.
func (m *Manager) ResendAllParked(ctx context.Context, p auth.Principal, channel string) error {
	if err := cmp.Or(needAdmin(p), checkChannelName(channel)); err != nil {
		return err
	}
	return m.done(ctx, p, "queued again the parked deliveries of", "channel", channel, m.store.ResendParked(ctx, channel))
}

// DiscardAllParked lets an admin give up all that is parked for a channel.
func (m *Manager) DiscardAllParked(ctx context.Context, p auth.Principal, channel string) error {
	if err := cmp.Or(needAdmin(p), checkChannelName(channel)); err != nil {
		return err
	}
	return m.done(ctx, p, "discarded the parked deliveries of", "channel", channel, m.store.DiscardParked(ctx, channel))
}

func checkChannelName(name string) error {
	if name != monitor.BrokerChannel && monitor.CheckName(name) != nil {
		return invalid("channel", "name the channel whose parked deliveries are meant")
	}
	return nil
}

// Notices tells an admin which problems of its own tocsin has now, oldest first.
func (m *Manager) Notices(ctx context.Context, p auth.Principal) ([]*monitor.Notice, error) {
	if err := needAdmin(p); err != nil {
		return nil, err
	}
	notices, err := m.store.Notices(ctx)
	if m.UnstoredNotices != nil {
		notices = append(notices, m.UnstoredNotices()...)
	}
	return notices, err
}
