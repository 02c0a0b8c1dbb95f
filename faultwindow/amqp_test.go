package faultwindow_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	amqp "github.com/rabbitmq/amqp091-go"

	fw "github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

const inbox = stock + "; CREATE TABLE inbox (id text PRIMARY KEY)"

func onChannel(f func(context.Context, *amqp.Channel, *pgx.Conn) error) fw.Actor {
	return func(ctx context.Context, env fw.Env) error {
		broker, err := amqp.Dial(env.AMQPURL)
		if err != nil {
			return err
		}
		defer broker.Close()
		ch, err := broker.Channel()
		if err != nil {
			return err
		}
		return connected(func(ctx context.Context, db *pgx.Conn) error { return f(ctx, ch, db) })(ctx, env)
	}
}

func consuming(handle func(context.Context, amqp.Delivery, *pgx.Conn) error) fw.Actor {
	return onChannel(func(ctx context.Context, ch *amqp.Channel, db *pgx.Conn) error {
		deliveries, err := ch.Consume("orders", "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		for d := range deliveries {
			if err := handle(ctx, d, db); err != nil {
				return err
			}
		}
		return errors.New("the subscription ended")
	})
}

func applyThenAck(sql string) fw.Actor {
	return consuming(func(ctx context.Context, d amqp.Delivery, db *pgx.Conn) error {
		if _, err := db.Exec(ctx, sql, d.MessageId); err != nil {
			return err
		}
		return d.Ack(false)
	})
}

const (
	applyAlways = "UPDATE stock SET n = n + 1 WHERE $1 <> ''"
	applyOnce   = "WITH new AS (INSERT INTO inbox VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1) UPDATE stock SET n = n + 1 FROM new"
)

func oneOrder(consumer fw.Actor, faults ...fw.Fault) fw.Experiment {
	return fw.Experiment{
		Setup: inbox, Queues: fw.Queues{"orders": {{ID: "m1", Body: "restock"}}},
		Workers: fw.Actors{"consumer": consumer}, Restart: []string{"consumer"}, Faults: faults,
		Check: fw.All(fw.Equal("SELECT n FROM stock", 11), fw.QueueLength("orders", 0)),
	}
}

func declaring(f func(*amqp.Channel) error) func(context.Context, fw.Env) error {
	return onChannel(func(_ context.Context, ch *amqp.Channel, _ *pgx.Conn) error { return f(ch) })
}

func declareQueue(ch *amqp.Channel, name string, args amqp.Table) error {
	_, err := ch.QueueDeclare(name, true, false, false, false, args)
	return err
}

func TestLostAckRedeliversTheSameMessage(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, expecting(fw.Violated, oneOrder(applyThenAck(applyAlways), fw.BeforeAck)))
	mustContain(t, result.String(), "expected 11, was 12", "✂ before-ack", "redelivered", "after 1 restart")
	deliveries := result.History.Matching("deliver")
	want := fw.Message{ID: "m1", Body: "restock", RoutingKey: "orders", Queue: "orders"}
	mustEqual(t, "first delivery", deliveries[0].Message, want)
	want.Redelivered = true
	mustEqual(t, "second delivery", deliveries[1].Message, want)
}

func TestInboxHoldsUnderEveryFaultOnBothKindsOfQueue(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"classic", "quorum"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			e := oneOrder(applyThenAck(applyOnce), fw.BeforeAck, fw.BeforeCommit, fw.AfterCommit)
			e.Queues, e.AMQP = nil, true
			e.SetupFunc = declaring(func(ch *amqp.Channel) error {
				return errors.Join(declareQueue(ch, "orders", amqp.Table{"x-queue-type": kind}), ch.Publish("", "orders", false, false, amqp.Publishing{MessageId: "m1"}))
			})
			mustEqual(t, "schedules", fw.Explore(t, e).Schedules, 4)
		})
	}
}

func TestAckThatIsNotWaitedForStillComesBeforeTheNextStatement(t *testing.T) {
	t.Parallel()
	ackFirst := consuming(func(ctx context.Context, d amqp.Delivery, db *pgx.Conn) error {
		err := d.Ack(false)
		if err == nil {
			_, err = db.Exec(ctx, applyAlways, d.MessageId)
		}
		return err
	})
	result := fw.Explore(t, expecting(fw.Violated, oneOrder(ackFirst, fw.BeforeCommit)))
	mustContain(t, result.Reason, "expected 11, was 10")
	mustEqual(t, "third step", result.History[2].Text(), "ack m1 from orders")
}

