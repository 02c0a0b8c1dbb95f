// Package limit bounds how often each caller may do something, and how much at a time.
package limit

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxCallers bounds the memory that callers with ever new names can take.
const maxCallers = 50_000

// Error says that a limit is used up, and for how long.
type Error struct {
	RetryAfter time.Duration
	// Cause is empty for too many attempts.
	Cause string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: try again in %s", cmp.Or(e.Cause, "too many attempts"), e.RetryAfter)
}

// Limiter gives each caller a burst of attempts, which come back one at a time.
type Limiter struct {
	burst int
	every time.Duration

	mu      sync.Mutex
	callers map[string]*rate.Limiter
	swept   time.Time
}

// New returns a Limiter that allows burst attempts at once, and then one every so often.
func New(burst int, every time.Duration) *Limiter {
	return &Limiter{burst: burst, every: every, callers: map[string]*rate.Limiter{}}
}

// Take uses one of the caller's attempts, or returns an *Error.
func (l *Limiter) Take(caller string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.sweep(now)
	bucket, ok := l.callers[caller]
	if !ok {
		// Making room instead would let a flood of names wipe out a caller's record.
		if len(l.callers) >= maxCallers {
			return &Error{RetryAfter: l.every}
		}
		bucket = rate.NewLimiter(rate.Every(l.every), l.burst)
		l.callers[caller] = bucket
	}
	if bucket.AllowN(now, 1) {
		return nil
	}
	wait := time.Duration((1 - bucket.TokensAt(now)) * float64(l.every))
	return &Error{RetryAfter: (wait + time.Second - 1).Truncate(time.Second)}
}

// Forget gives the caller all their attempts back.
func (l *Limiter) Forget(caller string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.callers, caller)
}

func (l *Limiter) sweep(now time.Time) {
	if now.Sub(l.swept) < l.every {
		return
	}
	l.swept = now
	for caller, bucket := range l.callers {
		if bucket.TokensAt(now) >= float64(l.burst) {
			delete(l.callers, caller)
		}
	}
}
