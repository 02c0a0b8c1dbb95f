package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	// requestTimeout bounds reading a request, and writing its reply. A handler
	// that streams moves its own deadline with http.ResponseController.
	requestTimeout = time.Minute
	idleTimeout    = 2 * time.Minute
	// shutdownGrace is how long requests in flight may take to finish.
	shutdownGrace = 3 * time.Second
)

func (s *Server) setUpHTTP(context.Context) error {
	var handler http.Handler = s.mux
	for _, wrap := range s.wrappers {
		handler = wrap(handler)
	}
	server := &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.loops = append(s.loops, func(ctx context.Context) error {
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(s.listener) }()
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
		}
		closing, cancel := backoff.WithGrace(ctx, shutdownGrace)
		defer cancel()
		if server.Shutdown(closing) != nil {
			return server.Close()
		}
		return nil
	})
	return nil
}