func TestSlowConsumerIsNotTakenForAnIdleOne(t *testing.T) {
	t.Parallel()
	slow := consuming(func(ctx context.Context, d amqp.Delivery, db *pgx.Conn) error {
		time.Sleep(150 * time.Millisecond) // its work
		_, err := db.Exec(ctx, applyAlways, d.MessageId)
		return errors.Join(err, d.Ack(false))
	})
	fw.Explore(t, oneOrder(slow))
}

// relay polls an outbox for ever.
func relay(confirms bool) fw.Actor {
	return onChannel(func(ctx context.Context, ch *amqp.Channel, db *pgx.Conn) error {
		if confirms {
			if err := ch.Confirm(false); err != nil {
				return err
			}
		}
		for {
			var id string
			err := db.QueryRow(ctx, "SELECT id FROM outbox WHERE NOT sent AND now() < $1 LIMIT 1", time.Now().Add(time.Hour)).Scan(&id)
			if errors.Is(err, pgx.ErrNoRows) {
				continue
			} else if err != nil {
				return err
			}
			confirm, err := ch.PublishWithDeferredConfirm("", "orders", false, false, amqp.Publishing{MessageId: id})
			if err != nil || confirms && !confirm.Wait() {
				return errors.Join(err, errors.New("not confirmed"))
			}
			if _, err := db.Exec(ctx, "UPDATE outbox SET sent = true WHERE id = $1", id); err != nil {
				return err
			}
		}
	})
}

func outbox(confirms bool, faults ...fw.Fault) fw.Experiment {
	return fw.Experiment{
		Setup: inbox + "; CREATE TABLE outbox (id text, sent bool DEFAULT false)", Queues: fw.Queues{"orders": nil},
		Actors:  fw.Actors{"app": statements("INSERT INTO outbox VALUES ('m1')")},
		Workers: fw.Actors{"relay": relay(confirms)}, Restart: []string{"relay"}, Faults: faults,
		Check: fw.QueueLength("orders", 1),
	}
}

func TestPublishWithoutConfirmCanBeLost(t *testing.T) {
	t.Parallel()
	mustContain(t, fw.Explore(t, expecting(fw.Violated, outbox(false, fw.BeforePublish))).Reason, "expected 1, was 0")
	mustEqual(t, "complete", fw.Explore(t, outbox(true, fw.BeforePublish)).Complete, true)
}

func TestLostConfirmMakesADuplicateThatIsNotFlagged(t *testing.T) {
	t.Parallel()
	e := outbox(true)
	var left []fw.Message
	e.Check = func(_ context.Context, o *fw.Observer) error { left = o.Messages("orders"); return nil }
	result := fw.Run(t, e, fw.RunToEnd("app"), fw.Cut("relay", fw.BeforeConfirm))
	if len(left) != 2 || left[0] != left[1] || left[1].Redelivered {
		t.Errorf("the queue holds %+v", left)
	}
	publishes := result.History.Matching("publish")
	if publishes[0].Confirmed || !publishes[1].Confirmed {
		t.Errorf("the publishes are %+v", publishes)
	}
}

func TestOutboxRelayAndConsumerTogetherApplyOnce(t *testing.T) {
	t.Parallel()
	e := outbox(true, fw.BeforeConfirm, fw.BeforeAck)
	e.Workers["consumer"], e.Restart = applyThenAck(applyOnce), []string{"relay", "consumer"}
	e.Check = fw.All(fw.Equal("SELECT n FROM stock", 11), fw.QueueLength("orders", 0))
	mustEqual(t, "schedules", fw.Sample(t, e, 20, 1).Schedules, 20)
}

func TestRejectedMessageReachesItsDeadLetterQueue(t *testing.T) {
	t.Parallel()
	fw.Explore(t, fw.Experiment{
		Queues: fw.Queues{"dead": nil},
		SetupFunc: declaring(func(ch *amqp.Channel) error {
			return errors.Join(declareQueue(ch, "orders", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}),
				ch.Publish("", "orders", false, false, amqp.Publishing{MessageId: "poison"}))
		}),
		Workers: fw.Actors{"consumer": consuming(func(_ context.Context, d amqp.Delivery, _ *pgx.Conn) error { return d.Reject(!d.Redelivered) })},
		Check:   fw.All(fw.QueueLength("orders", 0), fw.QueueLength("dead", 1)),
	})
}

