package proof_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/deliver/relay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// outage is a whole outage, whose two events wait in the outbox.
var outage = record(check(1, monitor.Down), check(2, monitor.Up))

// The first breakpoint: whichever commit a writer dies at, there is an alert if
// and only if there is an incident.
func TestAnIncidentAndItsAlertCommitTogether(t *testing.T) {
	r := &receiver{channel: webhook}
	e := r.experiment(given(service("api")), faultwindow.Actors{"writer": instance(record(check(1, monitor.Down)))},
		either("SELECT count(*) FROM incidents", faultwindow.All(rows(monitor.Down), arrived(down)), faultwindow.All(rows(), arrived())))
	e.Faults = aroundCommits
	explore(t, e)
}

// The other three breakpoints: before the send, between the send and its record, and after the record.
func TestAnEventIsRepeatedOnlyIfItWasSentAndNotRecorded(t *testing.T) {
	r := &receiver{channel: webhook}
	e := r.experiment(given(service("api"), record(check(1, monitor.Down))), faultwindow.Actors{"relay": r.relay(0)})
	e.Faults = aroundCommits
	seen := map[string]bool{}
	e.Check = func(ctx context.Context, o *faultwindow.Observer) error {
		state, want := "claimed", arrived(down)
		switch {
		case o.Int("SELECT count(*) FROM outbox WHERE state = 'delivered'") == 1:
			state = "recorded"
		case o.Int("SELECT count(*) FROM received") == 1:
			state, want = "sent", arrived(down, down)
		case o.Int("SELECT count(claim) FROM outbox") == 0:
			state = "waiting"
		}
		seen[state] = seen[state] || o.Results["relay"].Err != nil
		return restarted(r.relay(0), want, told(down))(ctx, o)
	}
	explore(t, e)
	if !seen["claimed"] || !seen["sent"] || !seen["recorded"] {
		t.Errorf("the relay did not die at each breakpoint: %v", seen)
	}
}

func TestAWebhookHearsDownThenUpThroughAnyFault(t *testing.T) {
	r := &receiver{channel: webhook}
	e := r.experiment(given(service("api"), outage), faultwindow.Actors{"relay": r.relay(0)}, told(down, up))
	e.Restart, e.Faults = []string{"relay"}, aroundCommits
	explore(t, e)
}

func publisher(ctx context.Context, env faultwindow.Env) error {
	p := broker.NewPublisher(env.AMQPURL)
	defer p.Close()
	return instance(func(ctx context.Context, s *store.Store) error {
		return relaying(ctx, relay.Config{Store: s, Publisher: func() *broker.Publisher { return p }})
	})(ctx, env)
}

func TestTheBrokerGetsDownThenUpThroughAnyTwoFaults(t *testing.T) {
	publishing := func(ctx context.Context, s *store.Store) error {
		return s.Sync(ctx, "", store.Declared{Partial: true, Publish: true, Services: []*monitor.Service{
			{Name: "api", Alert: monitor.Alert{AfterFailures: 1, AfterSuccesses: 1}, Meta: monitor.Meta{Source: monitor.FromCommand}},
		}})
	}
	published := func(_ context.Context, o *faultwindow.Observer) error {
		var got []string
		for _, m := range o.Messages(broker.UnroutedQueue) {
			var event struct{ Type string }
			if err := json.Unmarshal([]byte(m.Body), &event); err != nil {
				return err
			}
			got = append(got, event.Type+" "+m.ID)
		}
		want := slices.Concat(o.Rows("SELECT concat(event::json ->> 'type', ' ', event::json ->> 'id') FROM outbox ORDER BY id")...)
		if len(want) != 2 || !slices.Equal(slices.Compact(got), want) {
			return fmt.Errorf("the broker has %q, want %q with or without repeats", got, want)
		}
		return nil
	}
	explore(t, faultwindow.Experiment{
		AMQP: true, SetupFunc: given(publishing, outage),
		Actors: faultwindow.Actors{"relay": publisher},
		Faults: append([]faultwindow.Fault{faultwindow.BeforePublish, faultwindow.BeforeConfirm}, aroundCommits...), MaxFaults: 2,
		Check: restarted(publisher, published),
	})
}
