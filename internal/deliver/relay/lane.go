package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// requestsAtOnce is for one channel, and each request is for another subject.
	requestsAtOnce = 16
	// A claim is for as many deliveries as the receiver takes within startWithin, up to
	// maxClaimed. So many are sent twice if the process dies before it settles them.
	maxClaimed  = 1024
	startWithin = time.Second
	// restAfterFailures keeps a receiver that is away from being tried for each
	// delivery of a large backlog in turn.
	restAfterFailures = 250 * time.Millisecond
)

// lane is one channel's pipeline. The next claim is made as soon as the requests of the
// last have started, while those are still to end and be settled.
type lane struct {
	*Relay
	channel string
	sender  *notify.Sender
	ration  *ration
	// requests has an item for each that is under way.
	requests chan struct{}
	// failing counts the latest requests that have failed.
	failing atomic.Int32
	// after and limit are those of the next claim.
	after string
	limit int
}

func (r *Relay) newLane(channel string) *lane {
	return &lane{
		Relay: r, channel: channel, ration: r.rationOf(channel), sender: r.Sender().WithKeepAlive(requestsAtOnce),
		requests: make(chan struct{}, requestsAtOnce), limit: 4 * requestsAtOnce,
	}
}

// Drain delivers what is due for a channel, until nothing is or ctx ends.
func (r *Relay) Drain(ctx context.Context, channel string) error {
	l := r.newLane(channel)
	defer l.sender.Close()
	// A send that is cut short may have arrived, and would then arrive twice.
	finishing, cancel := backoff.WithGrace(ctx, shutdownGrace)
	defer cancel()
	settled := make(chan error)
	var open int
	var err error
	for ctx.Err() == nil && err == nil {
		var b *batch
		fromStart := l.after == ""
		b, err = l.claim(finishing)
		if b != nil {
			l.start(finishing, ctx.Done(), b)
			open++
			go func() { settled <- l.settle(finishing, b) }()
		}
		if b == nil && fromStart && open == 0 {
			break
		}
		if l.failing.Load() >= requestsAtOnce {
			backoff.Sleep(ctx, restAfterFailures)
		}
		// At the end of the lines, there is more to claim only once some are settled.
		if err == nil && open > 0 && (l.after == "" || open > requestsAtOnce) {
			select {
			case err = <-settled:
				open--
			case <-time.After(l.LookAgainAfter):
			}
		}
	}
	for range open {
		err = errors.Join(err, <-settled)
	}
	return err
}

// batch is the deliveries of one claim.
type batch struct {
	way     route
	began   time.Time
	claimed []store.Claimed
	// shared is set if several members compete for a rationed channel.
	shared bool
	// outcomes has one for each of claimed, once sending is done.
	outcomes []store.Outcome
	sending  sync.WaitGroup
}

// claim returns nil if nothing is due in the lines that it looked at.
func (l *lane) claim(ctx context.Context) (*batch, error) {
	l.requests <- struct{}{} // While all requests hang, a claim would only run out.
	<-l.requests
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	way, err := l.route(ctx)
	if err != nil || way.send == nil {
		l.after = ""
		return nil, err
	}
	way.claim.Token, way.claim.Channel, way.claim.Term, way.claim.After = rand.Text(), l.channel, l.ClaimTerm, l.after
	b := &batch{way: way, began: time.Now()}
	b.claimed, err = l.Store.ClaimDeliveries(ctx, way.claim)
	if err != nil || len(b.claimed) == 0 {
		l.after = ""
		return nil, err
	}
	if way.memberOf != nil {
		b.shared = l.ration.order(b.claimed, way.memberOf)
	}
	if !way.claim.Gather && !b.shared {
		slices.SortFunc(b.claimed, func(a, b store.Claimed) int { return strings.Compare(a.Event.Subject(), b.Event.Subject()) })
	}
	return b, nil
}

