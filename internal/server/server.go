// Package server wires the parts into one running instance; wire.go shows how
// they connect. It keeps no global state, so several instances can run in one
// process.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/config/live"
	"github.com/tocsin/tocsin/internal/store"
)

// Options are what an instance starts with.
type Options struct {
	Config   *config.Config
	Listen   string
	Database string
	// Spool is the folder for results that could not be stored before a stop.
	Spool string
	// Drill only shows what the database holds. Restore has a backup take its original's place.
	Drill, Restore bool
	// URLs are watched beside the config's services.
	URLs []string
	// Reload asks for the config to be read again. It may be nil.
	Reload  <-chan os.Signal
	Version string
	Log     *slog.Logger
	// Stdout gets the lines that tell a person how to get in.
	Stdout io.Writer
}

// Server is a running instance.
type Server struct {
	options Options
	log     *slog.Logger
	address net.TCPAddr
	config  *live.Source
	metrics *prometheus.Registry
	store   *store.Store
	// scratch holds the copy that a drill runs on, if it has one.
	scratch *store.Scratch
	running *errgroup.Group
}

// Start sets up an instance, which runs until ctx ends.
func Start(ctx context.Context, options Options) (*Server, error) {
	if options.Drill {
		options.Config = forDrill(options.Config)
	}
	// The port comes first: a second copy must fail before it touches the leases.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s := &Server{options: options, log: options.Log, address: *listener.Addr().(*net.TCPAddr), metrics: newRegistry(options.Version)}
	s.config = live.NewSource(options.Config, s.log, s.metrics)

	// HTTP is served while the rest starts, which can take long: a migration of
	// a large database, or the first sync of many services.
	s.running, ctx = errgroup.WithContext(ctx)
	front := newFront(s.config)
	s.running.Go(func() error { return serve(ctx, listener, front, s.log) })
	open, greet := s.open, s.printWaysIn
	if options.Drill {
		open, greet = s.openDrill, s.printDrill
	}
	p, err := open(ctx)
	if err != nil {
		front.open(nil)
		s.running.Go(func() error { return err })
		return nil, s.running.Wait()
	}
	front.open(p.site)
	s.running.Go(func() error { return p.run(ctx) })
	for _, loop := range p.loops {
		s.running.Go(func() error {
			loop(ctx)
			return nil
		})
	}

	s.log.Info("tocsin is running", "url", s.URL(), "database", store.Describe(options.Database), "version", options.Version)
	if err := errors.Join(greet(ctx, p.authority), s.warnOfTwins(ctx)); err != nil {
		s.log.Error("cannot print how to get in", "error", err)
	}
	return s, nil
}

// Wait returns once the instance has stopped and stored what was in flight.
func (s *Server) Wait() error {
	return errors.Join(s.running.Wait(), s.store.Close(), s.removeScratch())
}

// URL is where this machine reaches the instance.
func (s *Server) URL() string {
	address := s.address
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// externalURL is where people reach the instance.
func (s *Server) externalURL() string {
	if url := s.config.Current().ExternalURL; url != "" {
		return url
	}
	return s.URL()
}
