package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

var errSpentLink = refuse(ErrNotFound, "this link no longer works: subscribe again for another")

// Subscribe has an address asked whether it wants a page's news. It needs no caller, and answers
// alike whatever is known of the address. client is whom the attempt counts against.
func (m *Manager) Subscribe(ctx context.Context, client, page, typed string) error {
	address, err := readAddress(typed)
	if err != nil {
		return err
	}
	if err := m.paces.subscribing.Take(client); err != nil {
		return err
	}
	if err := m.paces.allSubscribing.Take(""); err != nil {
		return err
	}
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return err
	}
	if found := catalog.StatusPages[page]; found == nil || found.Subscribe.Mail == "" {
		return refuse(ErrNotFound, "this page sends no mail")
	}
	err = m.store.Subscribe(ctx, page, address, catalog.LinkKey.Sign("mailbox/"+mailboxOf(address)))
	if errors.Is(err, store.ErrFull) {
		return &limit.Error{RetryAfter: time.Hour, Cause: "too many have asked to subscribe"}
	}
	return err
}

// FollowLink checks the token of a link in a subscriber's mail, and with act does what the link is for.
// Leaving twice is no fault.
func (m *Manager) FollowLink(ctx context.Context, link monitor.SubscriberLink, page, token string, act bool) error {
	id, ok := m.store.LastCatalog().LinkKey.ReadSubscriberToken(link, page, token)
	if !ok {
		return errBadLink
	}
	subscriber, err := m.store.Subscriber(ctx, page, id)
	switch gone := errors.Is(err, store.ErrNotFound); {
	case gone && link == monitor.ConfirmLink:
		return errSpentLink
	case gone:
		return nil
	case err != nil || !act:
		return err
	case link == monitor.UnsubscribeLink:
		return m.store.Unsubscribe(ctx, page, id)
	case !subscriber.ConfirmedAt.IsZero():
		return nil
	}
	err = m.store.Confirm(ctx, page, id)
	if errors.Is(err, store.ErrFull) {
		return refuse(ErrConflict, "this page has as many subscribers as it can: use its feed instead")
	}
	return err
}

// Subscribers lists those of a page for an admin, newest first: all, or the one with an address.
func (m *Manager) Subscribers(ctx context.Context, p auth.Principal, page, address string, paging Paging) (Page[monitor.Subscriber], error) {
	_, err := m.StatusPages().Get(ctx, p, page)
	if err := cmp.Or(err, checkText("address", address, maxAddress)); err != nil {
		return Page[monitor.Subscriber]{}, err
	}
	return pageByID(paging, func(s monitor.Subscriber) int64 { return s.ID }, func(before int64, limit int) ([]monitor.Subscriber, error) {
		return m.store.Subscribers(ctx, page, strings.ToLower(strings.TrimSpace(address)), before, limit)
	})
}

// SubscriberCount is the size of a page's list, and how many mails it is owed.
type SubscriberCount = store.SubscriberCount

// CountSubscribers is for admins.
func (m *Manager) CountSubscribers(ctx context.Context, p auth.Principal, page string) (SubscriberCount, error) {
	if err := needAdmin(p); err != nil {
		return SubscriberCount{}, err
	}
	return m.store.CountSubscribers(ctx, page)
}

// RemoveSubscriber lets an admin end a subscription.
func (m *Manager) RemoveSubscriber(ctx context.Context, p auth.Principal, page string, id int64) error {
	if _, err := m.StatusPages().Get(ctx, p, page); err != nil {
		return err
	}
	return m.done(ctx, p, "removed", "subscriber", fmt.Sprint(page, "/", id), m.store.RemoveSubscriber(ctx, page, id))
}
