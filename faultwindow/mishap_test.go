package faultwindow_test

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	amqp "github.com/rabbitmq/amqp091-go"

	fw "github.com/tocsin/tocsin/faultwindow"
)

func TestKilledActorRunsNoHandler(t *testing.T) {
	t.Parallel()
	// It undoes its first write if the second fails, which is enough for a cut connection.
	const debit, credit, refund = "UPDATE t SET n = n - 1 WHERE id = 1", "UPDATE t SET n = n + 1 WHERE id = 2", "UPDATE t SET n = n + 1 WHERE id = 1"
	transfer := func(ctx context.Context, env fw.Env) error {
		err := statements(debit)(ctx, env)
		if err == nil && statements(credit)(ctx, env) != nil {
			err = statements(refund)(context.WithoutCancel(ctx), env)
		}
		return err
	}
	inApp := alone(twoRows, fw.Request("POST", "/", ""), nil)
	inApp.App = serving(func(ctx context.Context, pool *pgxpool.Pool) {
		_ = transfer(ctx, fw.Env{PostgresURL: pool.Config().ConnString()}) // the check sees a failure
	}, nil)
	for _, e := range []fw.Experiment{alone(twoRows, transfer, nil), brisk(inApp)} {
		e.Check, e.Faults = fw.Equal("SELECT sum(n) FROM t", 0), []fw.Fault{fw.BeforeCommit}
		fw.Explore(t, e)
		e.Faults, e.Expect, e.KeepGoing = []fw.Fault{fw.Kill}, fw.Violated, true
		result := fw.Explore(t, e)
		mustEqual(t, "schedules and violations", [2]int{result.Schedules, result.Violations}, [2]int{5, 2})
		mustContain(t, fw.Replay(t, e, result.Token).Timeline(), "✂ killed")
	}
}

func TestConsumerThatAcksFirstLosesItsMessageToAKill(t *testing.T) {
	t.Parallel()
	fw.Explore(t, brisk(expecting(fw.Violated, oneOrder(consuming(func(ctx context.Context, d amqp.Delivery, db *pgx.Conn) error {
		err := d.Ack(false)
		if err == nil {
			_, err = db.Exec(ctx, applyAlways, d.MessageId)
		}
		return err
	}), fw.Kill))))
	fw.Explore(t, brisk(oneOrder(applyThenAck(applyOnce), fw.Kill)))
}

func TestOnlyWhatIsDurableAndPersistentSurvivesARestartOfTheBroker(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode    uint8
		kind    string
		outcome fw.Outcome
	}{{amqp.Transient, "classic", fw.Violated}, {amqp.Persistent, "classic", fw.Held}, {amqp.Transient, "quorum", fw.Held}} {
		fw.Explore(t, fw.Experiment{
			QueueArguments: map[string]map[string]any{"orders": {"x-queue-type": c.kind}},
			Actors: fw.Actors{"a": declaring(func(ch *amqp.Channel) error {
				return ch.Publish("", "orders", false, false, amqp.Publishing{DeliveryMode: c.mode})
			})},
			Faults: []fw.Fault{fw.BrokerRestart}, Check: fw.QueueLength("orders", 1), Expect: c.outcome,
		})
	}
}

// retrying rejects a message if it cannot apply it, which sends it round a queue with a TTL.
func retrying(ttl time.Duration, fault fw.Fault) fw.Experiment {
	e := oneOrder(func(ctx context.Context, env fw.Env) error {
		return consuming(func(ctx context.Context, d amqp.Delivery, _ *pgx.Conn) error {
			if statements("UPDATE stock SET n = n + 1")(ctx, env) != nil {
				return d.Reject(false)
			}
			return d.Ack(false)
		})(ctx, env)
	}, fault)
	e.QueueArguments = map[string]map[string]any{
		"orders": {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "retry"},
		"retry":  {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "orders", "x-message-ttl": ttl.Milliseconds()},
	}
	return brisk(e)
}

func TestNoScheduleEndsWhileAMessageWaitsUnderATTL(t *testing.T) {
	t.Parallel()
	for _, ttl := range []time.Duration{1500 * time.Millisecond, time.Hour} {
		t.Run(ttl.String(), func(t *testing.T) {
			t.Parallel()
			lost, twice := retrying(ttl, fw.BeforeCommit), retrying(ttl, fw.AfterCommit)
			if ttl == time.Hour {
				mustContain(t, fw.Explore(t, twice).String(), "waited in retry under a TTL of 1h0m0s")
				lost.Passes, twice.Passes = ttl, ttl
			}
			fw.Explore(t, lost)
			twice.Expect = fw.Violated
			mustContain(t, fw.Replay(t, twice, fw.Explore(t, twice).Token).Reason, "expected 11, was 12")
		})
	}
}

func TestLostRejectBringsTheMessageBack(t *testing.T) {
	t.Parallel()
	e := oneOrder(consuming(func(_ context.Context, d amqp.Delivery, _ *pgx.Conn) error { return d.Reject(false) }))
	e.Check = fw.QueueLength("orders", 0)
	mustEqual(t, "deliveries", len(fw.Run(t, brisk(e), fw.Cut("consumer", fw.BeforeAck)).History.Matching("deliver")), 2)
}

func TestBindingAQueueIsAStep(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, fw.Experiment{
		Definitions: `{"exchanges": [{"name": "events", "type": "fanout", "durable": true}], "queues": [{"name": "mail", "durable": true}]}`,
		Actors: fw.Actors{
			"a": declaring(func(ch *amqp.Channel) error {
				return cmp.Or(declareQueue(ch, "mail", nil), ch.QueueBind("mail", "", "events", false, nil))
			}),
			"b": declaring(func(ch *amqp.Channel) error { return ch.Publish("events", "", false, false, amqp.Publishing{}) }),
		},
		Check: fw.QueueLength("mail", 1), Expect: fw.Violated,
	})
	mustEqual(t, "steps", result.History[0].Text()+", "+result.History[1].Text(), "publish to events, bind mail to events")
}

func TestLettingGoOfALockIsAStep(t *testing.T) {
	t.Parallel()
	for _, holder := range []fw.Actor{
		statements("SELECT pg_advisory_lock(1)"),
		statements("SELECT pg_advisory_lock(1)", "DISCARD ALL"),
		statements("BEGIN", "SELECT pg_advisory_xact_lock(1)"),
	} {
		result := fw.Explore(t, fw.Experiment{
			Setup: stock, Actors: fw.Actors{"a": holder, "b": statements("UPDATE stock SET n = 11 WHERE pg_try_advisory_xact_lock(1)")},
			Check: fw.Equal("SELECT n FROM stock", 11), Expect: fw.Violated, KeepGoing: true,
		})
		mustEqual(t, "schedules and violations", [2]int{result.Schedules, result.Violations}, [2]int{3, 1})
	}
}
