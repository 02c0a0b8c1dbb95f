package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// repeatedAtOnce is how many alerts go in one request.
const repeatedAtOnce = 500

// Repeater returns what posts each standing alert to its Alertmanager again. That is no
// news, so it stays out of the outbox, and any number of instances may do it.
func (r *Relay) Repeater() func(context.Context) error {
	// While the database is away, the last alerts that were read must not resolve by themselves.
	known := standingAlerts{catalog: &monitor.Catalog{}}
	return func(ctx context.Context) error {
		failure := known.read(ctx, r.Store)
		posted := known
		if len(posted.events) == 0 {
			return failure
		}
		failure = errors.Join(failure, r.post(ctx, posted))
		// An end that was delivered between the reading and the posting has just been undone.
		if err := known.read(ctx, r.Store); err != nil {
			return errors.Join(failure, err)
		}
		return errors.Join(failure, r.post(ctx, posted.endedBy(known)))
	}
}

// standingAlerts has events for each Alertmanager channel that has any.
type standingAlerts struct {
	catalog *monitor.Catalog
	events  map[string][]monitor.Event
}

// read leaves the alerts as they were if it fails.
func (a *standingAlerts) read(ctx context.Context, s *store.Store) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	catalog, err := s.Catalog(ctx)
	if err != nil {
		return err
	}
	fresh := standingAlerts{catalog, map[string][]monitor.Event{}}
	announced := sync.OnceValues(func() (map[string]*monitor.State, error) { return s.Announced(ctx) })
	for name, channel := range catalog.Channels {
		if channel.Alertmanager == "" {
			continue
		}
		states, unread := announced()
		notices, err := s.Notices(ctx)
		if err := cmp.Or(unread, err); err != nil {
			return err
		}
		if events := alerting.Standing(name, states, notices); len(events) > 0 {
			fresh.events[name] = events
		}
	}
	*a = fresh
	return nil
}

// endedBy has an end for each alert whose subject has none in a later reading.
func (a *standingAlerts) endedBy(later standingAlerts) standingAlerts {
	ends := standingAlerts{a.catalog, map[string][]monitor.Event{}}
	for channel, events := range a.events {
		goesOn := map[string]bool{}
		for _, e := range later.events[channel] {
			goesOn[e.Subject()] = true
		}
		for _, e := range events {
			if !goesOn[e.Subject()] && later.catalog.Channels[channel] != nil {
				e.Type, e.Until = monitor.ServiceUp, time.Now()
				if e.Problem != "" {
					e.Type = monitor.ProblemResolved
				}
				ends.events[channel] = append(ends.events[channel], e)
			}
		}
	}
	return ends
}

func (r *Relay) post(ctx context.Context, alerts standingAlerts) (failures error) {
	sender := r.Sender().WithLinks(alerts.catalog.LinkKey)
	for channel, events := range alerts.events {
		for some := range slices.Chunk(events, repeatedAtOnce) {
			if err := sender.Send(ctx, alerts.catalog.Channels[channel], some...); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", channel, err))
				break
			}
		}
	}
	return failures
}
