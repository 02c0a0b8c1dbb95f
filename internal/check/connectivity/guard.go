// Package connectivity tells a target's failure from our own loss of the network.
// It asks reference targets that are taken to be always up: while all of them
// fail, a failed check says nothing about its service.
package connectivity

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	// timeout is how long a reference target gets to answer.
	timeout = monitor.Duration(5 * time.Second)
	// pause separates two rounds, however many checks fail.
	pause = 500 * time.Millisecond
)

// Guard reviews failed checks. The references are asked in rounds, and only when
// a check has failed or they are failing.
type Guard struct {
	references    func() []string
	check         func(ctx context.Context, url string) monitor.Result
	log           *slog.Logger
	wake, stopped chan struct{}

	mu sync.Mutex
	// next is closed at the end of a round that has not begun yet.
	next    chan struct{}
	offline bool
	// restored is when the last time offline ended.
	restored time.Time
}

// New returns a Guard. references gives the URLs to ask, each time; while there
// are none, the Guard changes no result.
func New(references func() []string, log *slog.Logger) *Guard {
	return &Guard{
		references: references, check: check, log: log,
		wake: make(chan struct{}, 1), stopped: make(chan struct{}), next: make(chan struct{}),
	}
}

func check(ctx context.Context, url string) monitor.Result {
	p, err := probe.New(&monitor.Service{URL: secret.URL(url), Timeout: timeout}, probe.Policy{})
	if err != nil {
		return monitor.Result{Status: monitor.Unknown, Reason: err.Error()}
	}
	result, _ := p.Check(ctx)
	return result
}

// Review turns a Down result into Unknown if we were offline during its check.
func (g *Guard) Review(ctx context.Context, result monitor.Result) monitor.Result {
	if result.Status == monitor.Down && !result.CheckedAt.After(g.LastOffline(ctx)) {
		result.Status, result.Detail, result.Response = monitor.Unknown, monitor.Detail{}, nil
		result.Reason = "tocsin was offline: no connectivity target answered"
	}
	return result
}

// LastOffline returns the last moment at which we were offline, which may be now,
// or the zero time. It vouches for now only after a round that began after the
// call, since an earlier one may have passed a moment before the network went.
// If ctx or Run ends first, it does not.
func (g *Guard) LastOffline(ctx context.Context) time.Time {
	g.mu.Lock()
	unguarded, offline, round := len(g.references()) == 0, g.offline, g.next
	g.mu.Unlock()
	switch {
	case unguarded:
		return time.Time{}
	case offline:
		return time.Now()
	}
	select {
	case g.wake <- struct{}{}:
	default:
	}
	select {
	case <-ctx.Done():
		return time.Now()
	case <-g.stopped:
		return time.Now()
	case <-round:
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.offline {
		return time.Now()
	}
	return g.restored
}

// Run serves the rounds until ctx ends.
func (g *Guard) Run(ctx context.Context) {
	defer close(g.stopped)
	for offline := false; ; {
		if !offline {
			select {
			case <-ctx.Done():
				return
			case <-g.wake:
			}
		}
		offline = g.round(ctx)
		if !backoff.Sleep(ctx, pause) {
			return
		}
	}
}

func (g *Guard) round(ctx context.Context) (offline bool) {
	g.mu.Lock()
	done := g.next
	g.next = make(chan struct{})
	g.mu.Unlock()
	defer close(done)

	failure := g.ask(ctx)
	offline = failure != ""
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case offline && !g.offline:
		g.log.Warn("every connectivity target fails: failed checks count as unknown", "reason", failure)
	case !offline && g.offline:
		g.log.Info("connectivity is back")
		g.restored = time.Now()
	}
	g.offline = offline
	return offline
}

// ask returns why a reference failed, if none is up. One that could not be tried,
// such as a ping without permission, is no evidence, and so holds back no alert.
func (g *Guard) ask(ctx context.Context) (failure string) {
	references := g.references()
	ctx, cancel := context.WithCancel(ctx)
	var checks sync.WaitGroup
	defer checks.Wait()
	defer cancel()
	results := make(chan monitor.Result, len(references))
	for _, url := range references {
		checks.Go(func() { results <- g.check(ctx, url) })
	}
	for range references {
		switch result := <-results; {
		case result.Status.IsUp():
			return ""
		case result.Status == monitor.Down:
			failure = result.Reason
		}
	}
	return failure
}
