package proof_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// frozenOwner leaves every lease, at epoch 1, with an instance whose term is over.
func frozenOwner(ctx context.Context, s *store.Store) error {
	_, _, err := cluster.Balance(ctx, s, store.Instance{ID: "owner", Address: "a", Term: -time.Hour}, cluster.Stance{})
	return err
}

// takeOver is a renewal by another instance.
func takeOver(ctx context.Context, s *store.Store) (epoch int64, err error) {
	held, _, err := cluster.Balance(ctx, s, store.Instance{ID: "heir", Address: "b", Term: cluster.Term}, cluster.Stance{MayEvict: true})
	return held[monitor.ShardOf("api")], err
}

func TestAFormerOwnerWritesNothingOnceItsLeaseIsTaken(t *testing.T) {
	heir := func(ctx context.Context, env faultwindow.Env) error {
		return instance(func(ctx context.Context, s *store.Store) error {
			if epoch, err := takeOver(ctx, s); err != nil || epoch == 0 {
				return err
			}
			states, err := s.States(ctx, "api")
			if err == nil {
				_, err = fmt.Fprint(env.Output, states["api"].Status)
			}
			return err
		})(ctx, env)
	}
	var takenFirst, takenLast atomic.Bool
	t.Cleanup(func() {
		if !takenFirst.Load() || !takenLast.Load() {
			t.Errorf("a takeover came before the owner's write: %v; and after it: %v", takenFirst.Load(), takenLast.Load())
		}
	})
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api"), frozenOwner),
		Actors: faultwindow.Actors{
			"heir":  heir,
			"owner": instance(commit(store.Batch{Leased: true, Results: []monitor.Result{check(1, monitor.Down)}})),
		},
		// Only the heir touches the instances, or the leases that it holds already.
		Unscheduled: slices.Concat(usual, []string{
			"INTO instances", "FROM instances ORDER BY", "DELETE FROM instances", "pg_stat_activity", "offered = NOT offered", "FROM leases WHERE owner = $1", "INTO incidents", "INTO outbox",
		}),
		Check: func(ctx context.Context, o *faultwindow.Observer) error {
			inherited := monitor.Status(o.Results["heir"].Output)
			takenFirst.CompareAndSwap(false, inherited == monitor.Unknown)
			takenLast.CompareAndSwap(false, inherited == monitor.Down)
			if inherited == monitor.Unknown {
				return faultwindow.All(rows(), incidents(0, 0), queued())(ctx, o)
			}
			// The owner was first, or its transaction kept the lease from the heir.
			return faultwindow.All(rows(monitor.Down), incidents(1, 0), queued(down))(ctx, o)
		},
	})
}
