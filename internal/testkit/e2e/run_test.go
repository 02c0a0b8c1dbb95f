package e2e_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

func (r *rig) wrap(args ...string) *harness.Process {
	p, err := harness.Start(harness.Command{Dir: r.spool, Args: append([]string{"run"}, args...)})
	r.must(err)
	r.adopt(p)
	return p
}

func (r *rig) wantExit(p *harness.Process, want int) {
	r.Helper()
	status, err := 0, p.Wait(r.patient())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if err != nil || status != want {
		r.Errorf("the exit status is %d (%v), want %d", status, err, want)
	}
}

func TestRunPassesOnAndReportsWhatItsCommandDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t, filepath.Join(t.TempDir(), "tocsin.db"))
	r.config += "  - { name: job, heartbeat: { every: 24h, token: job-token } }\n"
	instance := r.serve(harness.AnyPort)
	url := "http://" + instance.Address + "/ping/job-token"

	failing := r.wrap(url, "--", "sh", "-c", `echo "$0"; echo broke >&2; exit 3`, "--help")
	if r.wantExit(failing, 3); failing.Stdout() != "--help\n" || failing.Log() != "broke\n" {
		t.Errorf("it printed %q and %q", failing.Stdout(), failing.Log())
	}
	r.wantExit(r.wrap(url, "--", "./missing"), 127)
	stopped := r.wrap(url+"/", "--", "sh", "-c", "echo ready; exec sleep 600")
	r.await(func() error { return expect(stopped.Stdout() != "", "the command has not started") })
	r.must(stopped.Signal(syscall.SIGTERM))
	r.wantExit(stopped, 128+int(syscall.SIGTERM))
	r.wantExit(r.wrap(url, "--", "true"), 0)

	rows := r.read(instance, "job").Rows
	if len(rows) != 4 || rows[3].Status != monitor.Up {
		t.Fatalf("the history is %v", rows)
	}
	for i, want := range []string{"broke", "exit status 127: tocsin: ", "exit status 143: ready"} {
		if !strings.Contains(rows[i].Reason, want) {
			t.Errorf("the reason is %q, want %q", rows[i].Reason, want)
		}
	}
	if output, err := instance.Get(r.patient(), "/api/v1/monitoring/services/job/output"); err != nil || !strings.Contains(string(output), `"body":"ready"`) {
		t.Errorf("the output is %s (%v)", output, err)
	}
}

func TestRunRunsItsCommandWhileTocsinIsAway(t *testing.T) {
	t.Parallel()
	r := newRig(t, filepath.Join(t.TempDir(), "tocsin.db"))
	r.config += "  - { name: job, heartbeat: { every: 24h, token: job-token } }\n"
	address := testkit.FreeAddress(t)
	url := "http://" + address + "/ping/job-token"

	unheard := r.wrap("--retry-for", "1s", url, "--", "echo", "done")
	if r.wantExit(unheard, 0); unheard.Stdout() != "done\n" || !strings.Contains(unheard.Log(), "not reported") || strings.Contains(unheard.Log(), "job-token") {
		t.Errorf("it printed %q and %q", unheard.Stdout(), unheard.Log())
	}
	patient := r.wrap("--retry-for", "10m", url, "--", "echo", "done")
	r.await(func() error { return expect(patient.Stdout() != "", "the command has not run") })
	instance := r.serve(address)
	r.wantExit(patient, 0)
	if rows := r.read(instance, "job").Rows; len(rows) != 1 || rows[0].Status != monitor.Up {
		t.Errorf("the history is %v", rows)
	}
}
