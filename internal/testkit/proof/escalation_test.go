package proof_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tocsin/tocsin/faultwindow"
	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// escalating has api down and announced to ann, with a step to lead that is due by the time
// that anyone looks. It has no channel of its own.
func escalating(ctx context.Context, s *store.Store) error {
	api := &monitor.Service{Name: "api", URL: "http://127.0.0.1:1", Interval: monitor.Duration(monitor.Day), Alert: monitor.Alert{AfterFailures: 1, AfterSuccesses: 1}}
	route := &monitor.Route{Name: "page", Steps: []monitor.RouteStep{{To: []string{"ann"}}, {After: monitor.Duration(time.Microsecond), To: []string{"lead"}}}}
	err := s.Sync(ctx, "", store.Declared{
		Partial: true, Services: []*monitor.Service{api}, Routes: []*monitor.Route{route},
		Channels: []*monitor.Channel{{Name: "ann", Webhook: "http://127.0.0.1:1"}, {Name: "lead", Webhook: "http://127.0.0.1:1"}},
	})
	return errors.Join(err, record(check(1, monitor.Down))(ctx, s))
}

func acknowledge(ctx context.Context, s *store.Store) error {
	return s.Acknowledge(ctx, alerting.Acknowledgement{Service: "api", Incident: 1, By: "ann"})
}

func sent(want ...string) faultwindow.Check {
	return faultwindow.Equal("SELECT channel || ' ' || type FROM outbox ORDER BY id", want)
}

const toLead = "SELECT count(*) FROM outbox WHERE channel = 'lead'"

// reviews is reads for actors that store no check.
var reviews = []string{"SELECT statement_timestamp()", "FROM settings", "FROM silences", "SELECT definition"}

// afterLock is what an escalation writes under the lock on the state, and nobody reads meanwhile.
var afterLock = []string{"INTO incident_log", "INTO outbox"}

// bothWays fails the test unless some schedule takes the step and some does not.
func bothWays(t *testing.T, taken, skipped faultwindow.Check) faultwindow.Check {
	var seen [2]atomic.Bool
	t.Cleanup(func() {
		if !seen[0].Load() || !seen[1].Load() {
			t.Errorf("the step was taken in some schedule: %t, and skipped in some: %t", seen[1].Load(), seen[0].Load())
		}
	})
	return func(ctx context.Context, o *faultwindow.Observer) error {
		seen[min(o.Int(toLead), 1)].Store(true)
		return either(toLead, taken, skipped)(ctx, o)
	}
}

func TestNoStepFollowsAnAcknowledgementOnAnotherInstance(t *testing.T) {
	logged := func(kinds ...string) faultwindow.Check {
		return faultwindow.Equal("SELECT entry::json ->> 'kind' FROM incident_log ORDER BY id", kinds)
	}
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(escalating),
		Actors:      faultwindow.Actors{"step": instance(release), "ann": instance(acknowledge)},
		Unscheduled: reviews,
		Check: faultwindow.All(
			afterwards(release),
			bothWays(t, logged("step", "step", "acknowledged"), logged("step", "acknowledged")),
			faultwindow.Equal("SELECT state LIKE '%acknowledgedAt%' FROM health_status WHERE service = 'api'", true)),
	})
}

func TestWhoeverGetsAStepThatRacesTheRecoveryGetsTheEnd(t *testing.T) {
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(escalating),
		Actors:      faultwindow.Actors{"step": instance(release), "writer": instance(record(check(2, monitor.Up)))},
		Unscheduled: slices.Concat(usual, closing),
		Check: faultwindow.All(afterwards(release), incidents(0, 1), bothWays(t,
			sent("ann service.down", "lead service.down", "ann service.up", "lead service.up"),
			sent("ann service.down", "ann service.up"))),
	})
}

func TestTwoInstancesTakeAStepOnceEvenIfOneIsCutOffAtItsCommit(t *testing.T) {
	explore(t, faultwindow.Experiment{
		SetupFunc: given(escalating),
		Actors:    faultwindow.Actors{"a": instance(release), "b": instance(release)},
		Faults:    aroundCommits,
		MayFail:   []string{"a", "b"},
		// Both look for work before either locks, which is when a look is most out of date.
		Unscheduled: slices.Concat(reviews, afterLock, []string{"WHERE waiting"}),
		Check:       faultwindow.All(afterwards(release), sent("ann service.down", "lead service.down")),
	})
}

func TestTheLastTwoRecoveriesOfAGroupResolveItsAlertOnce(t *testing.T) {
	of := func(name string, r monitor.Result) monitor.Result {
		r.Service = name
		return r
	}
	grouped := func(ctx context.Context, s *store.Store) error {
		d := store.Declared{Partial: true, Channels: []*monitor.Channel{{Name: "pager", PagerDuty: "key", GroupBy: "group"}}}
		for _, name := range []string{"api", "web"} {
			d.Services = append(d.Services, &monitor.Service{
				Name: name, Group: "shop", URL: "http://127.0.0.1:1", Interval: monitor.Duration(monitor.Day),
				Alert: monitor.Alert{Channels: []string{"pager"}, AfterFailures: 1, AfterSuccesses: 1},
			})
		}
		return s.Sync(ctx, "", d)
	}
	explore(t, faultwindow.Experiment{
		SetupFunc:   given(grouped, record(check(1, monitor.Down), of("web", check(1, monitor.Down)))),
		Actors:      faultwindow.Actors{"api": instance(record(check(2, monitor.Up))), "web": instance(record(of("web", check(2, monitor.Up))))},
		Unscheduled: slices.Concat(usual, closing, []string{"health_status"}),
		Check: faultwindow.All(
			faultwindow.Equal("SELECT count(*) FROM shared_alerts", 0),
			faultwindow.Equal(`SELECT count(*) FROM outbox WHERE type = 'service.up' AND event LIKE '%"continues"%'`, 1)),
	})
}
