package e2e_test

import (
	"errors"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// awaitSharing waits until the instances check all services between them, and each some.
func (r *rig) awaitSharing(instances ...*harness.Instance) {
	r.Helper()
	ctx := r.patient()
	r.await(func() error {
		var shares []int
		left := len(r.targets)
		for _, instance := range instances {
			n, err := instance.Metric(ctx, "tocsin_services_scheduled")
			if err != nil {
				return err
			}
			shares, left = append(shares, int(n)), left-int(n)
		}
		return expect(left == 0 && !slices.Contains(shares, 0), "they check %v services", shares)
	})
}

func TestThreeInstancesActAsOneThroughAFreezeAndAKill(t *testing.T) {
	t.Parallel()
	for name, reach := range map[string]func(servers.TB, string) string{
		"direct":    func(_ servers.TB, database string) string { return database },
		"pgbouncer": servers.BehindPgBouncer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			services := fleet()
			r := newRig(t, reach(t, servers.PostgresURL(t)), services...)
			a, b, c := r.serve(harness.AnyPort), r.serve(harness.AnyPort), r.serve(harness.AnyPort)
			r.awaitSharing(a, b, c)
			r.setAll(harness.Fails)
			r.awaitEvents(1, services...)
			if got := r.receiver.Arrivals(); len(got) != len(services) {
				t.Errorf("%d outages sent %d alerts", len(services), len(got))
			}

			// The frozen instance has checks in flight, and their results wake with it.
			r.setAll(harness.Hangs)
			for _, target := range r.targets {
				r.await(func() error { return expect(target.Hanging() > 0, "no check is in flight") })
			}
			r.must(a.Signal(syscall.SIGSTOP))
			frozen := time.Now()
			r.setAll(harness.Fails)
			r.awaitSharing(b, c)
			r.awaitRow(b, monitor.Down, services...)
			t.Logf("all were checked %s after SIGSTOP", time.Since(frozen))
			r.must(a.Signal(syscall.SIGCONT))
			r.await(func() error {
				fenced, err := a.Metric(r.patient(), `tocsin_results_total{outcome="fenced"}`)
				return errors.Join(err, expect(fenced > 0, "no result of the former owner was refused"))
			})
			r.awaitSharing(a, b, c)

			r.must(b.Kill())
			killed := time.Now()
			r.setAll(harness.Works)
			r.awaitEvents(2, services...)
			t.Logf("all had recovered %s after kill -9", time.Since(killed))
			r.audit(a, 1)
		})
	}
}

func TestSIGTERMStoresWhatIsInFlightAndHandsTheLeasesBack(t *testing.T) {
	t.Parallel()
	database := servers.PostgresURL(t)
	r := newRig(t, database, "api")
	target := r.targets["api"]
	target.Set(harness.Hangs)
	leaving := r.serve(harness.AnyPort)
	r.await(func() error { return expect(target.Hanging() > 0, "no check is in flight") })
	r.must(leaving.Signal(syscall.SIGTERM))
	r.await(func() error {
		conn, err := net.Dial("tcp", leaving.Address)
		if err == nil {
			return errors.Join(errors.New("it has not begun to shut down"), conn.Close())
		}
		return nil
	})
	target.Set(harness.Works)
	r.must(leaving.Wait(r.patient()))

	db := storetest.SQL(t, database)
	if n := storetest.Number(t, db, `SELECT count(*) FROM health_check_history WHERE status = 'UP'`); int(n) != target.Requests() {
		t.Errorf("%d of %d checks were stored", n, target.Requests())
	}
	if n := storetest.Number(t, db, `SELECT count(*) FROM leases JOIN instances ON id = owner`); n != 0 {
		t.Errorf("%d leases are still held", n)
	}
	r.awaitRow(r.serve(harness.AnyPort), monitor.Up, "api")
}

func TestARollingDeployKeepsTheNewerConfigUntilItIsRolledBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, servers.PostgresURL(t), "kept")
	older, newer := r.config, r.config
	older += r.watch("dropped", monitor.Local).Service("dropped", monitor.Local)
	newer += r.watch("added", monitor.Local).Service("added", monitor.Local)
	serve := func(config string) *harness.Instance {
		r.config = config
		return r.serve(harness.AnyPort)
	}
	stays := serve(older)
	r.awaitRow(stays, monitor.Up, "kept", "dropped")
	canary := serve(newer)
	r.awaitRow(stays, monitor.Up, "kept", "added")

	restarted := serve(older)
	r.awaitRequests(r.targets["added"], 3)
	if !strings.Contains(restarted.Log(), "superseded") {
		t.Error("an instance that starts with the older config does not say that it is superseded")
	}
	r.must(r.watches(restarted, "added", "dropped"))
	r.must(restarted.Stop(r.patient()))

	r.must(canary.Stop(r.patient()))
	r.await(func() error { return r.watches(stays, "dropped", "added") })
	r.awaitRow(stays, monitor.Up, "kept", "dropped")
}

// watches returns an error unless one service is active and another is not.
func (r *rig) watches(from *harness.Instance, active, archived string) error {
	reply, err := from.Get(r.patient(), "/api/v1/health/status")
	has := func(name string) bool { return strings.Contains(string(reply), `"service":"`+name+`"`) }
	return errors.Join(err, expect(has(active) && !has(archived), "want %s and not %s in %s", active, archived, reply))
}
