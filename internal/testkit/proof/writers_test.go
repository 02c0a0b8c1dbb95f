package proof_test

import (
	"context"
	"testing"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

func TestTwoWritersOpenOneIncident(t *testing.T) {
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api")),
		Actors:      faultwindow.Actors{"a": instance(record(check(1, monitor.Down))), "b": instance(record(check(2, monitor.Down)))},
		MayFail:     []string{"a", "b"},
		Unscheduled: usual,
		Check:       faultwindow.All(succeeded, rows(monitor.Down, monitor.Down), incidents(1, 0), queued(down)),
	})
}

func TestTwoWritersMakeAQuorumTogether(t *testing.T) {
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api", "eu", "us")),
		Actors: faultwindow.Actors{
			"eu": instance(record(from("eu", check(1, monitor.Down)))),
			"us": instance(record(from("us", check(1, monitor.Down)))),
		},
		Unscheduled: reads,
		Check:       faultwindow.All(incidents(1, 0), queued(down)),
	})
}

func TestTwoWritersStoreOneRowForASlot(t *testing.T) {
	same := instance(record(check(1, monitor.Up)))
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api")),
		Actors:      faultwindow.Actors{"a": same, "b": same},
		Unscheduled: usual,
		Check:       rows(monitor.Up),
	})
}

func TestABatchIsStoredOnceWhateverBecomesOfItsCommit(t *testing.T) {
	batch := store.Batch{Writer: "w", Number: 1, Results: []monitor.Result{check(1, monitor.Down), check(2, monitor.Up)}}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api")),
		Actors:    faultwindow.Actors{"writer": instance(commit(batch))},
		Restart:   []string{"writer"},
		Faults:    aroundCommits, MaxFaults: 2,
		Check: faultwindow.All(rows(monitor.Down, monitor.Up), incidents(0, 1), queued(down, up)),
	})
}

// A writer that gives up on a silent connection sends the batch again while the
// server may still be working on the first attempt.
func TestABatchIsStoredOnceWhenItsRetryOvertakesIt(t *testing.T) {
	attempt := instance(commit(store.Batch{Writer: "w", Number: 1, Results: []monitor.Result{check(1, monitor.Up), check(2, monitor.Up)}}))
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api")),
		Actors:      faultwindow.Actors{"first": attempt, "retry": attempt},
		Unscheduled: usual,
		Check:       rows(monitor.Up, monitor.Up),
	})
}

func release(ctx context.Context, s *store.Store) error {
	_, err := s.ReleaseAlerts(ctx)
	return err
}

func TestAnOutageIsAnnouncedOnceWhenItsSilenceEnds(t *testing.T) {
	silenced := func(ctx context.Context, s *store.Store) error {
		id, err := s.AddSilence(ctx, monitor.Silence{Service: "api", Until: start.Add(monitor.Day)})
		if err != nil {
			return err
		}
		if err := record(check(1, monitor.Down))(ctx, s); err != nil {
			return err
		}
		return s.DeleteSilence(ctx, id)
	}
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api"), silenced),
		Actors:      faultwindow.Actors{"releaser": instance(release), "writer": instance(record(check(2, monitor.Down)))},
		Unscheduled: reads,
		Check:       faultwindow.All(incidents(1, 0), queued(down)),
	})
}