func TestLargeBodiesReturnsAndLateConfirmModePassUnchanged(t *testing.T) {
	t.Parallel()
	body := strings.Repeat("0123456789", 100_000) // several frames
	result := fw.Explore(t, fw.Experiment{
		Queues: fw.Queues{"orders": nil},
		Actors: fw.Actors{"a": onChannel(func(_ context.Context, ch *amqp.Channel, _ *pgx.Conn) error {
			returns := ch.NotifyReturn(make(chan amqp.Return, 2))
			err := errors.Join(
				ch.Publish("", "nowhere", false, false, amqp.Publishing{MessageId: "dropped"}),
				ch.Publish("", "orders", false, false, amqp.Publishing{MessageId: "big", Headers: amqp.Table{"k": "v"}, Priority: 1, Body: []byte(body)}),
				ch.Confirm(false))
			if err != nil {
				return err
			}
			confirm, err := ch.PublishWithDeferredConfirm("", "nowhere", true, false, amqp.Publishing{MessageId: "returned"})
			if err != nil || !confirm.Wait() || (<-returns).MessageId != "returned" {
				return errors.Join(err, errors.New("wrong confirm or return"))
			}
			if d, _, err := ch.Get("orders", true); err != nil || string(d.Body) != body {
				return errors.Join(err, errors.New("wrong body"))
			}
			return nil
		})},
		Check: fw.QueueLength("orders", 0),
	})
	h := result.History
	if !h[0].Unrouted || h[1].Confirmed || h[1].Message.ID != "big" || !h[2].Confirmed || !h[2].Unrouted || h[3].Message.ID != "big" {
		t.Errorf("the history is:\n%s", result.Timeline())
	}
}

func TestEachScheduleStartsWithTheSameQueuesAndBindings(t *testing.T) {
	t.Parallel()
	take := func(queue string) fw.Actor {
		return onChannel(func(_ context.Context, ch *amqp.Channel, _ *pgx.Conn) error {
			d, ok, err := ch.Get(queue, false)
			if err != nil || !ok || d.Exchange != "events" || d.RoutingKey != "key" || d.Redelivered || d.MessageCount != 0 || d.Headers["k"] != "v" {
				return errors.Join(err, errors.New("not the seed message"))
			}
			// Left behind, the binding would double the other queue's seed, and the queue would fill up.
			return errors.Join(declareQueue(ch, "own", nil), ch.QueueBind("own", "", "events", false, nil), ch.Publish("", "own", false, false, amqp.Publishing{}))
		})
	}
	result := fw.Explore(t, fw.Experiment{
		Queues: fw.Queues{"left": nil, "right": nil},
		SetupFunc: declaring(func(ch *amqp.Channel) error {
			return errors.Join(ch.ExchangeDeclare("events", "fanout", true, false, false, false, nil),
				ch.QueueBind("left", "", "events", false, nil), ch.QueueBind("right", "", "events", false, nil),
				ch.Publish("events", "key", false, false, amqp.Publishing{Headers: amqp.Table{"k": "v"}}))
		}),
		Actors: fw.Actors{"a": take("left"), "b": take("right")},
		Check:  fw.All(fw.QueueLength("own", 2), fw.QueueLength("left", 1)),
	})
	mustEqual(t, "schedules", result.Schedules, 54)
}

func TestHeartbeatsKeepAHeldConnectionAlive(t *testing.T) {
	t.Parallel()
	const heartbeat = 2 // seconds; the broker hangs up after three silent ones at the most
	direct := servers.AMQPURL(t)
	getting := declaring(func(ch *amqp.Channel) error { _, _, err := ch.Get("orders", true); return err })
	fw.Run(t, fw.Experiment{
		Queues: fw.Queues{"orders": {{ID: "m1"}}}, Check: fw.QueueLength("orders", 0),
		Actors: fw.Actors{"a": func(ctx context.Context, env fw.Env) error {
			env.AMQPURL += fmt.Sprint("?heartbeat=", heartbeat)
			return getting(ctx, env)
		}},
	}, fw.RunTo("a", "get"), fw.Observe(func(ctx context.Context, _ *fw.Observer) error {
		// The held one has now waited for as long as the broker bears with silence.
		return awaitHangUpOnSilence(ctx, direct, heartbeat*time.Second)
	}))
}

