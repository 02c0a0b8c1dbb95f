// Package server wires the parts into one running instance. Each part has a file
// with one function that sets it up. It keeps no global state, so several
// instances can run in one process.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Options are what an instance starts with.
type Options struct {
	Config   *config.Config
	Listen   string
	Database string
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
	options  Options
	log      *slog.Logger
	store    *store.Store
	listener net.Listener
	// config is the latest that loaded. A part reads it when it needs a value, and
	// so follows reloads.
	config  atomic.Pointer[config.Config]
	metrics *prometheus.Registry
	mux     *http.ServeMux

	// The parts fill these in while they are set up.

	authority *auth.Authority
	manager   *manage.Manager

	// loops run until their context ends. An error from one stops the instance.
	loops []func(context.Context) error
	// wrappers go around the whole mux, the last outermost.
	wrappers []func(http.Handler) http.Handler
	// review sees each local check's result before it is queued.
	review func(context.Context, monitor.Result) monitor.Result
	// onRecorded hears of each commit of local results or released alerts.
	onRecorded []func(store.Recorded)
	// readiness has what /readyz asks, beside the database.
	readiness []func() error
	// greetings print to Stdout once the instance is up.
	greetings []func(context.Context) error

	running *errgroup.Group
}

// Start sets up an instance, which runs until ctx ends.
func Start(ctx context.Context, options Options) (*Server, error) {
	s := &Server{options: options, log: options.Log, metrics: prometheus.NewRegistry(), mux: http.NewServeMux()}
	s.config.Store(options.Config)
	var err error
	// The port comes first: a second copy must fail before it touches the leases.
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", options.Listen); err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if s.store, err = store.Open(ctx, options.Database); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	for _, setUp := range s.parts() {
		if err := setUp(ctx); err != nil {
			return nil, errors.Join(err, s.listener.Close(), s.store.Close())
		}
	}

	s.running, ctx = errgroup.WithContext(ctx)
	for _, loop := range s.loops {
		s.running.Go(func() error { return loop(ctx) })
	}
	s.log.Info("tocsin is running", "url", s.URL(), "database", store.Describe(options.Database), "version", options.Version)
	for _, greet := range s.greetings {
		if err := greet(ctx); err != nil {
			s.log.Error("cannot print how to get in", "error", err)
		}
	}
	return s, nil
}

// parts are set up in this order.
func (s *Server) parts() []func(context.Context) error {
	return []func(context.Context) error{
		s.setUpChecks,
		s.setUpRollups,
		s.setUpHeartbeats,

		s.setUpAccess,
		s.setUpWeb,

		s.setUpDelivery,

		s.setUpHealth,
		s.setUpRetention,

		s.setUpHTTP,
	}
}

// Wait returns once the instance has stopped and stored what was in flight.
func (s *Server) Wait() error { return errors.Join(s.running.Wait(), s.store.Close()) }

// URL is where this machine reaches the instance.
func (s *Server) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// externalURL is where people reach the instance.
func (s *Server) externalURL() string {
	if url := s.config.Load().ExternalURL; url != "" {
		return url
	}
	return s.URL()
}

func (s *Server) policy() probe.Policy { return probe.Policy{Allow: s.config.Load().Network.Allow} }

// run adds a loop that cannot fail.
func (s *Server) run(loop func(context.Context)) {
	s.loops = append(s.loops, func(ctx context.Context) error {
		loop(ctx)
		return nil
	})
}
