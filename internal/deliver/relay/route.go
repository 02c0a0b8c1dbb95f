package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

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
	// together is set if one request takes all of a claim, and patient if that may
	// outlast the claim's term.
	together, patient bool
	// memberOf is set if the channel is rationed. It is empty for what no member made.
	memberOf func(store.Claimed) string
	// send has an error, or nil, for each delivery. It is nil for a channel that is
	// gone, whose deliveries alerting hands to others.
	send func(context.Context, []store.Claimed) []error
}

func (l *lane) route(ctx context.Context) (route, error) {
	if l.channel == monitor.BrokerChannel {
		return l.brokerRoute(), nil
	}
	// A cached catalog could be older than the event, and lack its channel.
	catalog, err := l.Store.Catalog(ctx)
	if err != nil || catalog.Channels[l.channel] == nil {
		return route{}, err
	}
	channel := catalog.Channels[l.channel]
	way := route{claim: store.Claim{Limit: l.limit, ChannelVersion: channel.Meta.Version}, patient: channel.SMTP != ""}
	if wait, gathers := notify.Gathers(channel); gathers {
		way.claim.Limit, way.claim.Gather, way.claim.Wait, way.together = maxGathered, true, wait, true
	} else if l.ration.isOn() {
		way.claim.Limit = maxClaimed
		way.memberOf = func(d store.Claimed) string {
			return cmp.Or(catalog.Services[d.Event.Service], &monitor.Service{}).Meta.Creator
		}
	}
	way.send = func(ctx context.Context, claimed []store.Claimed) []error {
		reached := map[string][]string{}
		for _, d := range claimed {
			reached[d.Event.ID] = d.Reached
		}
		return slices.Repeat([]error{l.sender.WithLinks(catalog.LinkKey).Resume(ctx, channel, reached, eventsOf(claimed)...)}, len(claimed))
	}
	return way, nil
}

func (l *lane) brokerRoute() route {
	publisher := l.Publisher()
	if publisher == nil {
		// They are parked, so that they can be sent again if the broker comes back.
		parked := &notify.SendError{Cause: "the config has no broker", Permanent: true}
		return route{
			claim: store.Claim{Limit: maxGathered, Gather: true, Wait: brokerlessWait}, together: true,
			send: func(_ context.Context, claimed []store.Claimed) []error {
				return slices.Repeat([]error{parked}, len(claimed))
			},
		}
	}
	return route{claim: store.Claim{Limit: maxPublished}, together: true, send: func(ctx context.Context, claimed []store.Claimed) []error {
		return publisher.Publish(ctx, eventsOf(claimed), l.sender.Payload)
	}}
}

func eventsOf(claimed []store.Claimed) []monitor.Event {
	events := make([]monitor.Event, len(claimed))
	for i, d := range claimed {
		events[i] = d.Event
	}
	return events
}
