package proof_test

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
)

// lapsed is the term of a claim whose relay is frozen for longer than any term.
const lapsed = time.Microsecond

func (r *receiver) twoRelays(a, b faultwindow.Actor, check faultwindow.Check) faultwindow.Experiment {
	return r.experiment(given(service("api"), outage), faultwindow.Actors{"a": a, "b": b}, check)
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

func TestARelayThatWakesUpCannotUndoADelivery(t *testing.T) {
	t.Parallel()
	r := &receiver{channel: webhook}
	faultwindow.Run(t, r.twoRelays(r.relay(lapsed), r.relay(0), arrived(down, up)),
		faultwindow.RunTo("a", "INSERT INTO received"),
		faultwindow.RunToEnd("b"),
		faultwindow.Cut("a", faultwindow.BeforeCommit), // Its request fails, and it records that.
	)
}
