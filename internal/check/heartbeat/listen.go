package heartbeat

import (
	"context"
	"time"
)

const (
	listenEvery = time.Second
	// hitch is a pause of one instance after which it is slow to find a job late.
	hitch = 5 * time.Second
)

// listening is what an instance last learned of tocsin's own presence.
type listening struct {
	// since is when some instance began to listen without a break, by the database's clock.
	since time.Time
	// This instance has said so from steadySince to saidAt without a hitch.
	steadySince, saidAt time.Time
}

// listen notes in the database that pings and agents can be heard. It has a goroutine to
// itself, so that a long sweep is not taken for an absence.
func (w *Watcher) listen(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	last := w.listening.Load()
	next := listening{steadySince: time.Now()}
	d, err := w.directory(ctx)
	if err == nil && (d.timed || len(d.RemoteLocations()) > 0) {
		next.since, err = w.store.Listen(ctx)
	}
	if err != nil {
		w.listening.Store(nil) // Pings were failing too.
		return err
	}
	next.saidAt = time.Now()
	if last != nil && next.saidAt.Sub(last.saidAt) <= hitch {
		next.steadySince = last.steadySince
	}
	w.listening.Store(&next)
	return nil
}
