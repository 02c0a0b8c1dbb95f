package faultwindow_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	fw "github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// leavesNothing runs a broken experiment, and then looks for its goroutines (a listening proxy
// has one), database and virtual host. It cannot run beside other tests.
func leavesNothing(t *testing.T, e fw.Experiment, script ...fw.Move) fw.Result {
	t.Helper()
	postgres, err := servers.SharedPostgres(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	broker, err := servers.SharedRabbitMQ(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var proxied *url.URL
	var vhost string
	a := e.Actors["a"]
	e.AMQP, e.Expect, e.Actors["a"] = true, fw.Broken, func(ctx context.Context, env fw.Env) (err error) {
		vhost = env.AMQPURL[strings.LastIndex(env.AMQPURL, "/")+1:]
		proxied, err = url.Parse(env.PostgresURL)
		return errors.Join(err, a(ctx, env))
	}
	result := fw.Run(t, e, script...)
	databases, err := postgres.Databases(t.Context())
	vhosts, err2 := broker.VirtualHosts(t.Context())
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	for _, name := range append(databases, vhosts...) {
		if name == proxied.Path[1:] || name == vhost {
			t.Errorf("%s is left behind", name)
		}
	}
	return result
}

func TestPanickingActorIsBroken(t *testing.T) {
	e := pair(locking)
	e.MayFail, e.Actors["a"] = []string{"a"}, connected(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "BEGIN; LOCK stock")
		_, err2 := conn.Exec(ctx, "TABLE stock")
		panic(errors.Join(err, err2, errors.New("out of cheese")))
	})
	result := leavesNothing(t, e, fw.RunPast("a", "LOCK"), fw.RunUntilBlocked("b"), fw.RunToEnd("a"))
	mustContain(t, result.Reason, "a: panic: out of cheese", "broken_test.go")
}

func TestActorThatNeverReturnsIsBroken(t *testing.T) {
	e := pair(adding)
	e.Timeouts.Actor, e.Actors["a"] = 300*time.Millisecond, func(ctx context.Context, _ fw.Env) error {
		<-ctx.Done()
		return nil
	}
	mustContain(t, leavesNothing(t, e).Reason, "actor timeout (300ms): a neither took a step nor returned")
}

func TestUnreachableBarrierNamesHolderAndWaiter(t *testing.T) {
	result := leavesNothing(t, pair(locking), fw.RunPast("a", "SELECT"), fw.RunPast("b", "SELECT"))
	mustContain(t, result.Reason, "move 2", "barrier is unreachable: b waits in “SELECT n FROM stock FOR UPDATE” for a lock that a holds")
}

func TestStoppedServerIsBrokenEvenWhenTheActorMayFail(t *testing.T) {
	server := servers.OwnPostgres(t, nil)
	t.Setenv(servers.PostgresVariable, server.URL)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	e := expecting(fw.Broken, pair(losing))
	e.MayFail, e.Check = []string{"a", "b"}, func(context.Context, *fw.Observer) error { return errors.New("no") }
	result := fw.Run(t, e, fw.RunPast("a", "SELECT"), fw.Observe(func(context.Context, *fw.Observer) error { return server.Stop() }))
	mustContain(t, result.String(), "broken: PostgreSQL is unreachable", "faultwindow clean")
	mustContain(t, fw.Explore(t, e).Reason, "PostgreSQL is unreachable")
}

