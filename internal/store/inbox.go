package store

import (
	"context"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// InboxKey identifies a message to one consumer.
type InboxKey struct {
	Consumer, Message string
	// Digest stands for the message's content.
	Digest string
}

// Receipt says whether a message had been received before.
type Receipt int

// The receipts. Only for FirstReceipt was anything stored.
const (
	FirstReceipt Receipt = iota
	RepeatedReceipt
	// KeyReused means that another message came under the same key.
	KeyReused
)

// Receive records the results of a message and its key in one transaction.
func (s *Store) Receive(ctx context.Context, key InboxKey, results []monitor.Result) (receipt Receipt, err error) {
	_, err = s.record(ctx, results, func(tx conn) ([]monitor.Result, error) {
		receipt = FirstReceipt
		n, err := tx.exec(ctx, `
			INSERT INTO inbox (consumer, message, digest, received_at) VALUES ($1, $2, $3, {now})
			ON CONFLICT DO NOTHING`, key.Consumer, key.Message, key.Digest)
		if err != nil || n == 1 {
			return results, err
		}
		digest, err := scalar[string](tx.row(ctx, `SELECT digest FROM inbox WHERE consumer = $1 AND message = $2`, key.Consumer, key.Message))
		receipt = RepeatedReceipt
		if digest != key.Digest {
			receipt = KeyReused
		}
		return nil, err
	})
	return receipt, err
}

// PruneInbox forgets the keys of messages received more than keep ago.
func (s *Store) PruneInbox(ctx context.Context, keep time.Duration) error {
	return s.deleteInBatches(ctx, `
		WITH expired AS MATERIALIZED (
			SELECT consumer, message FROM inbox WHERE received_at < {now - $1}
			ORDER BY received_at LIMIT $2 {for update} {skip locked})
		DELETE FROM inbox WHERE (consumer, message) IN (SELECT consumer, message FROM expired)`, keep)
}
