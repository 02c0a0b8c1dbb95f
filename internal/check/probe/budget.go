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
	// mostBody is what a check can need, before and after decompression.
	mostBody = 2 * (maxBody + 1)
)

var (
	bodies = semaphore.NewWeighted(bodyBudget)
	// cores bounds the work on bodies that takes only CPU, and more memory than they do.
	cores = make(chan struct{}, runtime.GOMAXPROCS(0))

	errNoRoom = errors.New("no memory is free for the body")
)

// allowance is one check's part of the budget, in bytes of body.
type allowance struct {
	held, used int64
	// share is nil unless a member made the service. entered is set while the check counts in it.
	share   *share
	entered bool
}

func (a *allowance) reserve(ctx context.Context, bytes int64) error {
	if a.share != nil {
		if err := a.share.checks.Acquire(ctx, 1); err != nil {
			return err
		}
		a.entered = true
	}
	if bytes <= freeBody {
		return nil
	}
	return a.grow(min(bytes, mostBody), func(budget *semaphore.Weighted, n int64) error { return budget.Acquire(ctx, n) })
}

func (a *allowance) use(bytes int) error {
	a.used += int64(bytes)
	if a.used <= max(a.held, freeBody) {
		return nil
	}
	return a.grow(a.used, func(budget *semaphore.Weighted, n int64) error {
		if !budget.TryAcquire(n) {
			return errNoRoom
		}
		return nil
	})
}

// grow takes what is missing from the member's share, and then from the common budget.
func (a *allowance) grow(bytes int64, take func(*semaphore.Weighted, int64) error) error {
	missing := copiesOfBody * (bytes - a.held)
	if a.share != nil {
		if err := take(a.share.bodies, missing); err != nil {
			return err
		}
	}
	err := take(bodies, missing)
	if err == nil {
		a.held = bytes
	} else if a.share != nil {
		a.share.bodies.Release(missing)
	}
	return err
}

func (a *allowance) release() {
	if a.held > 0 {
		bodies.Release(copiesOfBody * a.held)
	}
	if a.entered {
		a.share.bodies.Release(copiesOfBody * a.held)
		a.share.checks.Release(1)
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

// onCore runs work that may take long. A member's waits for that member's other work,
// and then until a core is free for it.
func (a *allowance) onCore(work func()) {
	if a.share != nil {
		a.share.core.Lock()
		defer a.share.core.Unlock()
	}
	cores <- struct{}{}
	defer func() { <-cores }()
	work()
}
