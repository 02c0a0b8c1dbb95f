// Package heartbeat watches the jobs that report in by themselves. It takes their
// pings, and declares a job down when its ping is late.
//
// Any instance does both, with no lease. A service's timer and its result change
// in one transaction, and a verdict counts only if the timer is as it was read.
package heartbeat

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/limit"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// A service may send this many pings at once, and then one every so often.
const (
	pingBurst = 1000
	pingEvery = 100 * time.Millisecond
)

// Watcher watches the heartbeat services of one store.
type Watcher struct {
	store *store.Store
	log   *slog.Logger
	// lastOffline is when this instance last had no network.
	lastOffline func(context.Context) time.Time
	pings       *limit.Limiter
	known       atomic.Pointer[directory]
	queue       pingQueue
	listening   atomic.Pointer[listening]
}

// New returns a Watcher. Mount gives it pings, and Run finds the late ones.
func New(st *store.Store, lastOffline func(context.Context) time.Time, log *slog.Logger) *Watcher {
	w := &Watcher{store: st, log: log, lastOffline: lastOffline, pings: limit.New(pingBurst, pingEvery), queue: pingQueue{turn: make(chan struct{}, 1)}}
	w.known.Store(&directory{jobs: &jobs{}})
	return w
}

// directory finds the heartbeat services of a catalog.
type directory struct {
	*monitor.Catalog
	*jobs
}

// byDigest is keyed by a secret's hash, so that the time of a look-up tells nothing of the secret.
type byDigest map[[sha256.Size]byte][]*monitor.Service

// jobs is kept for as long as no heartbeat is edited.
type jobs struct {
	byToken, byPingKey byDigest
	// byKey has names and aliases, in lower case.
	byKey map[string][]*monitor.Service
	// timed is set if any of the services can be late.
	timed bool
}

// directory is current, so a service made on another instance is known at once.
func (w *Watcher) directory(ctx context.Context) (*directory, error) {
	catalog, err := w.store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	known := w.known.Load()
	if known.Catalog == catalog {
		return known, nil
	}
	isJob := func(name string) bool {
		old := known.Services[name]
		return catalog.Services[name].Heartbeat != nil || old != nil && old.Heartbeat != nil
	}
	d := &directory{catalog, known.jobs}
	if edited, ok := catalog.EditedSince(known.Catalog); ok && !slices.ContainsFunc(edited, isJob) {
		w.known.Store(d)
		return d, nil
	}
	d.jobs = &jobs{byToken: byDigest{}, byPingKey: byDigest{}, byKey: map[string][]*monitor.Service{}}
	for _, svc := range catalog.Services {
		if svc.Heartbeat == nil || svc.Meta.Archived {
			continue
		}
		d.timed = d.timed || scheduleOf(svc) != ""
		for _, token := range svc.Heartbeat.Tokens() {
			digest := sha256.Sum256([]byte(token))
			d.byToken[digest] = append(d.byToken[digest], svc)
		}
		if svc.Heartbeat.PingKey != "" {
			digest := sha256.Sum256([]byte(svc.Heartbeat.PingKey))
			d.byPingKey[digest] = append(d.byPingKey[digest], svc)
		}
		for _, key := range append([]string{svc.Name}, svc.Aliases...) {
			key = strings.ToLower(key)
			d.byKey[key] = append(d.byKey[key], svc)
		}
	}
	w.known.Store(d)
	return d, nil
}

func (d *directory) withToken(token string) []*monitor.Service {
	return d.byToken[sha256.Sum256([]byte(token))]
}
