package server

import (
	"context"

	"github.com/tocsin/tocsin/internal/check/connectivity"
	"github.com/tocsin/tocsin/internal/check/heartbeat"
)

// setUpHeartbeats also sets up the connectivity guard, which holds back both a
// failed check and a missed ping.
func (s *Server) setUpHeartbeats(context.Context) error {
	guard := connectivity.New(func() []string { return s.config.Load().Connectivity }, s.log)
	s.review = guard.Review
	s.run(guard.Run)

	watcher := heartbeat.New(s.store, guard.LastOffline, s.recorded, s.log)
	watcher.Mount(s.mux)
	s.run(watcher.Run)
	return nil
}
