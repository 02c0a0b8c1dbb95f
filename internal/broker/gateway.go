package broker

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/backoff"
)

// Gateway is a server's end of the broker: it publishes events, answers agents
// and takes their results. It starts afresh each time that URL names another broker.
type Gateway struct {
	// URL is empty while there is no broker.
	URL      func() string
	Assigner hub.Assigner
	Inbox    *hub.Inbox
	Log      *slog.Logger

	publisher atomic.Pointer[Publisher]
}

// Publisher returns nil while there is no broker.
func (g *Gateway) Publisher() *Publisher { return g.publisher.Load() }

// Run follows URL until ctx ends.
func (g *Gateway) Run(ctx context.Context) {
	for ctx.Err() == nil {
		g.serve(ctx, g.URL())
	}
}

// serve returns once url is no longer the current one.
func (g *Gateway) serve(ctx context.Context, url string) {
	ctx, cancel := context.WithCancel(ctx)
	var parts sync.WaitGroup
	if url != "" {
		g.publisher.Store(NewPublisher(url))
		defer func() { g.publisher.Swap(nil).Close() }()
		parts.Go(func() { serveAssignments(ctx, url, g.Assigner, g.Log) })
		parts.Go(func() { takeResults(ctx, url, g.Inbox, g.Log) })
	}
	for backoff.Sleep(ctx, time.Second) {
		if g.URL() != url {
			break
		}
	}
	cancel()
	parts.Wait()
}
