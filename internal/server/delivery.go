package server

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/deliver/relay"
	"github.com/tocsin/tocsin/internal/deliver/watchdog"
	"github.com/tocsin/tocsin/internal/store"
)

// delivery is everything that leaves the instance, and what agents send to it.
type delivery struct {
	*Server
	relay *relay.Relay
	inbox *broker.Inbox
	// publisher is nil while the config has no broker.
	publisher atomic.Pointer[broker.Publisher]
}

func (s *Server) setUpDelivery(context.Context) error {
	d := &delivery{Server: s, inbox: broker.NewInbox(s.store, s.log)}
	d.relay = relay.New(relay.Config{
		Store: s.store, Publisher: d.publisher.Load, Log: s.log,
		Sender: func() *notify.Sender { return notify.NewSender(s.externalURL(), s.policy()) },
	})
	s.metrics.MustRegister(d.relay, d.inbox)
	d.inbox.OnStored = s.recorded
	s.onRecorded = append(s.onRecorded, func(outcome store.Recorded) {
		if outcome.Events > 0 {
			d.relay.Wake()
		}
	})
	s.run(d.relay.Run)
	s.run(d.followBroker)
	s.run(watchdog.Watchdog{URL: func() string { return s.config.Load().Watchdog }, Healthy: d.healthy, Log: s.log}.Run)
	return nil
}

// followBroker runs what needs the broker, afresh each time the config names another.
func (d *delivery) followBroker(ctx context.Context) {
	for ctx.Err() == nil {
		url := d.config.Load().Broker.URL
		current, cancel := context.WithCancel(ctx)
		var parts sync.WaitGroup
		if url != "" {
			d.publisher.Store(broker.NewPublisher(url))
			assigner := broker.Assigner{Store: d.store, Allow: func() []netip.Prefix { return d.policy().Allow }, Log: d.log}
			parts.Go(func() { assigner.Run(current, url) })
			parts.Go(func() { d.inbox.Run(current, url) })
		}
		for backoff.Sleep(ctx, time.Second) {
			if d.config.Load().Broker.URL != url {
				break
			}
		}
		cancel()
		parts.Wait()
		if publisher := d.publisher.Swap(nil); publisher != nil {
			publisher.Close()
		}
	}
}

// healthy says why an outage would now go unnoticed or unreported.
func (d *delivery) healthy(ctx context.Context) error {
	for _, ready := range d.readiness {
		if err := ready(); err != nil {
			return err
		}
	}
	if err := d.relay.Healthy(ctx); err != nil {
		return err
	}
	catalog, err := d.store.Catalog(ctx)
	if err != nil {
		return err
	}
	states, err := d.store.States(ctx)
	if err != nil {
		return err
	}
	for name, svc := range catalog.Services {
		if !svc.IsProbedFrom(svc.CheckedFrom()[0]) {
			continue
		}
		if state := states[name]; state != nil && time.Since(state.CheckedAt) < svc.Validity() {
			return nil
		}
		err = errors.New("no service has a recent check")
	}
	return err
}
