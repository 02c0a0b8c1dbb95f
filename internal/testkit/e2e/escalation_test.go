package e2e_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

func TestAKillBetweenTwoStepsLosesNeither(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		steps := []time.Duration{0, 5 * time.Second}
		r := newRig(t, database)
		r.config = harness.ConfigWith(r.receiver, steps...)
		target := r.watch("api", monitor.Local)
		awaitAt := func(step int, kind monitor.EventType) {
			r.await(func() error {
				got := r.receiver.ArrivalsAt(harness.StepChannel(step))
				return expect(slices.ContainsFunc(got, func(a harness.Arrival) bool { return a.Type == kind }), "step %d has %v", step, got)
			})
		}
		// The first step is taken, and its receiver has not accepted it.
		r.receiver.Set(harness.Fails)
		target.Set(harness.Fails)
		first := r.serve(harness.AnyPort)
		r.await(func() error { return expect(r.receiver.Requests() > 0, "nothing has been sent") })
		r.must(first.Kill())
		r.receiver.Set(harness.Works)

		second := r.serve(first.Address)
		awaitAt(1, monitor.ServiceDown)
		awaitAt(2, monitor.ServiceDown)
		target.Set(harness.Works)
		awaitAt(1, monitor.ServiceUp)
		awaitAt(2, monitor.ServiceUp)
		findings, escalations, err := r.read(second, "api").Steps(r.patient(), second, r.receiver, steps...)
		if r.must(err); len(findings) > 0 || escalations != 1 {
			t.Errorf("%d escalations, and %v", escalations, findings)
		}
	})
}
