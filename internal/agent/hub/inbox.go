package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// consumerName scopes the inbox's keys. Every server is the same consumer.
	consumerName = "results"
	storeTimeout = 30 * time.Second
	keepKeys     = protocol.MaxResultAge + monitor.Day
	pruneEvery   = 10 * time.Minute
)

// Inbox stores the results of agents, each once however often it is delivered.
// It is a prometheus.Collector.
type Inbox struct {
	prometheus.Collector
	messages *prometheus.CounterVec
	store    *store.Store
	log      *slog.Logger
}

// NewInbox does no I/O.
func NewInbox(st *store.Store, log *slog.Logger) *Inbox {
	messages := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tocsin_inbox_messages_total", Help: "Messages of results from agents, by what this instance did with them.",
	}, []string{"outcome"})
	return &Inbox{Collector: messages, messages: messages, store: st, log: log}
}

// Run forgets the ids of old packets until ctx ends.
func (in *Inbox) Run(ctx context.Context) {
	backoff.Repeat(ctx, in.log, pruneEvery, "remove old inbox keys", func(ctx context.Context) error {
		return in.store.PruneInbox(ctx, keepKeys)
	})
}

// Receive returns nil once a packet is committed, now or before. After any error but
// protocol.ErrUnusable, the packet must be delivered again.
func (in *Inbox) Receive(ctx context.Context, from Sender, id string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	receipt, err := in.receive(ctx, from, id, body)
	outcome := "stored"
	switch {
	case errors.Is(err, protocol.ErrUnusable):
		outcome = "dead"
		in.log.Error("refused an agent's results", "from", from.Location, "error", err)
	case err != nil:
		outcome = "failed"
	case receipt == store.RepeatedReceipt:
		outcome = "repeated"
	}
	in.messages.WithLabelValues(outcome).Inc()
	return err
}

func unusable(cause error) error { return fmt.Errorf("%w: %w", protocol.ErrUnusable, cause) }

func (in *Inbox) receive(ctx context.Context, from Sender, id string, body []byte) (store.Receipt, error) {
	results, err := protocol.DecodeResults(id, body, time.Now())
	if err != nil {
		return 0, unusable(err)
	}
	catalog, err := in.store.Catalog(ctx)
	if err != nil {
		return 0, err
	}
	for _, r := range results {
		if err := from.check(r.Location); err != nil {
			return 0, unusable(err)
		}
		// Services are archived and never deleted, so this one was never ours.
		if catalog.Services[r.Service] == nil {
			return 0, unusable(fmt.Errorf("there is no service %s", r.Service))
		}
	}
	// A location that was taken off a service has no more say in its status.
	results = slices.DeleteFunc(results, func(r monitor.Result) bool {
		return !slices.Contains(catalog.Services[r.Service].Locations, r.Location)
	})
	digest := sha256.Sum256(body)
	receipt, err := in.store.Receive(ctx, store.InboxKey{Consumer: consumerName, Message: id, Digest: hex.EncodeToString(digest[:16])}, results)
	switch {
	case err != nil:
		return 0, fmt.Errorf("storing an agent's results: %w", err)
	case receipt == store.KeyReused:
		return 0, unusable(errors.New("the message's id was used before, for other content"))
	}
	return receipt, nil
}
