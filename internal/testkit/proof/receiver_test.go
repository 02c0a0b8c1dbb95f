package proof_test

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/deliver/relay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store"
)

// cached is what the relays' store reads only if it has not done so in an earlier schedule.
var cached = []string{"FROM settings", "SELECT value FROM counters", "SELECT definition"}

// relayHints is the constants and the bookkeeping of a delivery, and the looks for work, which decide
// nothing. Both relays then look before either claims, which is when a look is most out of date.
var relayHints = slices.Concat(cached, []string{"SELECT statement_timestamp()", "outbox_attempts", "WITH RECURSIVE hop"})

// receiver serves the channel ops, and writes down what it gets. That makes each
// send a step: a relay can be frozen in the middle of it, and a fault there is a
// request, or an answer, that was lost.
type receiver struct {
	channel func(url string) monitor.Channel
	// store stays connected for the relays, which halves the cost of a schedule.
	store *store.Store
}

func (r *receiver) start(ctx context.Context, env faultwindow.Env) (app faultwindow.App, err error) {
	r.store, err = store.Connect(env.PostgresURL)
	if err != nil {
		return app, err
	}
	db, err := sql.Open("pgx", env.PostgresURL)
	if err != nil {
		return app, errors.Join(err, r.store.Close())
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err == nil {
			_, err = db.ExecContext(ctx, "INSERT INTO received (id, type) SELECT $1, unnest($2::text[])", req.Header.Get("Webhook-Id"), eventsIn(body))
		}
		if err != nil {
			// Without it, the next step would depend on a jittered second.
			w.Header().Set("Retry-After", "25")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	app.Stop = func() {
		server.Close()
		_, _ = db.Close(), r.store.Close() // The database is about to be dropped.
	}
	ops := r.channel(server.URL)
	ops.Name, ops.Meta.Source = "ops", monitor.FromAPI
	return app, r.store.CreateChannel(ctx, monitor.Actor{}, &ops)
}

func (r *receiver) relay(claimTerm time.Duration) faultwindow.Actor {
	return func(ctx context.Context, _ faultwindow.Env) error {
		return relaying(ctx, relay.Config{Store: r.store, ClaimTerm: claimTerm})
	}
}

// experiment checks once a new relay has emptied the outbox.
func (r *receiver) experiment(setup faultwindow.Actor, actors faultwindow.Actors, checks ...faultwindow.Check) faultwindow.Experiment {
	return faultwindow.Experiment{
		Setup: "CREATE TABLE received (n serial, id text, type text)", SetupFunc: setup, App: r.start,
		Actors: actors, Unscheduled: cached, Check: restarted(r.relay(0), checks...),
		Timeouts: faultwindow.Timeouts{Patience: 100 * time.Millisecond}, // The receiver has no timers.
	}
}

func webhook(url string) monitor.Channel { return monitor.Channel{Webhook: secret.Text(url)} }

func chat(url string) monitor.Channel {
	return monitor.Channel{Slack: secret.Text(url), GroupWait: new(monitor.Duration(0))}
}

// news matches an event in a webhook's JSON or in a chat message.
var news = regexp.MustCompile(`(service\.down|Since )|service\.up|Was down`)

func eventsIn(body []byte) (events []string) {
	for _, match := range news.FindAllSubmatch(body, -1) {
		if match[1] != nil {
			events = append(events, string(down))
		} else {
			events = append(events, string(up))
		}
	}
	return events
}

// arrived checks every arrival, repeats too.
func arrived(events ...monitor.EventType) faultwindow.Check {
	return faultwindow.Equal("SELECT type FROM received ORDER BY n", events)
}

// told checks what a receiver knows that drops repeats by their id.
func told(events ...monitor.EventType) faultwindow.Check {
	return faultwindow.Equal("SELECT type FROM received GROUP BY id, type ORDER BY min(n)", events)
}

// relaying does what a running relay does each time that it is woken.
func relaying(ctx context.Context, c relay.Config) error {
	c.Log, c.Sender = quiet, func() *notify.Sender { return notify.NewSender("") }
	c.LookAgainAfter = time.Hour // A request is slow here only because a step is held.
	channels, err := c.Store.PendingChannels(ctx)
	for _, channel := range channels {
		err = errors.Join(err, relay.New(c).Drain(ctx, channel))
	}
	return err
}

// restarted lets the 30 s pass within which delivery must resume, has a new relay
// empty the outbox, and then checks.
func restarted(relay faultwindow.Actor, checks ...faultwindow.Check) faultwindow.Check {
	return func(ctx context.Context, o *faultwindow.Observer) error {
		o.Rows(`WITH pauses AS (UPDATE outbox_pauses SET ends_at = ends_at - interval '30 s')
			UPDATE outbox SET due_at = due_at - interval '30 s'`)
		emptied := faultwindow.Equal("SELECT count(*) FROM outbox WHERE state <> 'delivered'", 0)
		return errors.Join(relay(ctx, o.Env), faultwindow.All(append(checks, emptied)...)(ctx, o))
	}
}
