package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/limit"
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

// serve answers requests until ctx ends.
func serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	bounded := limit.NewListener(listener, limit.DescriptorShare())
	server := &http.Server{
		ConnState:         bounded.Track,
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(bounded) }()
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
}
