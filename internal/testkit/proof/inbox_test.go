package proof_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/agent/uplink"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// agentSent starts an experiment with the message of an agent at eu in the queue.
func agentSent(checks ...monitor.Result) faultwindow.Actor {
	return func(ctx context.Context, env faultwindow.Env) error {
		agent := uplink.New(broker.NewTransport(env.AMQPURL), "eu", "", quiet)
		for _, r := range checks {
			agent.Add(from("eu", r))
		}
		stopping, stop := context.WithCancel(ctx)
		stop() // It sends what it has as it leaves.
		return errors.Join(given(service("api", "eu"))(ctx, env), broker.Declare(ctx, env.AMQPURL), agent.Run(stopping, func(uplink.Assignment) {}))
	}
}

func consumer(ctx context.Context, env faultwindow.Env) error {
	return instance(func(ctx context.Context, s *store.Store) error {
		return broker.ConsumeResults(ctx, env.AMQPURL, hub.NewInbox(s, quiet))
	})(ctx, env)
}

func TestAMessageIsStoredOnceWhateverBecomesOfItsCommitAndItsAck(t *testing.T) {
	explore(t, faultwindow.Experiment{
		AMQP: true, SetupFunc: agentSent(check(1, monitor.Down), check(2, monitor.Up)),
		Workers: faultwindow.Actors{"consumer": consumer},
		Restart: []string{"consumer"},
		Faults:  append([]faultwindow.Fault{faultwindow.BeforeAck}, aroundCommits...), MaxFaults: 2,
		Check: faultwindow.All(rows(monitor.Down, monitor.Up), incidents(0, 1), queued(down, up), faultwindow.QueueLength(broker.ResultsQueue, 0)),
	})
}

// The broker serves one consumer at a time. Two are at work together only when the first
// has lost its connection and not yet noticed, so these begin where each has its message.
func receive(message string, checks ...monitor.Result) faultwindow.Actor {
	for i := range checks {
		checks[i].Location = "eu"
	}
	return instance(func(ctx context.Context, s *store.Store) error {
		_, err := s.Receive(ctx, store.InboxKey{Consumer: "results", Message: message}, checks)
		return err
	})
}

func TestTwoConsumersStoreARepeatedMessageOnce(t *testing.T) {
	same := receive("m", check(1, monitor.Up), check(2, monitor.Up))
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(service("api", "eu")),
		Actors:      faultwindow.Actors{"a": same, "b": same},
		Unscheduled: slices.Concat(usual, remote),
		Check:       rows(monitor.Up, monitor.Up),
	})
}

func TestAnOlderResultNeverOverwritesANewerStatus(t *testing.T) {
	older, newer := check(1, monitor.Down), check(2, monitor.Up)
	older.CheckedAt = newer.CheckedAt.Add(time.Minute) // The agent's clock stepped back.
	explore(t, faultwindow.Experiment{
		SetupFunc: given(service("api", "eu")),
		Actors:    faultwindow.Actors{"a": receive("older", older), "b": receive("newer", newer)},
		// The two keys differ.
		Unscheduled: slices.Concat(usual, remote, closing, []string{"INTO inbox", "INTO incidents", "INTO outbox", "UPDATE health_status"}),
		Check: faultwindow.All(
			faultwindow.Equal("SELECT status FROM health_status", monitor.Up), rows(monitor.Up, monitor.Down),
			either("SELECT count(*) FROM incidents", faultwindow.All(incidents(0, 1), queued(down, up)), queued())),
	})
}
