// Package service is the backend for another service that the actors call over HTTP. A stand-in
// answers for it, and each call is a step.
package service

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

const prefix = "service "

// Name is the name of a service's backend.
func Name(service string) string { return prefix + service }

// URLs picks the services out of all backends' URLs, by their own names.
func URLs(all map[string]string) map[string]string {
	urls := map[string]string{}
	for name, url := range all {
		if own, ok := strings.CutPrefix(name, prefix); ok {
			urls[own] = url
		}
	}
	return urls
}

// Config is one service.
type Config struct {
	Name string
	// Start returns a stand-in that has had no call yet. Stop may be nil.
	Start func(ctx context.Context) (standIn http.Handler, stop func(), err error)
}

type service struct {
	Config
	gate  *gate.Gate
	doors *gate.Doors

	mu      sync.Mutex // lets the stand-in have one call at a time
	standIn http.Handler
	stop    func()
	used    bool // the stand-in has had a call since the mark
	marked  bool
	seeds   []history.Call // the calls before the mark, which each new stand-in gets first
	calls   []history.Call // those of the actors
	refusal error
}

// Open starts the stand-in.
func (c Config) Open(ctx context.Context, lane backend.Lane) (backend.Backend, error) {
	s := &service{Config: c, gate: lane.Gate}
	s.doors = gate.NewDoors(s.serve)
	if err := s.restart(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *service) restart(ctx context.Context) (err error) {
	s.stopStandIn()
	if s.standIn, s.stop, err = s.Start(ctx); err != nil {
		return fmt.Errorf("starting the stand-in for %s: %w", s.Config.Name, err)
	}
	for _, seed := range s.seeds {
		s.ask(ctx, seed)
	}
	s.used = false
	return nil
}

func (s *service) stopStandIn() {
	if s.stop != nil {
		s.stop()
	}
	s.stop = nil
}

func (s *service) Name() string { return Name(s.Config.Name) }

func (s *service) Doors() *gate.Doors { return s.doors }

func (s *service) URL(source string) (string, error) {
	address, err := s.doors.Open(source)
	return "http://" + address, err
}

func (s *service) Flush(context.Context, string) error { return nil }

func (s *service) SetUp(context.Context, string) error { return nil }

func (s *service) EndHook(context.Context) error { return nil }

func (s *service) Ping(context.Context, bool) error { return nil }

func (s *service) Refusal(context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err, s.refusal = s.refusal, nil
	return err
}

func (s *service) Mark(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.marked = true
	return nil
}

func (s *service) Restore(ctx context.Context, _ bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls = nil; !s.used {
		return nil
	}
	return s.restart(ctx)
}

func (s *service) Close(context.Context) error {
	defer s.stopStandIn()
	return s.doors.Close()
}
