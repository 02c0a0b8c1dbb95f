package e2e_test

import (
	"errors"
	"flag"
	"fmt"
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
	agent, err := harness.Start(harness.Command{Dir: t.TempDir(), Args: []string{"agent", "--location", "eu", "--broker", rabbit.URL}})
	r.must(err)
	r.adopt(agent)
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
	r.must(rabbit.Start(r.patient()))
	r.awaitEvents(2, "near", "far")
	r.must(agent.Stop(r.patient()))

	r.await(func() error {
		published, err := subscriber.Arrivals()
		record := r.read(instance, "far")
		findings := slices.Concat(record.Complete(far.Requests()), record.Alerts(published), r.read(instance, "near").Alerts(published))
		return errors.Join(err, expect(len(findings) == 0, "%v", findings))
	})
	r.audit(instance, 1)
}
