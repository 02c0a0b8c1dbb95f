// Package backoff spaces out the attempts at something that keeps failing.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Delay is the wait after so many failures in a row: up to a second after the
// first, doubling to ceiling. Its second half is random, so that things which
// failed together do not come back together.
func Delay(failures int, ceiling time.Duration) time.Duration {
	half := min(time.Second<<min(max(failures-1, 0), 20), ceiling) / 2
	return half + rand.N(half) //nolint:gosec // jitter needs no secrecy
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// WithGrace returns a context that ends grace after ctx does, for work that should
// get a moment to finish at shutdown.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		Sleep(extended, grace)
		cancel()
	})
	return extended, func() {
		stop()
		cancel()
	}
}
