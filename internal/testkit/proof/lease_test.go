package proof_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// frozenOwner leaves every lease, at epoch 1, with an instance whose term is over.
func frozenOwner(ctx context.Context, s *store.Store) error {
	_, _, err := s.Balance(ctx, store.Instance{ID: "owner", Address: "a", Term: -time.Hour}, false)
	return err
}

// takeOver is a renewal by another instance. Its term is short because nobody
// evicts until the database server has been up for one.
func takeOver(ctx context.Context, s *store.Store) (epoch int64, err error) {
	held, _, err := s.Balance(ctx, store.Instance{ID: "heir", Address: "b", Term: time.Microsecond}, true)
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
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api"), frozenOwner),
		Actors: faultwindow.Actors{
			"heir":  heir,
			"owner": instance(commit(store.Batch{Leased: true, Results: []monitor.Result{check(1, monitor.Down)}})),
		},
		// Only the heir touches the instances, or the leases that it holds already.
		Unscheduled: slices.Concat(usual, []string{
			"INTO instances", "pg_postmaster_start_time", "OR id = $2", "FROM leases WHERE owner = $1", "INTO incidents", "INTO outbox",
		}),
		Check: func(ctx context.Context, o *faultwindow.Observer) error {
			if inherited := o.Results["heir"].Output; inherited == string(monitor.Unknown) {
				return faultwindow.All(rows(), incidents(0, 0), queued())(ctx, o)
			}
			// The owner was first, or its transaction kept the lease from the heir.
			return faultwindow.All(rows(monitor.Down), incidents(1, 0), queued(down))(ctx, o)
		},
	})
}
