package server

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/check/schedule"
	"github.com/tocsin/tocsin/internal/check/writer"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	releaseEvery = time.Second
	// stepTimeout bounds one look at the database by a loop.
	stepTimeout  = 30 * time.Second
	leaveTimeout = 3 * time.Second
)

// checks is the path from definitions to stored results.
type checks struct {
	*Server
	member    *cluster.Member
	scheduler *schedule.Scheduler
	writer    *writer.Writer

	// The scheduler's assignment was made from these.
	catalog  *monitor.Catalog
	settings *config.Config
}

func (s *Server) setUpChecks(ctx context.Context) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	c := &checks{Server: s}
	if c.member, err = cluster.Join(ctx, s.store, host+" "+s.listener.Addr().String(), s.log); err != nil {
		return err
	}
	c.writer = writer.New(c.record, s.log, s.metrics)
	c.scheduler = schedule.New(c.emit, s.metrics)
	s.readiness = append(s.readiness, c.writer.Err)
	s.loops = append(s.loops, c.runAll)
	if err := s.setUpConfig(ctx, c.member.ID()); err != nil {
		return errors.Join(err, c.member.Leave(ctx))
	}
	return c.follow(ctx)
}

func (c *checks) emit(ctx context.Context, r monitor.Result) {
	if c.review != nil {
		r = c.review(ctx, r)
	}
	c.writer.Add(r)
}

func (c *checks) record(ctx context.Context, batch store.Batch) (store.Recorded, error) {
	outcome, err := c.store.Record(ctx, batch)
	if err == nil {
		c.recorded(outcome)
	}
	return outcome, err
}

func (s *Server) recorded(outcome store.Recorded) {
	for _, hear := range s.onRecorded {
		hear(outcome)
	}
}

// runAll stops in the order that loses nothing: the checks in flight finish, the
// writer stores them under leases that are still renewed, and then those go back.
func (c *checks) runAll(ctx context.Context) error {
	steady := context.WithoutCancel(ctx)
	writing, stopWriting := context.WithCancel(steady)
	leasing, stopLeasing := context.WithCancel(steady)
	var others sync.WaitGroup
	others.Go(func() { c.repeat(leasing, cluster.RenewEvery, "renew the leases", c.follow) })
	others.Go(func() { c.repeat(ctx, releaseEvery, "look at held alerts", c.releaseAlerts) })
	others.Go(func() {
		c.scheduler.Run(ctx)
		stopWriting()
	})
	err := c.writer.Run(writing)
	stopLeasing()
	others.Wait()

	leaving, cancel := context.WithTimeout(steady, leaveTimeout)
	defer cancel()
	if err := c.member.Leave(leaving); err != nil {
		c.log.Warn("cannot hand the leases back, so they will expire", "error", err)
	}
	return err
}

// follow renews the leases, and keeps the scheduler in step with them, with the
// definitions and with the config.
func (c *checks) follow(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	catalog, err := c.store.Catalog(ctx)
	if err != nil {
		return err
	}
	moved, err := c.member.Renew(ctx)
	if err != nil {
		return err
	}
	settings := c.config.Load()
	if !moved && catalog == c.catalog && settings == c.settings {
		return nil
	}
	// Services that come with a lease were being checked a moment ago, unless
	// there was nobody to do it.
	opening := !moved || c.catalog == nil && c.member.Alone()
	c.catalog, c.settings = catalog, settings
	c.scheduler.Assign(schedule.Assignment{Jobs: c.member.Jobs(catalog), Policy: c.policy(), Opening: opening})
	return nil
}

func (c *checks) releaseAlerts(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	released, err := c.store.ReleaseAlerts(ctx)
	if err != nil {
		return err
	}
	for _, name := range released.Awaited {
		c.scheduler.CheckNow(name)
	}
	if released.Events > 0 {
		c.recorded(store.Recorded{Events: released.Events})
	}
	return nil
}
