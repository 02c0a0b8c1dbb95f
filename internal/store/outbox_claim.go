package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// The pending rows of one subject and one channel are a line. Only the first in a line
// can be claimed, which keeps the order.

const (
	// longestWait is more than any claim or backoff. A row that is due further
	// ahead was written before the clock stepped back, and must not wait for it.
	longestWait = time.Minute

	// The fragments below take longestWait as $1 and a channel as $2.
	outboxDue = `(due_at <= {now} OR due_at > {now + $1})`
	notPaused = `NOT EXISTS (SELECT 1 FROM outbox_pauses WHERE channel = $2 AND ends_at > {now} AND began_at < {now + $1})`
)

// Claim asks for deliveries of one channel.
type Claim struct {
	// Token is unique to the claim.
	Token   string
	Channel string
	// ChannelVersion is that of the definition which they are sent to.
	ChannelVersion int64
	// After is the subject past which to look, so that claims can take the lines in turn.
	After string
	// Term is how long no other claim gets them. It is under a minute.
	Term  time.Duration
	Limit int
	// Gather takes nothing until some delivery is due and has waited for Wait, and
	// then everything that the channel has waiting, for one message.
	Gather bool
	Wait   time.Duration
}

// Claimed is a delivery that its claimer should try now.
type Claimed struct {
	ID    int64
	Event monitor.Event
	// Failures counts the failed attempts since it was queued or sent again.
	Failures int
	// RefusedFor is how long every attempt has been refused.
	RefusedFor time.Duration
	// Reached are the recipients of a mail that have it already.
	Reached []string
	// Withdrawn is set for a reminder that is no longer wanted.
	Withdrawn bool
}

// PendingChannels lists the channels that have a delivery pending, due or not.
func (s *Store) PendingChannels(ctx context.Context) ([]string, error) {
	// It hops from one channel to the next in the index, and reads no backlog.
	return collect(ctx, s.read, scalar[string], `
		WITH RECURSIVE hop (channel) AS (
			SELECT min(channel) FROM outbox WHERE state = 'pending'
			UNION ALL
			SELECT (SELECT min(channel) FROM outbox WHERE state = 'pending' AND channel > hop.channel)
			FROM hop WHERE hop.channel IS NOT NULL)
		SELECT channel FROM hop WHERE channel IS NOT NULL`)
}

// ClaimDeliveries returns deliveries oldest first. Unless the claim gathers, each is
// of another subject.
func (s *Store) ClaimDeliveries(ctx context.Context, c Claim) (claimed []Claimed, err error) {
	if c.Gather {
		claimed, err = s.claimLines(ctx, c)
	} else {
		claimed, err = s.claimFirsts(ctx, c)
	}
	slices.SortFunc(claimed, func(a, b Claimed) int { return cmp.Compare(a.ID, b.ID) })
	return claimed, err
}

func (s *Store) claimFirsts(ctx context.Context, c Claim) ([]Claimed, error) {
	// The first in a line stays so until it is settled, so this needs no lock.
	firsts, err := s.firstsWhere(ctx, c, c.Limit, outboxDue)
	if err != nil || len(firsts) == 0 {
		return nil, err
	}
	return claimChosen(ctx, s.write, c, `id {in $4} AND state = 'pending' AND `+outboxDue+` {for update} {skip locked}`, longestWait, firsts)
}

func (s *Store) claimLines(ctx context.Context, c Claim) (claimed []Claimed, _ error) {
	ripe, err := s.firstsWhere(ctx, c, 1, outboxDue+` AND (attempts > 0 OR queued_at <= {now - $5} OR queued_at > {now + $1})`, c.Wait)
	if err != nil || len(ripe) == 0 {
		return nil, err
	}
	const available = `(claim IS NULL OR ` + outboxDue + `)`
	firsts, err := s.firstsWhere(ctx, c, c.Limit, available)
	if err != nil || len(firsts) == 0 {
		return nil, err
	}
	err = s.inTx(ctx, func(tx conn) error {
		claimed, err = claimChosen(ctx, tx, c, `id {in $4} AND state = 'pending' AND `+available+` {for update} {skip locked}`, longestWait, firsts)
		if err != nil || len(claimed) == 0 {
			return err
		}
		// Whoever holds the first in a line holds all of it, so none may be skipped.
		subjects := make([]string, len(claimed))
		for i, d := range claimed {
			subjects[i] = d.Event.Subject()
		}
		behind, err := claimChosen(ctx, tx, c, `
			state = 'pending' AND channel = $1 AND service {in $4} AND coalesce(claim, '') <> $2
			ORDER BY id LIMIT $5 {for update}`, c.Channel, subjects, c.Limit-len(claimed))
		claimed = append(claimed, behind...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

// firstsWhere returns deliveries that are first in their lines and meet a condition,
// whose own arguments start at $5. It hops from line to line in the index and stops at
// the limit, so its cost does not grow with the backlog.
func (s *Store) firstsWhere(ctx context.Context, c Claim, limit int, condition string, args ...any) ([]int64, error) {
	next := func(after string) string {
		// Compared as a row, these fit one index alone, whatever PostgreSQL's statistics say.
		where := `channel = $2 AND service > ` + after
		if s.postgres {
			where = `channel <= $2 AND (channel, service, id) > ($2, ` + after + `, 9223372036854775807)`
		}
		return `(SELECT id FROM outbox WHERE state = 'pending' AND ` + where + ` ORDER BY channel, service, id LIMIT 1)`
	}
	return collect(ctx, s.read, scalar[int64], `
		WITH RECURSIVE hop (id) AS (
			SELECT `+next(`$3`)+` WHERE `+notPaused+`
			UNION ALL
			SELECT `+next(`(SELECT service FROM outbox last WHERE last.id = hop.id)`)+` FROM hop WHERE hop.id IS NOT NULL)
		SELECT id FROM hop WHERE (SELECT `+condition+` FROM outbox WHERE outbox.id = hop.id) LIMIT $4`,
		append([]any{longestWait, c.Channel, c.After, limit}, args...)...)
}

// claimChosen takes the rows that a WHERE clause chooses. It has first as $1, the
// claim's token as $2, and rest from $4.
func claimChosen(ctx context.Context, tx conn, c Claim, where string, first any, rest ...any) ([]Claimed, error) {
	read := func(scan scanFunc) (d Claimed, err error) {
		var refusedAt, now time.Time
		err = scan(&d.ID, jsonText{&d.Event}, &d.Failures, jsonText{&d.Reached}, &d.Withdrawn, &refusedAt, &now)
		if !refusedAt.IsZero() {
			d.RefusedFor = now.Sub(refusedAt)
		}
		return d, err
	}
	// Materialized, or the planner may run the choice again and pass its limit.
	return collect(ctx, tx, read, `
		WITH chosen AS MATERIALIZED (SELECT id FROM outbox WHERE `+where+`)
		UPDATE outbox SET claim = $2, due_at = {now + $3}, attempts = attempts + 1`+whereChosen+`
		RETURNING id, event, failures, reached, withdrawn, refused_at, {now}`, append([]any{first, c.Token, c.Term}, rest...)...)
}

// ExtendClaim starts a claim's term again, for those of its deliveries that it still holds.
func (s *Store) ExtendClaim(ctx context.Context, c Claim, ids []int64) error {
	_, err := s.write.exec(ctx, lockDeliveries(`id {in $1} AND claim = $2`)+`UPDATE outbox SET due_at = {now + $3}`+whereChosen, ids, c.Token, c.Term)
	return err
}
