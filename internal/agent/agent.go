// Package agent checks services from another location. It has no config and no
// database: the broker brings its assignments and takes its results.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/agent/uplink"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/check/connectivity"
	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/check/schedule"
	"github.com/tocsin/tocsin/internal/check/spool"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// Options are what an agent starts with.
type Options struct {
	Broker, Location string
	// Connectivity has targets that tell the agent's own outage from a service's.
	Connectivity []string
	// Spool is the folder for results that the broker has not taken before a stop.
	Spool string
	Log   *slog.Logger
}

// Run checks until ctx ends, and then sends the results that it still has.
func Run(ctx context.Context, o Options) error {
	if err := errors.Join(broker.CheckURL(o.Broker), protocol.CheckLocation(o.Location)); err != nil {
		return err
	}
	for _, target := range o.Connectivity {
		if _, err := probe.New(&monitor.Service{URL: secret.URL(target)}, probe.Policy{}); err != nil {
			return fmt.Errorf("--connectivity: %w", err)
		}
	}
	guard := connectivity.New(func() []string { return o.Connectivity }, o.Log)
	servers := uplink.New(broker.NewTransport(o.Broker), o.Location, spool.In(o.Spool, o.Broker, o.Location), o.Log)
	scheduler := schedule.New(func(ctx context.Context, r monitor.Result) {
		r = guard.Review(ctx, r)
		r.Location = o.Location
		servers.Add(r)
	}, nil)

	// The checks in flight at shutdown still need the guard and the uplink.
	checking, checked := context.WithCancel(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	defer parts.Wait()
	parts.Go(func() { guard.Run(checking) })
	parts.Go(func() {
		defer checked()
		scheduler.Run(ctx)
	})

	var epoch int64
	return servers.Run(checking, func(a uplink.Assignment) {
		if a.Epoch == 0 {
			o.Log.Info("standing by, since another agent checks from this location", "location", o.Location)
		} else {
			o.Log.Info("checking", "location", o.Location, "services", len(a.Services), "epoch", a.Epoch)
		}
		jobs := make([]schedule.Job, len(a.Services))
		for i, svc := range a.Services {
			jobs[i] = schedule.Job{Service: svc, Epoch: a.Epoch}
		}
		// Services that come with a new epoch were another agent's a moment ago.
		scheduler.Assign(schedule.Assignment{Jobs: jobs, Policy: probe.Policy{Allow: a.Allow}, Opening: a.Epoch == epoch})
		epoch = a.Epoch
	})
}
