// Package agent checks services from another location. It has no config and no
// database: the servers give it assignments and take its results.
package agent

import (
	"context"
	"fmt"
	"sync"

	"github.com/tocsin/tocsin/internal/agent/uplink"
	"github.com/tocsin/tocsin/internal/check/connectivity"
	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/check/schedule"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// Run checks until ctx ends, and then sends the results that it still has.
func Run(ctx context.Context, o Options) error {
	route, err := o.route()
	if err != nil {
		return err
	}
	for _, target := range o.Connectivity {
		if _, err := probe.New(&monitor.Service{URL: secret.URL(target)}, probe.Policy{}); err != nil {
			return fmt.Errorf("--connectivity: %w", err)
		}
	}
	guard := connectivity.New(func() []string { return o.Connectivity }, o.Log)
	servers := uplink.New(route.transport, route.location, route.spool, o.Log)
	scheduler := schedule.New(func(ctx context.Context, r monitor.Result) {
		r = guard.Review(ctx, r)
		r.Location = route.location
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
			o.Log.Info("standing by, since another agent checks from this location", "location", route.location)
		} else {
			o.Log.Info("checking", "location", route.location, "services", len(a.Services), "epoch", a.Epoch)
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
