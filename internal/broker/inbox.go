package broker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// consumerName scopes the inbox's keys. Every server is the same consumer.
	consumerName = "results"
	prefetch     = 32
	storeTimeout = 30 * time.Second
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

// Run consumes until ctx ends. After a passing failure it hangs up and backs
// off, which returns its messages to the queue and gives another server its turn.
func (in *Inbox) Run(ctx context.Context, url string) {
	var pruning sync.WaitGroup
	defer pruning.Wait()
	pruning.Go(func() {
		for backoff.Sleep(ctx, 10*time.Minute) {
			if err := in.store.PruneInbox(ctx, keepKeys); err != nil && ctx.Err() == nil {
				in.log.Warn("cannot remove old inbox keys", "error", err)
			}
		}
	})
	// A broker that is too old may be upgraded in place, and still serves for events.
	for ctx.Err() == nil {
		if err := stayConnected(ctx, in.log, url, "results", declareResults, in.consume); err != nil {
			in.log.Error("no results are taken from agents", "error", err)
			backoff.Sleep(ctx, 5*time.Minute)
		}
	}
}

// Consume is one of Run's sessions: it connects once, and returns when that fails or ctx ends.
func (in *Inbox) Consume(ctx context.Context, url string) error {
	l, err := dial(ctx, url, "results", declareResults)
	if err != nil {
		return err
	}
	return l.run(ctx, in.consume)
}

func (in *Inbox) consume(ctx context.Context, l *link) error {
	return l.consume(ResultsQueue, func(d amqp.Delivery) error { return in.handle(ctx, d) })
}

// handle acknowledges only after the commit. An error leaves the message with
// the broker.
func (in *Inbox) handle(ctx context.Context, d amqp.Delivery) error {
	results, err := unpackResults(d, time.Now())
	if err != nil {
		return in.bury(d, err)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	catalog, err := in.store.Catalog(ctx)
	if err != nil {
		in.messages.WithLabelValues("failed").Inc()
		return err
	}
	// Services are archived and never deleted, so this one was never ours.
	if i := slices.IndexFunc(results, func(r monitor.Result) bool { return catalog.Services[r.Service] == nil }); i >= 0 {
		return in.bury(d, fmt.Errorf("there is no service %s", results[i].Service))
	}
	// A location that was taken off a service has no more say in its status.
	results = slices.DeleteFunc(results, func(r monitor.Result) bool {
		return !slices.Contains(catalog.Services[r.Service].Locations, r.Location)
	})
	digest := sha256.Sum256(d.Body)
	receipt, err := in.store.Receive(ctx, store.InboxKey{Consumer: consumerName, Message: d.MessageId, Digest: hex.EncodeToString(digest[:16])}, results)
	switch {
	case err != nil:
		in.messages.WithLabelValues("failed").Inc()
		return fmt.Errorf("storing an agent's results: %w", err)
	case receipt == store.KeyReused:
		return in.bury(d, errors.New("its id was used before, for other content"))
	case receipt == store.RepeatedReceipt:
		in.messages.WithLabelValues("repeated").Inc()
	default:
		in.messages.WithLabelValues("stored").Inc()
	}
	return d.Ack(false)
}

func (in *Inbox) bury(d amqp.Delivery, cause error) error {
	in.messages.WithLabelValues("dead").Inc()
	in.log.Error("moved a message to "+DeadQueue, "id", d.MessageId, "error", cause)
	return d.Reject(false)
}
