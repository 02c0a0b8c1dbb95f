package relay

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	maxGathered  = 1000
	maxPublished = 256
	// brokerlessWait leaves the broker's events to an instance that has one,
	// as during a rolling deploy that adds it.
	brokerlessWait = 10 * time.Minute
)

// route is how one channel's deliveries are claimed and sent.
type route struct {
	claim store.Claim
	// send has an error, or nil, for each event.
	send func(context.Context, []monitor.Event) []error
}

func (r *Relay) step(ctx context.Context, channel string, atOnce int) (tried int, err error) {
	way, err := r.route(ctx, channel, atOnce)
	if err != nil {
		return 0, err
	}
	way.claim.Token, way.claim.Channel, way.claim.Term = rand.Text(), channel, r.ClaimTerm

	// The time to send runs from before the claim. However long this process
	// stalls, it starts no send once another relay may have taken over.
	began := time.Now()
	sending, cancel := context.WithDeadline(ctx, began.Add(notify.Timeout))
	defer cancel()
	claimed, err := r.Store.ClaimDeliveries(sending, way.claim)
	if err != nil || len(claimed) == 0 {
		return 0, err
	}
	events := make([]monitor.Event, len(claimed))
	for i, d := range claimed {
		events[i] = d.Event
	}
	errs := slices.Repeat([]error{errors.New("the claim took too long")}, len(events))
	if time.Since(began) < notify.Timeout {
		errs = way.send(sending, events)
	}

	outcomes := r.judge(channel, claimed, errs, began)
	// Even at shutdown, or the next start would wait for the claims to lapse.
	settling, stop := backoff.WithGrace(ctx, shutdownGrace)
	defer stop()
	settling, giveUp := context.WithTimeout(settling, queryTimeout)
	defer giveUp()
	return len(claimed), r.Store.SettleDeliveries(settling, way.claim, outcomes)
}

func (r *Relay) route(ctx context.Context, name string, atOnce int) (route, error) {
	sender := r.Sender()
	if name == monitor.BrokerChannel {
		publisher := r.Publisher()
		if publisher == nil {
			return nowhere("the config has no broker", brokerlessWait), nil
		}
		return route{store.Claim{Limit: maxPublished}, func(ctx context.Context, events []monitor.Event) []error {
			return publisher.Publish(ctx, events, sender.Payload)
		}}, nil
	}

	// A cached catalog could be older than the event, and lack its channel.
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	catalog, err := r.Store.Catalog(ctx)
	if err != nil {
		return route{}, err
	}
	channel := catalog.Channels[name]
	if channel == nil || channel.Meta.Archived {
		return nowhere("the channel no longer exists", 0), nil
	}
	if wait, gathers := notify.Gathers(channel); gathers {
		return route{store.Claim{Limit: maxGathered, Gather: true, Wait: wait}, func(ctx context.Context, events []monitor.Event) []error {
			return slices.Repeat([]error{sender.Send(ctx, channel, events...)}, len(events))
		}}, nil
	}
	return route{store.Claim{Limit: atOnce}, func(ctx context.Context, events []monitor.Event) []error {
		errs := make([]error, len(events))
		var others sync.WaitGroup
		for i := 1; i < len(events); i++ {
			others.Go(func() { errs[i] = sender.Send(ctx, channel, events[i]) })
		}
		errs[0] = sender.Send(ctx, channel, events[0])
		others.Wait()
		return errs
	}}, nil
}

// nowhere parks, so that the events can be sent again if the channel comes back.
func nowhere(cause string, wait time.Duration) route {
	return route{store.Claim{Limit: maxGathered, Gather: true, Wait: wait}, func(_ context.Context, events []monitor.Event) []error {
		return slices.Repeat([]error{&notify.SendError{Cause: cause, Permanent: true}}, len(events))
	}}
}

// judge has one outcome for all the deliveries that fared alike.
func (r *Relay) judge(channel string, claimed []store.Claimed, errs []error, began time.Time) []store.Outcome {
	type fate struct {
		notify.SendError
		failures int
	}
	var outcomes []store.Outcome
	place := map[fate]int{}
	for i, d := range claimed {
		var f fate
		o := store.Outcome{State: monitor.DeliveryDelivered, Began: began, Duration: time.Since(began)}
		if err := errs[i]; err != nil {
			f = fate{notify.SendError{Cause: err.Error()}, d.Failures}
			if failure, ok := errors.AsType[*notify.SendError](err); ok {
				f.SendError = *failure
			}
			o.State, o.Error, o.Delay, o.Pause = monitor.DeliveryPending, f.Cause, backoff.Delay(d.Failures+1, maxDelay), f.RetryAfter
			if f.Throttled {
				// A rate limit is the channel's: the other services' events would only use it up.
				o.Pause = cmp.Or(o.Pause, o.Delay)
			}
			if f.Permanent {
				o.State = monitor.DeliveryParked
			}
		}
		r.count(channel, o.State)
		if _, seen := place[f]; !seen {
			place[f], outcomes = len(outcomes), append(outcomes, o)
			r.logOutcome(channel, d, o)
		}
		alike := &outcomes[place[f]]
		alike.Deliveries = append(alike.Deliveries, d.ID)
	}
	return outcomes
}
