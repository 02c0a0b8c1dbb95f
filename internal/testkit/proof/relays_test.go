package proof_test

import (
	"context"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/monitor"
)

// lapsed is the term of a claim whose relay is frozen for longer than any term.
const lapsed = time.Microsecond

func (r *receiver) twoRelays(a, b faultwindow.Actor, check faultwindow.Check) faultwindow.Experiment {
	e := r.experiment(given(service("api"), outage), faultwindow.Actors{"a": a, "b": b}, check)
	e.Unscheduled = relayHints
	return e
}

func TestTwoRelaysSendEachEventOnceAndInOrder(t *testing.T) {
	r := &receiver{channel: webhook}
	explore(t, r.twoRelays(r.relay(0), r.relay(0), arrived(down, up)))
}

func TestTwoRelaysGatherEachEventOnceAndInOrder(t *testing.T) {
	r := &receiver{channel: chat}
	explore(t, r.twoRelays(r.relay(0), r.relay(0), arrived(down, up)))
}

func TestARelayThatWakesUpCanOnlyRepeatAnEvent(t *testing.T) {
	t.Parallel()
	r := &receiver{channel: webhook}
	e := r.twoRelays(r.relay(lapsed), r.relay(0), told(down, up))
	e.MaxSchedules = 40 // Those with the fewest switches, of several hundred.
	faultwindow.Explore(t, e)
}

// The frozen relay's request may fail, and it then records that.
func TestARelayThatWakesUpCannotUndoADelivery(t *testing.T) {
	r := &receiver{channel: webhook}
	e := r.twoRelays(r.relay(lapsed), r.relay(0), told(down))
	e.SetupFunc, e.Faults = given(service("api"), record(check(1, monitor.Down))), []faultwindow.Fault{faultwindow.BeforeCommit}
	e.Check = faultwindow.All(func(ctx context.Context, o *faultwindow.Observer) error {
		if len(o.History.By("b").Matching("INSERT INTO received")) == 0 || o.Results["b"].Faulted {
			return nil
		}
		return faultwindow.Equal("SELECT state FROM outbox", "delivered")(ctx, o)
	}, e.Check)
	explore(t, e)
}
