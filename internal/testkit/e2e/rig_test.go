package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit/e2e/audit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

func TestMain(m *testing.M) {
	harness.BecomeTocsin()
	m.Run()
}

// rig is a database, a receiver, and a config that watches targets.
type rig struct {
	*testing.T
	database, config string
	// spool is the folder that all processes share for that.
	spool string
	// env is added to the environment of the processes that start from now on.
	env      []string
	receiver *harness.Receiver
	targets  map[string]*harness.Target
}

func newRig(t *testing.T, database string, services ...string) *rig {
	r := &rig{T: t, database: database, spool: t.TempDir(), receiver: harness.NewReceiver(), targets: map[string]*harness.Target{}}
	t.Cleanup(r.receiver.Close)
	r.config = harness.Config(r.receiver)
	for _, name := range services {
		r.watch(name, monitor.Local)
	}
	return r
}

// fleet is enough services that each of three instances gets some.
func fleet() (names []string) {
	for shard := 0; shard < monitor.Shards; shard += 8 {
		for n := 0; len(names) <= shard/8; n++ {
			if name := fmt.Sprint("api-", n); monitor.ShardOf(name) == shard {
				names = append(names, name)
			}
		}
	}
	return names
}

func (r *rig) watch(name, location string) *harness.Target {
	target := harness.NewTarget()
	r.Cleanup(target.Close)
	r.targets[name], r.config = target, r.config+target.Service(name, location)
	return target
}

func (r *rig) setAll(b harness.Behaviour) {
	for _, target := range r.targets {
		target.Set(b)
	}
}

// patient bounds one wait, far beyond what a loaded machine needs.
func (r *rig) patient() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Minute)
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) await(look func() error) {
	r.Helper()
	r.must(harness.Await(r.patient(), look))
}

// expect returns an error unless ok.
func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// serve starts an instance with the config as it is now.
func (r *rig) serve(listen string, flags ...string) *harness.Instance {
	r.Helper()
	dir := r.TempDir()
	r.must(os.WriteFile(filepath.Join(dir, "tocsin.yaml"), []byte(r.config), 0o600))
	command := harness.Command{Dir: dir, Env: r.env, Args: append([]string{"--database", r.database, "--spool", r.spool}, flags...)}
	instance, err := harness.Serve(r.patient(), listen, command)
	if err != nil && strings.Contains(err.Error(), "address already in use") {
		instance, err = harness.Serve(r.patient(), harness.AnyPort, command)
	}
	r.must(err)
	r.adopt(instance.Process)
	return instance
}

func (r *rig) adopt(p *harness.Process) {
	r.Cleanup(func() {
		if err := p.Kill(); err != nil {
			r.Error(err)
		}
		if r.Failed() {
			r.Logf("process %d:\n%s", p.PID(), p.Log())
		}
	})
}

func (r *rig) read(from *harness.Instance, service string) audit.Record {
	r.Helper()
	record, err := audit.Read(r.patient(), from, service)
	r.must(err)
	return record
}

// awaitRow waits until a service's newest row has a status and was checked from now on.
func (r *rig) awaitRow(from *harness.Instance, status monitor.Status, services ...string) {
	r.Helper()
	now, ctx := time.Now(), r.patient()
	for _, name := range services {
		r.await(func() error {
			rows, err := from.History(ctx, name)
			if err != nil || len(rows) == 0 {
				return fmt.Errorf("%s has no rows: %w", name, err)
			}
			last := rows[len(rows)-1]
			return expect(last.Status == status && last.CheckedAt.After(now), "the last row of %s is %v", name, last)
		})
	}
}

// awaitEvents waits until the receiver has had n different events of each service.
func (r *rig) awaitEvents(n int64, services ...string) {
	r.Helper()
	for _, name := range services {
		r.await(func() error {
			return expect(slices.ContainsFunc(r.receiver.Arrivals(), func(a harness.Arrival) bool {
				return a.Data.Service == name && a.Data.Sequence == n
			}), "event %d of %s has not arrived", n, name)
		})
	}
}

// awaitRequests waits until a target has been checked n more times.
func (r *rig) awaitRequests(target *harness.Target, n int) {
	r.Helper()
	want := target.Requests() + n
	r.await(func() error {
		return expect(target.Requests() >= want, "the target has had %d of %d requests", target.Requests(), want)
	})
}

// audit checks every service, and that each had so many incidents.
func (r *rig) audit(from *harness.Instance, incidents int, restarts ...time.Time) {
	r.Helper()
	for name := range r.targets {
		record := r.read(from, name)
		for _, finding := range slices.Concat(record.History(restarts...), record.Alerts(r.receiver.Arrivals())) {
			r.Error(finding)
		}
		if len(record.Incidents) != incidents {
			r.Errorf("%s has %d incidents, want %d", name, len(record.Incidents), incidents)
		}
	}
}
