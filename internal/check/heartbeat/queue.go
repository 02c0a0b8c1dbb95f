package heartbeat

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// pingQueue gathers the pings that come while others are being stored, so that any
// number of them cost one transaction.
type pingQueue struct {
	// turn is held by the request that stores for all.
	turn    chan struct{}
	mu      sync.Mutex
	waiting []*queuedPing
}

type queuedPing struct {
	ping
	// service is as the request found it, which may be a moment out of date.
	service *monitor.Service
	// expires is when the request stops waiting.
	expires time.Time
	done    chan error
}

const pingsAtOnce = 2000

// take stores a ping. One for a paused service changes nothing.
func (w *Watcher) take(ctx context.Context, svc *monitor.Service, p ping) error {
	if err := w.pings.Take(svc.Name); err != nil {
		return err
	}
	q := &queuedPing{ping: p, service: svc, done: make(chan error, 1)}
	q.expires, _ = ctx.Deadline()
	w.queue.add(q)
	for {
		select {
		case err := <-q.done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case w.queue.turn <- struct{}{}:
			if len(q.done) == 0 {
				w.storePings(context.WithoutCancel(ctx), w.queue.next())
			}
			<-w.queue.turn
		}
	}
}

func (q *pingQueue) add(p *queuedPing) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, p)
}

// next removes the oldest pings, and drops those whose jobs were told to try again.
func (q *pingQueue) next() []*queuedPing {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(p *queuedPing) bool { return time.Now().After(p.expires) })
	n := min(len(q.waiting), pingsAtOnce)
	batch := slices.Clone(q.waiting[:n])
	q.waiting = slices.Delete(q.waiting, 0, n)
	return batch
}

// storePings answers each of the pings.
func (w *Watcher) storePings(ctx context.Context, pings []*queuedPing) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for len(pings) > 0 {
		d, err := w.directory(ctx)
		if err == nil {
			pings, err = w.tryPings(ctx, d.Calendar(), slices.DeleteFunc(pings, d.answers))
		}
		if err != nil {
			for _, p := range pings {
				p.done <- err
			}
			return
		}
	}
}

// answers brings a ping's service up to date, and answers one that is not to be stored.
func (d *directory) answers(p *queuedPing) bool {
	svc := d.Services[p.service.Name]
	switch {
	case svc == nil || svc.Meta.Archived || svc.Heartbeat == nil ||
		svc.Heartbeat.Token != p.service.Heartbeat.Token && !svc.Heartbeat.SharesToken(p.service.Heartbeat) ||
		svc.Heartbeat.PingKey != p.service.Heartbeat.PingKey:
		p.done <- errNoSuchToken
	case svc.Paused:
		p.done <- nil
	default:
		p.service = svc
		return false
	}
	return true
}

// tryPings returns those that are left to store, since their timers changed meanwhile.
func (w *Watcher) tryPings(ctx context.Context, calendar *monitor.Calendar, pings []*queuedPing) (left []*queuedPing, _ error) {
	if len(pings) == 0 {
		return nil, nil
	}
	names := make([]string, len(pings))
	for i, p := range pings {
		names[i] = p.service.Name
	}
	found, err := w.store.Timers(ctx, names...)
	if err != nil {
		return pings, err
	}
	now, err := w.store.Now(ctx)
	if err != nil {
		return pings, err
	}
	timers := byService(found)
	var results []monitor.Result
	for _, p := range pings {
		next, made := p.apply(timers[p.service.Name], p.service, calendar, now)
		timers[p.service.Name], results = next, append(results, made...)
	}
	stored, err := w.store.SetTimers(ctx, slices.Collect(maps.Values(timers)), results)
	if err != nil {
		return pings, err
	}
	for _, p := range pings {
		if stored[p.service.Name] {
			p.done <- nil
		} else {
			left = append(left, p)
		}
	}
	return left, nil
}

func byService(timers []store.Timer) map[string]store.Timer {
	index := make(map[string]store.Timer, len(timers))
	for _, t := range timers {
		index[t.Service] = t
	}
	return index
}
