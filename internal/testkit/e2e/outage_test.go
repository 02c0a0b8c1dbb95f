package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

var outage = flag.Duration("outage", cluster.Term+2*time.Second, "how long PostgreSQL is stopped; every lease should expire")

func TestChecksMadeWhilePostgreSQLIsStoppedAreStoredAfterwards(t *testing.T) {
	t.Parallel()
	postgres, services := servers.OwnPostgres(t, nil), fleet()
	r := newRig(t, postgres.URL, services...)
	// Those with the older config are first to find the database again, and must
	// take neither the slow one's leases nor its config's place.
	r.must(r.serve(harness.AnyPort).Stop(r.patient()))
	older, restarted := r.config, time.Now()
	r.watch("added", monitor.Local)
	slow := r.serve(harness.AnyPort)
	r.config = older
	quick := r.serve(harness.AnyPort)
	r.awaitSharing(slow, quick)
	r.awaitRow(slow, monitor.Up, services...)

	r.must(postgres.Stop())
	stopped, checks := time.Now(), map[string]int{}
	for name, target := range r.targets {
		checks[name] = -target.Requests() - 1 // One may have begun before.
	}
	flapping := r.targets[services[0]]
	flapping.Set(harness.Fails)
	r.awaitRequests(flapping, harness.Threshold+1)
	flapping.Set(harness.Works)
	r.awaitRequests(flapping, int(*outage/harness.Interval)-harness.Threshold-1)
	for _, instance := range []*harness.Instance{slow, quick} {
		if _, err := instance.Get(r.patient(), "/readyz"); err == nil || !strings.Contains(err.Error(), "503") {
			t.Errorf("with no database, /readyz gives %v", err)
		}
		_, err := instance.Get(r.patient(), "/healthz")
		r.must(err)
	}
	for name, target := range r.targets {
		checks[name] += target.Requests()
	}
	counted := time.Now()

	r.must(slow.Signal(syscall.SIGSTOP))
	r.must(postgres.Start(r.patient()))
	woken := make(chan error, 1)
	time.AfterFunc(3*cluster.RenewEvery, func() { woken <- slow.Signal(syscall.SIGCONT) })
	newcomer := r.serve(harness.AnyPort)
	r.must(<-woken)
	r.awaitReady(slow)
	r.awaitReady(quick)
	r.awaitEvents(2, services[0])
	r.must(r.watches(newcomer, "added", ""))
	r.awaitRow(quick, monitor.Up, append(services, "added")...)

	for name := range r.targets {
		record := r.read(quick, name)
		meanwhile := slices.DeleteFunc(slices.Clone(record.Rows), func(row harness.Row) bool {
			return row.CheckedAt.Before(stopped) || row.CheckedAt.After(counted)
		})
		t.Logf("%s has %d rows from the %s without a database", name, len(meanwhile), counted.Sub(stopped))
		if len(meanwhile) < checks[name] {
			t.Errorf("%s has %d rows for %d checks", name, len(meanwhile), checks[name])
		}
		if name != services[0] && slices.ContainsFunc(record.Rows, func(row harness.Row) bool { return row.Status != monitor.Up }) {
			t.Errorf("%s was always up, and has the rows %v", name, record.Rows)
		}
		for _, finding := range slices.Concat(record.History(restarted), record.Alerts(r.receiver.Arrivals())) {
			t.Error(finding)
		}
	}
}

func TestChecksThatSIGTERMFindsUnstoredAreStoredAfterTheNextStart(t *testing.T) {
	t.Parallel()
	postgres := servers.OwnPostgres(t, nil)
	r := newRig(t, postgres.URL, "api")
	instance := r.serve(harness.AnyPort)
	r.awaitRow(instance, monitor.Up, "api")

	r.must(postgres.Stop())
	r.setAll(harness.Fails)
	r.awaitRequests(r.targets["api"], harness.Threshold+1)
	r.setAll(harness.Works)
	r.must(instance.Stop(r.patient()))
	checks := r.targets["api"].Requests()

	r.must(postgres.Start(r.patient()))
	restarted := time.Now()
	instance = r.serve(instance.Address)
	r.awaitEvents(2, "api")
	r.audit(instance, 1, restarted)
	stored := slices.DeleteFunc(r.read(instance, "api").Rows, func(row harness.Row) bool { return row.CheckedAt.After(restarted) })
	if left, err := os.ReadDir(r.spool); len(stored) != checks || len(left) > 0 || err != nil {
		t.Errorf("%d rows for %d checks, and the spool has %v (%v)", len(stored), checks, left, err)
	}
}

func TestStoringFollowsThePrimaryThroughTwoFailovers(t *testing.T) {
	t.Parallel()
	postgres, err := servers.StartReplicatedPostgres(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = postgres.Close() })
	r := newRig(t, postgres.URL, "api")
	instance := r.serve(harness.AnyPort)
	r.awaitRow(instance, monitor.Up, "api")
	// After the first, the server that the URL names first is a standby.
	for i, behaviour := range []harness.Behaviour{harness.Fails, harness.Works} {
		r.must(postgres.Primary.Kill())
		r.setAll(behaviour)
		r.awaitRequests(r.targets["api"], harness.Threshold)
		r.must(postgres.Promote(r.patient()))
		r.awaitEvents(int64(i+1), "api")
		r.awaitReady(r.serve(harness.AnyPort))
	}
	r.audit(instance, 1)
}

func (r *rig) awaitReady(instance *harness.Instance) {
	r.Helper()
	ctx := r.patient()
	r.await(func() error {
		_, err := instance.Get(ctx, "/readyz")
		return err
	})
}

func TestARestartOfRabbitMQLosesNoEventAndNoAgentResult(t *testing.T) {
	t.Parallel()
	rabbit := servers.OwnRabbitMQ(t, nil)
	r := newRig(t, filepath.Join(t.TempDir(), "tocsin.db"), "near")
	far := r.watch("far", "eu")
	r.config += fmt.Sprintf("broker: { url: %q }\n", rabbit.URL)
	instance := r.serve(harness.AnyPort)
	startAgent := func() *harness.Process {
		agent, err := harness.Start(harness.Command{Dir: r.spool, Args: []string{"agent", "--location", "eu", "--broker", rabbit.URL}})
		r.must(err)
		r.adopt(agent)
		return agent
	}
	agent := startAgent()
	subscriber, err := harness.Subscribe(r.patient(), rabbit.URL)
	r.must(err)
	r.awaitRow(instance, monitor.Up, "far")

	// Both services have a whole outage while the broker is away.
	r.must(rabbit.Stop())
	r.setAll(harness.Fails)
	r.awaitEvents(1, "near")
	r.awaitRequests(far, harness.Threshold)
	r.setAll(harness.Works)
	r.awaitRequests(far, harness.Threshold)
	r.must(agent.Stop(r.patient())) // Its results go to the spool.
	r.must(rabbit.Start(r.patient()))
	restarted := time.Now()
	agent = startAgent()
	r.awaitEvents(2, "near", "far")
	r.must(agent.Stop(r.patient()))

	r.await(func() error {
		published, err := subscriber.Arrivals()
		record := r.read(instance, "far")
		findings := slices.Concat(record.Complete(far.Requests()), record.Alerts(published), r.read(instance, "near").Alerts(published))
		return errors.Join(err, expect(len(findings) == 0, "%v", findings))
	})
	r.audit(instance, 1, restarted)
}
