package faultwindow_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	amqp "github.com/rabbitmq/amqp091-go"

	fw "github.com/tocsin/tocsin/faultwindow"
)

// wallet serves one request, which spends the whole balance. It migrates when it starts.
func wallet(lock string, answerFirst bool, starts *int) func(context.Context, fw.Env) (fw.App, error) {
	return func(ctx context.Context, env fw.Env) (fw.App, error) {
		*starts++
		pool, err := pgxpool.New(ctx, env.PostgresURL)
		if err != nil {
			return fw.App{}, err
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answered := false
			err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				var balance int
				if err := tx.QueryRow(ctx, "SELECT balance FROM wallet "+lock).Scan(&balance); err != nil {
					return err
				}
				if balance < 100 || r.Header.Get("X-Amount") != "100" {
					w.WriteHeader(http.StatusPaymentRequired)
					answered = true
					return nil
				}
				_, err := tx.Exec(ctx, "UPDATE wallet SET balance = $1, changed = clock_timestamp()", balance-100)
				if err == nil && answerFirst {
					w.Header().Set("Content-Length", "0")
					answered = true
					return http.NewResponseController(w).Flush()
				}
				return err
			})
			if err != nil && !answered {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}))
		_, err = pool.Exec(ctx, "CREATE TABLE wallet (balance int, changed timestamptz); INSERT INTO wallet VALUES (100)")
		return fw.App{URL: server.URL, Stop: func() { server.Close(); pool.Close() }}, err
	}
}

var twoSpends = fw.Actors{"a": fw.Request("POST", "/spend", "", "X-Amount: 100"), "b": fw.Request("POST", "/spend", "", "X-Amount: 100")}

func TestDoubleSpendIsFoundWithNoCheckWritten(t *testing.T) {
	t.Parallel()
	starts := 0
	result := fw.Explore(t, fw.Experiment{App: wallet("", false, &starts), Actors: twoSpends, Expect: fw.Violated})
	mustContain(t, result.String(), "expected (HTTP 402, ), was (HTTP 200, )", "wallet.changed")
	mustEqual(t, "starts of the app", starts, 1)
}

func TestAppThatLocksHoldsAlsoWhenItAnswersBeforeItCommits(t *testing.T) {
	t.Parallel()
	for _, answerFirst := range []bool{false, true} {
		result := fw.Explore(t, fw.Experiment{App: wallet("FOR UPDATE", answerFirst, new(int)), Actors: twoSpends})
		mustEqual(t, "schedules", result.Schedules, 6)
	}
}

func TestRequestThatNeverReachesTheDatabaseIsBroken(t *testing.T) {
	t.Parallel()
	e := fw.Experiment{
		App: func(context.Context, fw.Env) (fw.App, error) {
			server := httptest.NewServer(http.NotFoundHandler())
			return fw.App{URL: server.URL, Stop: server.Close}, nil
		},
		Actors: twoSpends,
	}
	mustContain(t, fw.Explore(t, expecting(fw.Broken, e)).String(), "a: answered 404 before any step", "page not found")
	e.MayFail = []string{"a", "b"}
	mustContain(t, fw.Explore(t, expecting(fw.Broken, e)).Reason, "a took no step in any schedule, and was answered 404")
	e.MayIdle, e.Check = e.MayFail, fw.All()
	fw.Explore(t, e)
}

func TestAppSurvivesCutsOfItsPooledConnections(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, fw.Experiment{App: wallet("FOR UPDATE", false, new(int)), Actors: twoSpends, Faults: []fw.Fault{fw.BeforeCommit, fw.AfterCommit}})
	mustEqual(t, "schedules", result.Schedules, 6*5) // each of two commits in two ways, or none
}

func TestAppsOwnConsumerGetsAColumn(t *testing.T) {
	t.Parallel()
	result := fw.Explore(t, fw.Experiment{
		Setup: stock, Queues: fw.Queues{"orders": nil},
		App: func(ctx context.Context, env fw.Env) (fw.App, error) {
			ready, failed := make(chan struct{}), make(chan error, 1)
			go func() {
				failed <- onChannel(func(ctx context.Context, ch *amqp.Channel, db *pgx.Conn) error {
					deliveries, err := ch.ConsumeWithContext(ctx, "orders", "", false, false, false, false, nil)
					for close(ready); err == nil; {
						d, ok := <-deliveries
						if !ok {
							break
						}
						_, err = db.Exec(ctx, applyAlways, d.MessageId)
						if err == nil {
							err = d.Ack(false)
						}
					}
					return err
				})(ctx, env)
			}()
			select {
			case <-ready:
				return fw.App{}, nil
			case err := <-failed:
				return fw.App{}, fmt.Errorf("consuming: %w", err)
			}
		},
		Actors: fw.Actors{"a": declaring(func(ch *amqp.Channel) error {
			return ch.Publish("", "orders", false, false, amqp.Publishing{MessageId: "m1"})
		})},
		Check: fw.Equal("SELECT n FROM stock", 11),
	})
	mustEqual(t, "the app's steps", len(result.History.By("(app)")), 3)
}
