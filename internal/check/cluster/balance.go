package cluster

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Stance is how an instance treats the others at one renewal.
type Stance struct {
	// MayEvict lets it remove those whose term is over, which frees their leases.
	MayEvict bool
	// Backlog says that it may have results from an outage to store. It then offers
	// no lease, since they would be refused once that was taken.
	Backlog bool
}

// Balance renews an instance's leases, moves it towards an even share of them, and
// returns those that it holds. An instance above its share offers its extra leases, and
// keeps each until another takes it.
func Balance(ctx context.Context, s *store.Store, me store.Instance, stance Stance) (held store.Leases, peers int, _ error) {
	members, held, err := s.Renew(ctx, me, stance.MayEvict)
	if err != nil {
		return held, 0, err
	}
	count := max(len(members), 1)
	share := monitor.Shards / count
	if slices.Index(members, me.ID) < monitor.Shards%count {
		share++
	}
	mine := held.Shards()
	var extra []int64
	if len(mine) > share && !stance.Backlog {
		extra = mine[share:]
	}
	if err := s.OfferLeases(ctx, me, extra); err != nil || len(mine) >= share {
		return held, count - 1, err
	}
	held, err = s.TakeLeases(ctx, me, share-len(mine))
	return held, count - 1, err
}
