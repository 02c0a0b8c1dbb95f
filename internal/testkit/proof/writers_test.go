package proof_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/check/writer"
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
		Unscheduled: slices.Concat(reads, remote),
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

// leasing takes every lease, at epoch 1.
func leasing(ctx context.Context, s *store.Store) error {
	_, _, err := cluster.Balance(ctx, s, store.Instance{ID: "me", Address: "a", Term: time.Hour}, cluster.Stance{})
	return err
}

func TestABatchIsStoredOnceWhateverBecomesOfItsCommit(t *testing.T) {
	writing := func(ctx context.Context, s *store.Store) error {
		w := writer.New(s, "", quiet, nil)
		w.Add(check(1, monitor.Down))
		w.Add(check(2, monitor.Up))
		// Run would wait between these. Two faults, and one result at a time, take four.
		for range 4 {
			_ = w.Flush(ctx)
		}
		return w.Err()
	}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api"), leasing),
		Actors:    faultwindow.Actors{"writer": instance(writing)},
		Faults:    aroundCommits, MaxFaults: 2,
		Check: faultwindow.All(rows(monitor.Down, monitor.Up), incidents(0, 1), queued(down, up)),
	})
}

// A writer that gives up on a silent connection withdraws the batch while the server may
// still be working on it.
func TestAWithdrawnBatchIsStoredOnlyIfItsWriterIsToldSo(t *testing.T) {
	withdraw := func(ctx context.Context, env faultwindow.Env) error {
		return instance(func(ctx context.Context, s *store.Store) error {
			stored, err := s.Withdraw(ctx, "w", 1)
			if err == nil {
				_, err = fmt.Fprint(env.Output, stored)
			}
			return err
		})(ctx, env)
	}
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api")),
		Actors: faultwindow.Actors{
			"attempt": instance(commit(store.Batch{Writer: "w", Number: 1, Results: []monitor.Result{check(1, monitor.Up)}})), "withdrawal": withdraw,
		},
		Unscheduled: usual,
		Check: func(ctx context.Context, o *faultwindow.Observer) error {
			if o.Results["withdrawal"].Output == "true" {
				return rows(monitor.Up)(ctx, o)
			}
			return rows()(ctx, o)
		},
	})
}

func release(ctx context.Context, s *store.Store) error {
	_, err := s.Review(ctx)
	return err
}

func TestAnOutageIsAnnouncedOnceWhenItsSilenceEnds(t *testing.T) {
	failure := record(monitor.Result{Service: "api", Status: monitor.Down, CheckedAt: start})
	silenced := func(ctx context.Context, s *store.Store) error {
		id, err := s.AddSilence(ctx, monitor.Silence{Service: "api", Until: start.Add(monitor.Day)})
		if err != nil {
			return err
		}
		if err := failure(ctx, s); err != nil {
			return err
		}
		return s.DeleteSilence(ctx, id)
	}
	// A job's outage is announced without another check, since it cannot be asked for one.
	job := func(ctx context.Context, s *store.Store) error {
		return s.CreateService(ctx, monitor.Actor{}, &monitor.Service{Name: "api", Heartbeat: &monitor.Heartbeat{}, Alert: monitor.Alert{Channels: []string{"ops"}}})
	}
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(job, silenced),
		Actors:      faultwindow.Actors{"releaser": instance(release), "writer": instance(failure)},
		Unscheduled: reads,
		Check:       faultwindow.All(incidents(1, 0), queued(down)),
	})
}
