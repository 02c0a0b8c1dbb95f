package probe

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// All checks of the process share one budget for the bodies that they hold. A check
// waits for its part before it begins, so that the wait is never the target's: it asks
// for what it needed last time. One that needs more while none is free starts again.
const (
	bodyBudget = 96 << 20
	// freeBody is what a check may read without asking.
	freeBody = 32 << 10
	// copiesOfBody is how often a body is in memory while it is read.
	copiesOfBody = 3
)

var (
	bodies = semaphore.NewWeighted(bodyBudget)
	// cores bounds the work on bodies that takes only CPU, and more memory than they do.
	cores = make(chan struct{}, runtime.GOMAXPROCS(0))

	errNoRoom = errors.New("no memory is free for the body")
)

// allowance is one check's part of the budget, in bytes of body.
type allowance struct{ held, used int64 }

func (a *allowance) reserve(ctx context.Context, bytes int64) error {
	if bytes <= freeBody {
		return nil
	}
	if err := bodies.Acquire(ctx, copiesOfBody*bytes); err != nil {
		return err
	}
	a.held = bytes
	return nil
}

func (a *allowance) use(bytes int) error {
	a.used += int64(bytes)
	if a.used <= max(a.held, freeBody) {
		return nil
	}
	if !bodies.TryAcquire(copiesOfBody * (a.used - a.held)) {
		return errNoRoom
	}
	a.held = a.used
	return nil
}

func (a *allowance) release() {
	if a.held > 0 {
		bodies.Release(copiesOfBody * a.held)
	}
}

// charged is a reader whose bytes count against an allowance.
type charged struct {
	io.Reader
	*allowance
}

func (c charged) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	return n, cmp.Or(c.use(n), err)
}

// onCore runs work once a core is free for it.
func onCore(work func()) {
	cores <- struct{}{}
	defer func() { <-cores }()
	work()
}