func TestBrokerThatGoesAwayIsBroken(t *testing.T) {
	broker, err := servers.SharedRabbitMQ(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	// A second broker takes long to start, so the way to the shared one is closed instead.
	address, err := url.Parse(broker.URL)
	if err != nil {
		t.Fatal(err)
	}
	target := address.Host
	way := gate.NewDoors(func(_ context.Context, client net.Conn, _ *gate.Conn, _ func()) {
		if server, err := net.Dial("tcp", target); err == nil {
			defer server.Close()
			go func() { _, _ = io.Copy(client, server) }()
			_, _ = io.Copy(server, client)
		}
	})
	address.Host, err = way.Open("all")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(servers.AMQPVariable, address.String())
	t.Setenv(servers.ManagementVariable, broker.ManagementURL)
	result := fw.Run(t, expecting(fw.Broken, oneOrder(applyThenAck(applyAlways))),
		fw.RunTo("consumer", "ack"), fw.Observe(func(context.Context, *fw.Observer) error { return way.Close() }))
	mustContain(t, result.String(), "broken: RabbitMQ is unreachable")
}

func TestActorThatIgnoresItsContextIsNamed(t *testing.T) {
	t.Parallel()
	free := make(chan struct{})
	defer close(free)
	e := expecting(fw.Broken, alone("", func(context.Context, fw.Env) error { <-free; return nil }, nil))
	e.Timeouts.Actor = 100 * time.Millisecond
	mustContain(t, fw.Explore(t, e).Reason, "actor timeout", "a is still running")
}

func TestWhatBreaksAnExperimentIsNeverAViolation(t *testing.T) {
	t.Parallel()
	type experiment = *fw.Experiment
	for want, spoil := range map[string]func(experiment){
		"the set-up failed: ERROR: syntax error": func(e experiment) { e.Setup = "CRATE TABLE" },
		`column "m" does not exist`:              func(e experiment) { e.Check = fw.Equal("SELECT m FROM stock", 12) },
		"not one integer": func(e experiment) {
			e.Check = func(_ context.Context, o *fw.Observer) error { o.Int("TABLE stock"); return nil }
		},
		"the check could not run: panic":           func(e experiment) { e.Check = func(context.Context, *fw.Observer) error { panic("oops") } },
		"does not use AMQP":                        func(e experiment) { e.Check = fw.QueueLength("orders", 0) },
		"b failed, and is not declared":            func(e experiment) { e.Actors["b"] = statements("SELECT 1 / 0") },
		"before-ack was asked for and never fired": func(e experiment) { e.Faults = []fw.Fault{fw.BeforeAck} },
		"needs 1 to 26 actors":                     func(e experiment) { e.Actors = nil },
		`two actors are named "a"`:                 func(e experiment) { e.Workers = fw.Actors{"a": adding} },
		`names "c", which is no actor`:             func(e experiment) { e.Restart = []string{"c"} },
		"grow in the order":                        func(e experiment) { e.Timeouts = fw.Timeouts{Lock: time.Minute, Actor: time.Second} },
		"longer than 3 steps":                      func(e experiment) { e.MaxSteps = 3 },
		"needs an App":                             func(e experiment) { e.Actors["b"] = fw.Request("GET", "/", "") },
		"statement timeout (200ms)": func(e experiment) {
			e.Timeouts.Statement, e.Actors["a"] = 200*time.Millisecond, statements("SELECT pg_sleep(60)")
		},
		"lock timeout (200ms): a waits": func(e experiment) {
			e.Timeouts.Lock, e.Timeouts.Statement = 200*time.Millisecond, time.Minute
			var stranger *pgx.Conn
			e.BeforeEach = func(ctx context.Context, env fw.Env) (err error) {
				if stranger, err = pgx.Connect(ctx, env.PostgresURL); err == nil {
					_, err = stranger.Exec(ctx, "BEGIN; LOCK stock")
				}
				return err
			}
			a := e.Actors["a"]
			e.Actors["a"] = func(ctx context.Context, env fw.Env) error {
				defer stranger.Close(context.WithoutCancel(ctx)) // so that a void run can be tried again
				return a(ctx, env)
			}
		},
		"b took no step":                    func(e experiment) { e.Actors["b"], e.Check = statements("SET work_mem = '5MB'"), fw.All() },
		"compared nothing that was written": func(e experiment) { e.Check, e.Ignore = nil, []string{"stock.n"} },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			e := expecting(fw.Violated, pair(adding))
			spoil(&e)
			r := &recorder{T: t}
			mustEqual(t, "outcome", fw.Explore(r, e).Outcome, fw.Broken)
			mustContain(t, r.failure, want)
		})
	}
}