// start begins the batch's requests, and returns once all have begun or it is too late
// for the rest. Those are given back untried.
func (l *lane) start(ctx context.Context, stop <-chan struct{}, b *batch) {
	var wanted []int
	b.outcomes = make([]store.Outcome, len(b.claimed))
	for i, d := range b.claimed {
		b.outcomes[i] = store.Outcome{Delivery: d.ID, State: monitor.DeliveryPending}
		if !d.Withdrawn {
			wanted = append(wanted, i)
		}
	}
	size := 1
	if b.way.together {
		size = max(len(wanted), 1)
	}
	late := time.NewTimer(startWithin)
	defer late.Stop()
	started := 0
	for some := range slices.Chunk(wanted, size) {
		if !l.admit(started, late.C, stop) {
			l.limit = max(started, requestsAtOnce)
			return
		}
		started++
		for _, i := range some {
			l.after = max(l.after, b.claimed[i].Event.Subject())
		}
		b.sending.Go(func() {
			defer func() { <-l.requests }()
			l.send(ctx, b, some)
		})
		if b.shared && started == 1 && !l.awaitFirst(b, some[0]) {
			return
		}
	}
	if len(b.claimed) < b.way.claim.Limit {
		l.after = ""
	} else {
		l.limit = min(2*l.limit, maxClaimed)
	}
}

// awaitFirst lets the member whose turn it is go alone, since any other request could take
// the receiver's one free place. It reports whether the receiver may take more.
func (l *lane) awaitFirst(b *batch, first int) bool {
	b.sending.Wait()
	if b.outcomes[first].Pause > 0 {
		return false
	}
	l.ration.serve(b.way.memberOf(b.claimed[first]))
	return true
}

// admit waits for room for another request of a batch.
func (l *lane) admit(started int, late <-chan time.Time, stop <-chan struct{}) bool {
	if started == 0 { // The claim has waited for this much.
		l.requests <- struct{}{}
		return true
	}
	select {
	case l.requests <- struct{}{}:
		if started >= requestsAtOnce && l.failing.Load() >= requestsAtOnce {
			<-l.requests
			return false
		}
		return true
	case <-late:
		return false
	case <-stop:
		return false
	}
}

// send makes one request, for some deliveries of a batch.
func (l *lane) send(ctx context.Context, b *batch, some []int) {
	claimed := make([]store.Claimed, len(some))
	for i, at := range some {
		claimed[i] = b.claimed[at]
	}
	// The time to send runs from before the claim. However long this process stalls,
	// it starts no send once another relay may have taken over.
	began, deadline := time.Now(), b.began.Add(notify.Timeout+2*startWithin)
	if began.After(deadline) {
		return
	}
	var cancel func()
	if b.way.patient {
		cancel = l.keepClaim(ctx, b.way.claim, claimed)
	} else {
		ctx, cancel = context.WithDeadline(ctx, deadline)
	}
	errs := b.way.send(ctx, claimed)
	cancel()
	for i, at := range some {
		b.outcomes[at] = judge(claimed[i], errs[i], began)
	}
	switch o := b.outcomes[some[0]]; {
	case o.Pause > 0:
		l.failing.Store(requestsAtOnce)
		l.ration.begin(o.Pause)
	case o.State == monitor.DeliveryPending:
		l.failing.Add(1)
	default:
		l.failing.Store(0)
	}
}

// keepClaim extends a claim until stop is called, for a send that may outlast its term.
func (l *lane) keepClaim(ctx context.Context, claim store.Claim, claimed []store.Claimed) (stop func()) {
	ids := make([]int64, len(claimed))
	for i, d := range claimed {
		ids[i] = d.ID
	}
	ctx, cancel := context.WithCancel(ctx)
	var extending sync.WaitGroup
	extending.Go(func() {
		for backoff.Sleep(ctx, claim.Term/4) {
			if err := l.Store.ExtendClaim(ctx, claim, ids); err != nil && ctx.Err() == nil {
				l.Log.Warn("cannot extend a claim, so its mail may be sent twice", "channel", l.channel, "error", err)
			}
		}
	})
	return func() {
		cancel()
		extending.Wait()
	}
}

// settle records the batch's outcomes, once its requests have ended.
func (l *lane) settle(ctx context.Context, b *batch) error {
	b.sending.Wait()
	l.report(l.channel, b.claimed, b.outcomes)
	// Even at shutdown, or the next start would wait for the claims to lapse.
	ctx, stop := backoff.WithGrace(ctx, shutdownGrace)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return l.Store.SettleDeliveries(ctx, b.way.claim, b.outcomes)
}
