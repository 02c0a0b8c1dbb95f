package chaos

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// balancer passes each request to the next instance in turn, whatever state that is in.
type balancer struct {
	addresses []atomic.Pointer[string]
	requests  atomic.Uint64
}

func (b *balancer) rewrite(r *httputil.ProxyRequest) {
	next := b.requests.Add(1) % uint64(len(b.addresses))
	r.SetURL(&url.URL{Scheme: "http", Host: *b.addresses[next].Load()})
}

// startDirectAgent starts the agent that needs no broker.
func (w *world) startDirectAgent(ctx context.Context) error {
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: w.balancer.rewrite, ErrorLog: log.New(io.Discard, "", 0)})
	w.closers = append(w.closers, func() error {
		front.Close()
		return nil
	})
	token, err := harness.AgentToken(ctx, w.dir, w.database, directLocation)
	if err != nil {
		return err
	}
	w.directAgent, err = harness.Start(harness.Command{Dir: w.dir, Args: []string{"agent", "--server", front.URL}, Env: []string{token}})
	if err == nil {
		w.adopt(w.directAgent)
	}
	return err
}

func (w *world) directAgentRuns() error {
	if w.directAgent.Ended() {
		return errors.New("an agent ended by itself:\n" + w.directAgent.Log())
	}
	return nil
}
