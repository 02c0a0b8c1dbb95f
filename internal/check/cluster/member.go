// Package cluster decides which services an instance checks: those of the shards
// whose leases it holds. An instance that is alone holds them all.
package cluster

import (
	"context"
	"crypto/rand"
	"iter"
	"log/slog"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/check/schedule"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// RenewEvery is how often Renew should be called.
	RenewEvery = time.Second
	// Term is how long leases outlive their last renewal. With a renewal to
	// evict, one to take and the first checks, its services wait at most 13 s.
	Term = 8 * time.Second
	// maxFault bounds the text of a config's faults, in bytes.
	maxFault = 400
)

// Member is one instance's part in the cluster. It is not safe for concurrent use.
type Member struct {
	store *store.Store
	log   *slog.Logger
	me    store.Instance

	leases store.Leases
	peers  int
	// renewed is the last success, and broken the end of the last break in them.
	joined, renewed, broken time.Time
}

// Join registers a new instance, which listens at address on this host.
func Join(ctx context.Context, s *store.Store, address string, log *slog.Logger) (*Member, error) {
	me := store.Instance{ID: rand.Text(), Address: address, Term: Term}
	err := s.Join(ctx, me)
	return &Member{store: s, log: log, me: me, joined: time.Now(), renewed: time.Now()}, err
}

// ID names the instance in the database.
func (m *Member) ID() string { return m.me.ID }

// Renew keeps the instance's leases, and takes or offers some to even them out.
// After an error the instance goes on with those that it had: if they have been
// taken meanwhile, the store drops its results.
func (m *Member) Renew(ctx context.Context, configFault error) (changed bool, err error) {
	m.me.ConfigFault = ""
	if configFault != nil {
		m.me.ConfigFault = "the config on disk is not the one that runs: " + probe.Printable(configFault.Error(), maxFault)
	}
	now := time.Now()
	if now.Sub(m.renewed) > Term/2 {
		m.broken = now
	}
	// Whatever kept us from the database may have kept the others too, and so may
	// something that ended just before we started. They get a term to renew, so
	// that the results they buffered still count, and we get one to store ours.
	backlog := now.Sub(m.broken) < Term
	mayEvict := !backlog && now.Sub(m.joined) >= Term
	ctx, cancel := context.WithTimeout(ctx, Term/2)
	defer cancel()
	leases, peers, err := Balance(ctx, m.store, m.me, Stance{MayEvict: mayEvict, Backlog: backlog})
	if err != nil {
		return false, err
	}
	changed = leases != m.leases
	m.leases, m.peers, m.renewed = leases, peers, now
	if changed && peers > 0 {
		m.log.Info("leases changed", "shards", len(leases.Shards()), "of", monitor.Shards, "instances", peers+1)
	}
	return changed, nil
}

// Alone reports whether there was no other instance at the last renewal.
func (m *Member) Alone() bool { return m.peers == 0 }

// Jobs lists those of the named services that this instance checks.
func (m *Member) Jobs(catalog *monitor.Catalog, names iter.Seq[string]) []schedule.Job {
	var jobs []schedule.Job
	for name := range names {
		svc, epoch := catalog.Services[name], m.leases[monitor.ShardOf(name)]
		if epoch != 0 && svc.IsProbedFrom(monitor.Local) {
			jobs = append(jobs, schedule.Job{Service: svc, Epoch: epoch})
		}
	}
	return jobs
}

// Leave hands the leases back, for the others to take at their next renewal.
func (m *Member) Leave(ctx context.Context) error { return m.store.Leave(ctx, m.me) }
