// Package relay takes events from the outbox to their channels: at least once,
// and in order for each service and channel.
//
// It claims deliveries, sends them, and settles them, many at a time. The claim and
// the settling are each one short transaction, and none is open during a send.
package relay

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	pollEvery = 500 * time.Millisecond
	// claimTerm outlasts a send, and is under the 30 s within which delivery resumes after a crash.
	claimTerm = notify.Timeout + 5*time.Second
	// queryTimeout gives up a connection whose server vanished without a word.
	queryTimeout  = 10 * time.Second
	shutdownGrace = 2 * time.Second

	keepDelivered = 90 * 24 * time.Hour
	pruneEvery    = time.Hour
	// stuckAfter is longer than any group-wait.
	stuckAfter = 15 * time.Minute
)

// Config is what a Relay works with.
type Config struct {
	Store *store.Store
	// Sender is asked for each burst, so that it can follow the config.
	Sender func() *notify.Sender
	// Publisher returns nil while there is no broker. It may be nil itself.
	Publisher func() *broker.Publisher
	Log       *slog.Logger
	// ClaimTerm replaces how long a claim keeps other relays away. An experiment
	// shortens it, to see what a relay does once its claim is stale.
	ClaimTerm time.Duration
	// LookAgainAfter keeps one slow request from holding up the other subjects' events. The default is 2 s.
	LookAgainAfter time.Duration
}

// Relay delivers events. Any number may share a database.
type Relay struct {
	Config
	metrics
	// busy has the channels that are being drained.
	busy sync.Map
	// rations has a *ration for each channel.
	rations sync.Map
	failing atomic.Bool
}

// New returns a Relay that has not started.
func New(c Config) *Relay {
	c.ClaimTerm, c.LookAgainAfter = cmp.Or(c.ClaimTerm, claimTerm), cmp.Or(c.LookAgainAfter, 2*time.Second)
	if c.Publisher == nil {
		c.Publisher = func() *broker.Publisher { return nil }
	}
	return &Relay{Config: c, metrics: newMetrics()}
}

// Run delivers until ctx ends. Each channel has a goroutine to itself while it
// has work, so a slow one delays no other.
func (r *Relay) Run(ctx context.Context) {
	var lanes sync.WaitGroup
	defer lanes.Wait()
	lanes.Go(func() { r.prune(ctx) })
	lanes.Go(func() {
		backoff.Repeat(ctx, r.Log, notify.RepeatAlertsEvery, "repeat the alerts of Alertmanager", r.Repeater())
	})
	for {
		for _, channel := range r.poll(ctx) {
			if _, busy := r.busy.LoadOrStore(channel, true); !busy {
				lanes.Go(func() {
					defer r.busy.Delete(channel)
					if err := r.Drain(ctx, channel); err != nil && ctx.Err() == nil {
						r.Log.Warn("the outbox failed, and will be tried again", "channel", channel, "error", err)
						backoff.Sleep(ctx, 2*time.Second)
					}
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-r.Store.Queued():
		case <-time.After(pollEvery):
		}
	}
}

// poll logs when the outbox can no longer be read, and not each time after that.
func (r *Relay) poll(ctx context.Context) []string {
	limited, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	channels, err := r.Store.PendingChannels(limited)
	if was := r.failing.Swap(err != nil); err != nil && !was && ctx.Err() == nil {
		r.Log.Warn("cannot read the outbox; deliveries wait", "error", err)
	}
	return channels
}

func (r *Relay) prune(ctx context.Context) {
	for wait := time.Minute; backoff.Sleep(ctx, wait); wait = pruneEvery {
		if err := r.Store.PruneDeliveries(ctx, keepDelivered); err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot remove old deliveries", "error", err)
		}
	}
}

// Healthy says why events are not reaching their channels, if they are not.
func (r *Relay) Healthy(ctx context.Context) error {
	backlogs, err := r.Store.Backlogs(ctx)
	for _, b := range backlogs {
		if b.Oldest > stuckAfter {
			return fmt.Errorf("an event has waited %s for the channel %s", b.Oldest.Round(time.Minute), b.Channel)
		}
	}
	return err
}
