package cluster

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/check/connectivity"
	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/check/schedule"
	"github.com/tocsin/tocsin/internal/check/writer"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	reviewEvery = time.Second
	// stepTimeout bounds one look at the database by a loop.
	stepTimeout  = 30 * time.Second
	leaveTimeout = 3 * time.Second
)

// Config is what a Checker works with.
type Config struct {
	Store  *store.Store
	Member *Member
	Guard  *connectivity.Guard
	Writer *writer.Writer
	// Policy is asked at each renewal, so that it can follow the config.
	Policy func() probe.Policy
	// ConfigFault says why the config on disk is not the one that runs.
	ConfigFault func() error
	Log         *slog.Logger
	Metrics     prometheus.Registerer
}

// Checker checks the services whose leases a Member holds. Each result goes from
// its probe past the guard to the writer.
type Checker struct {
	Config
	scheduler *schedule.Scheduler

	// The scheduler's assignment was made from these.
	catalog *monitor.Catalog
	policy  probe.Policy
}

// NewChecker takes the member's first leases, and returns a Checker that has not started.
func NewChecker(ctx context.Context, config Config) (*Checker, error) {
	c := &Checker{Config: config}
	c.scheduler = schedule.New(func(ctx context.Context, r monitor.Result) { c.Writer.Add(c.Guard.Review(ctx, r)) }, c.Metrics)
	return c, c.follow(ctx)
}

// Run checks until ctx ends, and then stops in the order that loses nothing: the
// checks in flight finish, the writer stores them under leases that are still
// renewed, and then those go back.
func (c *Checker) Run(ctx context.Context) error {
	steady := context.WithoutCancel(ctx)
	writing, stopWriting := context.WithCancel(steady)
	leasing, stopLeasing := context.WithCancel(steady)
	var others sync.WaitGroup
	others.Go(func() { backoff.Repeat(leasing, c.Log, RenewEvery, "renew the leases", c.follow) })
	others.Go(func() { backoff.RepeatGently(ctx, c.Log, reviewEvery, "look at held alerts", c.review) })
	others.Go(func() { c.Guard.Run(writing) })
	others.Go(func() {
		c.scheduler.Run(ctx)
		stopWriting()
	})
	err := c.Writer.Run(writing)
	stopLeasing()
	others.Wait()

	leaving, cancel := context.WithTimeout(steady, leaveTimeout)
	defer cancel()
	if err := c.Member.Leave(leaving); err != nil {
		c.Log.Warn("cannot hand the leases back, so they will expire", "error", err)
	}
	return err
}

// follow renews the leases, and keeps the scheduler in step with them, with the
// definitions and with the policy.
func (c *Checker) follow(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	catalog, err := c.Store.Catalog(ctx)
	if err != nil {
		return err
	}
	moved, err := c.Member.Renew(ctx, c.ConfigFault())
	if err != nil {
		return err
	}
	policy := c.Policy()
	samePolicy := slices.Equal(policy.Allow, c.policy.Allow)
	if !moved && catalog == c.catalog && samePolicy {
		return nil
	}
	// Services that come with a lease were being checked a moment ago, unless
	// there was nobody to do it.
	a := schedule.Assignment{Policy: policy, Opening: !moved || c.catalog == nil && c.Member.Alone()}
	names := maps.Keys(catalog.Services)
	if edited, known := catalog.EditedSince(c.catalog); known && !moved && samePolicy {
		a.Only, names = append([]string{}, edited...), slices.Values(edited)
	}
	a.Jobs = c.Member.Jobs(catalog, names)
	c.catalog, c.policy = catalog, policy
	c.scheduler.Assign(a)
	return nil
}

func (c *Checker) review(ctx context.Context) error {
	awaited, err := c.Store.Review(ctx)
	deployed, unread := c.Store.AwaitedByDeploys(ctx)
	for _, name := range slices.Concat(awaited, deployed) {
		c.scheduler.CheckNow(name)
	}
	return errors.Join(err, unread)
}