// muted is a connection that drops what is written to it, once it is told to.
type muted struct {
	net.Conn
	on atomic.Bool
}

func (m *muted) Write(p []byte) (int, error) {
	if m.on.Load() {
		return len(p), nil
	}
	return m.Conn.Write(p)
}

// awaitHangUpOnSilence returns when the broker has ended a connection for sending no heartbeats.
func awaitHangUpOnSilence(ctx context.Context, url string, heartbeat time.Duration) error {
	socket := new(muted)
	conn, err := amqp.DialConfig(url, amqp.Config{Heartbeat: heartbeat, Dial: func(network, address string) (_ net.Conn, err error) {
		socket.Conn, err = net.Dial(network, address)
		return socket, err
	}})
	if err != nil {
		return err
	}
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	socket.on.Store(true)
	select {
	case <-closed:
		return nil
	case <-ctx.Done():
		return errors.Join(ctx.Err(), socket.Close())
	}
}

func TestQueueThatACheckDeclaredIsGoneInTheNextSchedule(t *testing.T) {
	t.Parallel()
	publish := onChannel(func(_ context.Context, ch *amqp.Channel, _ *pgx.Conn) error {
		return ch.Publish("", "later", false, false, amqp.Publishing{})
	})
	declare := declaring(func(ch *amqp.Channel) error { return declareQueue(ch, "later", nil) })
	result := fw.Explore(t, fw.Experiment{
		AMQP: true, Actors: fw.Actors{"a": publish, "b": publish},
		Check: fw.All(func(ctx context.Context, o *fw.Observer) error { return declare(ctx, o.Env) }, fw.QueueLength("later", 0)),
	})
	mustEqual(t, "schedules", result.Schedules, 2)
}

func TestAckOnAnotherChannelIsRecordedAsRefused(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, fw.Experiment{
		Queues: fw.Queues{"orders": nil},
		Actors: fw.Actors{"a": onChannel(func(_ context.Context, ch *amqp.Channel, _ *pgx.Conn) error { return ch.Ack(1, false) })},
		Check:  fw.QueueLength("orders", 0),
	})
	mustContain(t, result.History[0].Error, "406", "unknown delivery tag 1")
}

func TestAClientReachesTheExperimentsVirtualHostWhicheverItNames(t *testing.T) {
	t.Parallel()
	other, err := amqp.ParseURI(servers.AMQPURL(t))
	if err != nil {
		t.Fatal(err)
	}
	purge := declaring(func(ch *amqp.Channel) error { _, err := ch.QueuePurge("orders", false); return err })
	fw.Explore(t, fw.Experiment{
		Queues: fw.Queues{"orders": {{ID: "m1"}}}, Check: fw.QueueLength("orders", 0),
		Actors: fw.Actors{"a": func(ctx context.Context, env fw.Env) error {
			env.AMQPURL = env.AMQPURL[:strings.LastIndex(env.AMQPURL, "/")+1] + other.Vhost
			return purge(ctx, env)
		}},
	})
}

func TestChannelMayTurnTransactionalAfterAPublish(t *testing.T) {
	t.Parallel()
	fw.Explore(t, fw.Experiment{
		Queues: fw.Queues{"orders": nil}, Check: fw.QueueLength("orders", 2),
		Actors: fw.Actors{"a": declaring(func(ch *amqp.Channel) error {
			publish := func() error { return ch.Publish("", "orders", false, false, amqp.Publishing{}) }
			return errors.Join(publish(), ch.Tx(), publish(), ch.TxCommit())
		})},
	})
}

func TestSeededMessageHasItsHeaders(t *testing.T) {
	t.Parallel()
	fw.Explore(t, fw.Experiment{
		Queues: fw.Queues{"orders": {{Headers: `{"tries": 2, "by": ["a"]}`}}}, Check: fw.QueueLength("orders", 0),
		Actors: fw.Actors{"a": declaring(func(ch *amqp.Channel) error {
			d, _, err := ch.Get("orders", true)
			mustEqual(t, "headers", fmt.Sprintf("%#v %v", d.Headers["tries"], d.Headers["by"]), "2 [a]")
			return err
		})},
	})
}
