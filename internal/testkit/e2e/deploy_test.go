package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

// release is a run of `tocsin deploy` whose command lasts until the test ends it.
type release struct {
	*harness.Process
	// end has the command exit with a status.
	end func(status int)
}

// deploy returns once the command runs.
func (r *rig) deploy(on *harness.Instance, flags ...string) release {
	r.Helper()
	dir := r.TempDir()
	r.must(os.WriteFile(filepath.Join(dir, "tocsin.yaml"), []byte(harness.Access), 0o600))
	issue, err := harness.Start(harness.Command{Dir: dir, Args: []string{"token", "create", "--database", r.database, "--subject=ci", "--scope=monitor.admin"}})
	r.must(err)
	r.must(issue.Wait(r.patient()))

	// The test holds the pipe open, so the command ends with the test at the latest.
	r.must(syscall.Mkfifo(filepath.Join(dir, "status"), 0o600))
	pipe, err := os.OpenFile(filepath.Join(dir, "status"), os.O_RDWR, 0)
	r.must(err)
	args := append(append([]string{"deploy", "--server", "http://" + on.Address}, flags...), "--", "sh", "-c", `exec <status; echo releasing >&2; exec >/dev/null 2>&1; read s; exit $s`)
	p, err := harness.Start(harness.Command{Dir: dir, Args: args, Env: []string{"TOCSIN_TOKEN=" + issue.Stdout()}})
	r.must(err)
	r.adopt(p)
	r.Cleanup(func() { r.must(pipe.Close()) })
	r.await(func() error {
		return expect(strings.Contains(p.Log(), "releasing"), "the command has not started: %s", p.Log())
	})
	return release{p, func(status int) {
		_, err := fmt.Fprintln(pipe, status)
		r.must(err)
	}}
}

// breakQuietly has api fail until its outage is two checks old, and wants nobody told.
func (r *rig) breakQuietly(on *harness.Instance) {
	r.Helper()
	r.targets["api"].Set(harness.Fails)
	r.await(func() error {
		incidents, err := on.Incidents(r.patient(), "api")
		return expect(len(incidents) > 0, "no incident has opened (%v)", err)
	})
	r.awaitRequests(r.targets["api"], 2)
	if got := r.receiver.Arrivals(); len(got) > 0 {
		r.Fatalf("paged during the deploy: %v", got)
	}
}

func startForDeploy(t *testing.T, database string) (*rig, *harness.Instance) {
	r := newRig(t, database, "api")
	instance := r.serve(harness.AnyPort)
	r.awaitRow(instance, monitor.Up, "api")
	return r, instance
}

func TestAGoodReleasePagesNobody(t *testing.T) {
	t.Parallel()
	for name, alert := range map[string]string{"at once": "{recover-for: 0s}", "with recover-for": "{recover-for: 6s}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.EachDatabase(t, func(t *testing.T, database string) {
				r := newRig(t, database, "api")
				r.config = strings.Replace(r.config, "name: api,", "name: api, alert: "+alert+",", 1)
				instance := r.serve(harness.AnyPort)
				r.awaitRow(instance, monitor.Up, "api")
				d := r.deploy(instance, "--service=api", "--json")
				r.breakQuietly(instance)
				d.end(0)
				r.awaitRequests(r.targets["api"], 2)
				r.targets["api"].Set(harness.Works)
				r.wantExit(d.Process, 0)

				var result struct {
					Outcome  string
					Services []struct{ BeforeMs, AfterMs *int }
				}
				r.must(json.Unmarshal([]byte(d.Stdout()), &result))
				if result.Outcome != "up" || result.Services[0].BeforeMs == nil || result.Services[0].AfterMs == nil {
					t.Errorf("it printed %s", d.Stdout())
				}
				r.await(func() error {
					incidents, err := instance.Incidents(r.patient(), "api")
					return expect(len(incidents) == 1 && !incidents[0].EndedAt.IsZero(), "the incidents are %v (%v)", incidents, err)
				})
				// Events are numbered, so the first being of a later outage shows that the deploy's sent none.
				r.targets["api"].Set(harness.Fails)
				r.awaitEvents(1, "api")
				if first, incidents := r.receiver.Arrivals()[0], r.read(instance, "api").Incidents; len(incidents) != 2 || first.Data.Incident != incidents[1].ID {
					t.Errorf("the first event is %v, and the incidents are %v", first, incidents)
				}
			})
		})
	}
}

func TestABadReleaseFailsThePipelineAndPages(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command, deploy int
		says            string
	}{
		"a broken service":  {0, 1, "not up: "},
		"a failing command": {3, 3, "the command failed with status 3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, instance := startForDeploy(t, filepath.Join(t.TempDir(), "tocsin.db"))
			d := r.deploy(instance, "--service=api", "--wait=2s")
			r.breakQuietly(instance)
			d.end(c.command)
			if r.wantExit(d.Process, c.deploy); !strings.Contains(d.Stdout()+d.Log(), c.says) {
				t.Errorf("it printed %q and %q", d.Stdout(), d.Log())
			}
			if silences, err := instance.Get(r.patient(), "/api/v1/monitoring/silences"); err != nil || !strings.Contains(string(silences), `"items":[]`) {
				t.Errorf("the silences are %s (%v)", silences, err)
			}
			r.awaitEvents(1, "api")
		})
	}
}

func TestADeployRenewsItsHoldUntilItIsKilled(t *testing.T) {
	t.Parallel()
	r, instance := startForDeploy(t, filepath.Join(t.TempDir(), "tocsin.db"))
	d := r.deploy(instance, "--service=api")
	r.breakQuietly(instance)
	s := storetest.Open(t, r.database)
	var hold monitor.Deploy
	r.await(func() (err error) {
		hold, err = s.Deploy(r.patient(), 1)
		return expect(hold.Until.Sub(hold.StartedAt) > monitor.DeployLease+time.Second, "the lease was not renewed (%v)", err)
	})
	r.must(d.Kill())
	killed := time.Now()
	r.awaitEvents(1, "api")
	paged := r.receiver.Arrivals()[0].At
	t.Logf("paged %s after kill -9", paged.Sub(killed))
	if paged.Before(hold.Until) {
		t.Errorf("paged at %s, with a lease until %s", paged, hold.Until)
	}
	if hold, err := s.Deploy(r.patient(), 1); err != nil || hold.Until.After(killed.Add(time.Minute/2)) {
		t.Errorf("killed at %s, it held until %s (%v)", killed, hold.Until, err)
	}
}
