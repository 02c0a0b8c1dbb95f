package faultwindow_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/faultwindow"
)

// exampleT stands in for the *testing.T that an example does not have.
type exampleT struct{}

func (exampleT) Helper()                           {}
func (exampleT) Name() string                      { return "TestRestock" }
func (exampleT) Context() context.Context          { return context.Background() }
func (exampleT) Logf(string, ...any)               {}
func (exampleT) Fatalf(format string, args ...any) { fmt.Printf(format, args...) }

// restock loses updates: it reads, adds and writes.
func restock(ctx context.Context, env faultwindow.Env) error {
	conn, err := pgx.Connect(ctx, env.PostgresURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var n int
	if err := conn.QueryRow(ctx, "SELECT n FROM stock").Scan(&n); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "UPDATE stock SET n = $1", n+1)
	return err
}

// With no Check, the actors must end as they do when they run one after another.
func ExampleExplore() {
	var t exampleT
	result := faultwindow.Explore(t, faultwindow.Experiment{
		Setup:  "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)",
		Actors: faultwindow.Actors{"a": restock, "b": restock},
		Expect: faultwindow.Violated,
	})
	fmt.Println(result.Reason)
	for _, step := range result.History {
		fmt.Println(step.Actor, step.Text(), step.Args, step.Rows)
	}
	// Output:
	// no order of the actors, one after another, ends like this; against the closest (a, then b):
	//   stock (n): expected 12, was 11
	// a SELECT n FROM stock [] [[10]]
	// b SELECT n FROM stock [] [[10]]
	// b UPDATE stock SET n = $1 [11] []
	// a UPDATE stock SET n = $1 [11] []
}

func ExampleRun() {
	var t exampleT
	result := faultwindow.Run(t, faultwindow.Experiment{
		Setup:  "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)",
		Actors: faultwindow.Actors{"a": restock, "b": restock},
		Check:  faultwindow.Equal("SELECT n FROM stock", 12),
		Expect: faultwindow.Violated,
	},
		faultwindow.RunPast("a", "SELECT"),
		faultwindow.RunPast("b", "SELECT"),
		faultwindow.RunToEnd("a"),
	)
	fmt.Println(result.Reason)
	// Output: SELECT n FROM stock: expected 12, was 11
}

// A token pins a schedule that an exploration found.
func ExampleReplay() {
	var t exampleT
	experiment := faultwindow.Experiment{
		Setup:  "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)",
		Actors: faultwindow.Actors{"a": restock, "b": restock},
		Expect: faultwindow.Violated,
	}
	token := faultwindow.Explore(t, experiment).Token
	fmt.Println(token, faultwindow.Replay(t, experiment, token).Outcome)
	// Output: v2-ab2a-6bfe3d8f violated
}

// The server commits, the answer is lost, and the caller tries again.
func ExampleCut() {
	var t exampleT
	result := faultwindow.Run(t, faultwindow.Experiment{
		Setup:   "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)",
		Actors:  faultwindow.Actors{"a": restock},
		Restart: []string{"a"},
		Check:   faultwindow.Equal("SELECT n FROM stock", 11),
		Expect:  faultwindow.Violated,
	}, faultwindow.Cut("a", faultwindow.AfterCommit))
	fmt.Println(result.Reason)
	// Output: SELECT n FROM stock: expected 11, was 12
}

// A check can look at the data, the history and the actors' results.
func ExampleObserver() {
	var t exampleT
	result := faultwindow.Explore(t, faultwindow.Experiment{
		Setup:  "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)",
		Actors: faultwindow.Actors{"a": restock, "b": restock},
		Check: func(_ context.Context, o *faultwindow.Observer) error {
			updates := len(o.History.Matching("UPDATE"))
			if added := o.Int("SELECT n FROM stock") - 10; added != updates {
				return fmt.Errorf("%d updates added %d", updates, added)
			}
			return nil
		},
		KeepGoing: true,
		Expect:    faultwindow.Violated,
	})
	fmt.Printf("%s, in %d of %d schedules\n", result.Reason, result.Violations, result.Schedules)
	// Output: 2 updates added 1, in 2 of 4 schedules
}

// A consumer that is not idempotent applies a message twice when its ack is lost.
func Example_consumer() {
	consume := func(ctx context.Context, env faultwindow.Env) error {
		broker, err := amqp.Dial(env.AMQPURL)
		if err != nil {
			return err
		}
		defer broker.Close()
		channel, err := broker.Channel()
		if err != nil {
			return err
		}
		deliveries, err := channel.Consume("deliveries", "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		for delivery := range deliveries {
			if err := restock(ctx, env); err != nil {
				return err
			}
			if err := delivery.Ack(false); err != nil {
				return err
			}
		}
		return errors.New("the connection was lost")
	}

	var t exampleT
	result := faultwindow.Explore(t, faultwindow.Experiment{
		Setup:   "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)",
		Queues:  faultwindow.Queues{"deliveries": {{ID: "m1"}}},
		Workers: faultwindow.Actors{"consumer": consume},
		Restart: []string{"consumer"},
		Faults:  []faultwindow.Fault{faultwindow.BeforeAck},
		Check:   faultwindow.Equal("SELECT n FROM stock", 11),
		Expect:  faultwindow.Violated,
	})
	fmt.Println(result.Reason)
	for _, step := range result.History.Matching("deliver") {
		fmt.Println(step.Message.ID, "redelivered:", step.Message.Redelivered)
	}
	// Output:
	// SELECT n FROM stock: expected 11, was 12
	// m1 redelivered: false
	// m1 redelivered: true
}
