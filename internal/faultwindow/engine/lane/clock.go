package lane

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

// SkipTime makes every backend look as if so much time had passed.
func (l *Lane) SkipTime(ctx context.Context, d time.Duration) error {
	l.note("skipping %s moves timestamp columns and the TTLs of queues; it is not tried while a transaction is open, and it cannot move an actor's own timers, or a time that is kept as a number, in an array or inside JSON", d)
	return l.each(func(b backend.Backend) error {
		if keeper, ok := b.(backend.Timekeeper); ok {
			return keeper.SkipTime(ctx, d)
		}
		return nil
	})
}

// Expiring returns the TTL of each queue whose messages will move on soon enough to wait or skip to it.
func (l *Lane) Expiring(ctx context.Context) (map[string]time.Duration, error) {
	if l.Broker == nil {
		return nil, nil
	}
	ttls, err := l.Broker.Expiring(ctx)
	for name, ttl := range ttls {
		if ttl > max(l.exp.Passes, l.exp.Timeouts.Actor) {
			l.note("a schedule ended while a message waited in %s under a TTL of %s; to see what follows, let that much time pass", name, ttl)
			delete(ttls, name)
		}
	}
	return ttls, err
}
