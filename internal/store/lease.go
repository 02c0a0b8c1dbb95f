package store

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Leases has the epoch of each shard that an instance holds, and 0 for the others.
type Leases [monitor.Shards]int64

// Shards lists those that are held.
func (l Leases) Shards() (shards []int64) {
	for shard, epoch := range l {
		if epoch != 0 {
			shards = append(shards, int64(shard))
		}
	}
	return shards
}

// Renew extends an instance's term, and returns the ids of all instances in order and
// the leases that it holds. An instance whose term is over keeps its leases until a
// caller with mayEvict set has removed it.
func (s *Store) Renew(ctx context.Context, me Instance, mayEvict bool) (members []string, held Leases, err error) {
	if err := renew(ctx, s.write, me); err != nil {
		return nil, held, err
	}
	members, err = s.members(ctx, me, mayEvict)
	if err != nil {
		return nil, held, err
	}
	held, err = s.heldBy(ctx, me)
	return members, held, err
}

// OfferLeases lets other instances take these of an instance's shards, and no others.
// It keeps each until that happens.
func (s *Store) OfferLeases(ctx context.Context, me Instance, shards []int64) error {
	_, err := s.write.exec(ctx, `
		UPDATE leases SET offered = NOT offered WHERE shard IN (
			SELECT shard FROM leases WHERE owner = $1 AND offered <> (shard {in $2}) {for update} {skip locked})`, me.ID, append([]int64{-1}, shards...))
	return err
}

// TakeLeases takes up to n that are free or offered, and returns all that the instance holds.
func (s *Store) TakeLeases(ctx context.Context, me Instance, n int) (Leases, error) {
	taken, err := s.write.exec(ctx, `
		UPDATE leases SET owner = $1, epoch = epoch + 1, offered = false WHERE shard IN (
			SELECT shard FROM leases
			WHERE owner IS NULL OR owner <> $1 AND (offered OR owner NOT IN (SELECT id FROM instances))
			ORDER BY offered, shard LIMIT $2 {for update} {skip locked})`, me.ID, n)
	if err == nil && int(taken) < n {
		err = s.endStalledTransactions(ctx) // One may have a lock on the rest.
	}
	if err != nil {
		return Leases{}, err
	}
	return s.heldBy(ctx, me)
}

func (s *Store) heldBy(ctx context.Context, me Instance) (Leases, error) {
	return readLeases(ctx, s.read, `SELECT shard, epoch FROM leases WHERE owner = $1`, me.ID)
}

func readLeases(ctx context.Context, c conn, query string, args ...any) (Leases, error) {
	var leases Leases
	err := c.each(ctx, func(scan scanFunc) error {
		var shard int
		var epoch int64
		err := scan(&shard, &epoch)
		leases[shard] = epoch
		return err
	}, query, args...)
	return leases, err
}

// fence drops the results whose lease has been taken over. It locks the leases,
// so that none is taken between this look and the commit.
func fence(ctx context.Context, tx conn, results []monitor.Result) ([]monitor.Result, error) {
	var used [monitor.Shards]bool
	var shards []int64
	for i := range results {
		if shard := monitor.ShardOf(results[i].Service); !used[shard] {
			used[shard], shards = true, append(shards, int64(shard))
		}
	}
	current, err := readLeases(ctx, tx, `SELECT shard, epoch FROM leases WHERE shard {in $1} ORDER BY shard {for share}`, shards)
	return slices.DeleteFunc(results, func(r monitor.Result) bool {
		return r.Order.Epoch != current[monitor.ShardOf(r.Service)]
	}), err
}
