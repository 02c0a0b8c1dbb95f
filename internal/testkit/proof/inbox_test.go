package proof_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const results = "results"

func onChannel(env faultwindow.Env, use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(env.AMQPURL)
	if err != nil {
		return err
	}
	ch, err := conn.Channel()
	if err == nil {
		err = use(ch)
	}
	return errors.Join(err, conn.Close())
}

// sent starts an experiment with the messages of the agent at eu in the queue.
func sent(messages ...amqp.Publishing) faultwindow.Actor {
	return func(ctx context.Context, env faultwindow.Env) error {
		return errors.Join(given(service("api", "eu"))(ctx, env), onChannel(env, func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(results, true, false, false, false, nil)
			for _, m := range messages {
				err = errors.Join(err, ch.PublishWithContext(ctx, "", results, false, false, m))
			}
			return err
		}))
	}
}

func message(t *testing.T, checks ...monitor.Result) amqp.Publishing {
	t.Helper()
	for i := range checks {
		checks[i].Location = "eu"
	}
	m, err := broker.ResultsMessage(checks...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// consumer takes one message, if there is one.
func consumer(ctx context.Context, env faultwindow.Env) error {
	return onChannel(env, func(ch *amqp.Channel) error {
		return instance(func(ctx context.Context, s *store.Store) error {
			_, err := broker.NewInbox(s, quiet).Round(ctx, ch, results)
			return err
		})(ctx, env)
	})
}

func TestAMessageIsStoredOnceWhateverBecomesOfItsCommitAndItsAck(t *testing.T) {
	explore(t, faultwindow.Experiment{
		AMQP: true, SetupFunc: sent(message(t, check(1, monitor.Down), check(2, monitor.Up))),
		Actors:  faultwindow.Actors{"consumer": consumer},
		Restart: []string{"consumer"},
		Faults:  append([]faultwindow.Fault{faultwindow.BeforeAck}, aroundCommits...), MaxFaults: 2,
		Check: faultwindow.All(rows(monitor.Down, monitor.Up), incidents(0, 1), queued(down, up), faultwindow.QueueLength(results, 0)),
	})
}

// An agent that missed a confirm sends the message again, under the same id.
func TestTwoConsumersStoreARepeatedMessageOnce(t *testing.T) {
	t.Parallel()
	m := message(t, check(1, monitor.Up), check(2, monitor.Up))
	faultwindow.Run(t, faultwindow.Experiment{
		AMQP: true, SetupFunc: sent(m, m),
		Actors: faultwindow.Actors{"a": consumer, "b": consumer},
		Check:  faultwindow.All(rows(monitor.Up, monitor.Up), faultwindow.QueueLength(results, 0)),
	}, faultwindow.RunTo("a", "COMMIT"), faultwindow.RunUntilBlocked("b"))
}

func TestAnOlderResultNeverOverwritesANewerStatus(t *testing.T) {
	older, newer := check(1, monitor.Down), check(2, monitor.Up)
	older.CheckedAt = newer.CheckedAt.Add(time.Minute) // The agent's clock stepped back.
	explore(t, faultwindow.Experiment{
		AMQP: true, SetupFunc: sent(message(t, older), message(t, newer)),
		Actors: faultwindow.Actors{"a": consumer, "b": consumer},
		// The two keys differ.
		Unscheduled: slices.Concat(usual, []string{"INTO inbox", "INTO incidents", "INTO outbox", "UPDATE health_status"}),
		Check: faultwindow.All(
			faultwindow.Equal("SELECT status FROM health_status", monitor.Up), rows(monitor.Up, monitor.Down),
			either("SELECT count(*) FROM incidents", faultwindow.All(incidents(0, 1), queued(down, up)), queued())),
	})
}
