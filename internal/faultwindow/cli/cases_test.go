package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

// The cases are kept outside the repository. Each kind of them also has a test here.
func TestOutsideCasesGetTheirVerdictsAndLeaveANeighbourAlone(t *testing.T) {
	cases := os.DirFS("../../../../shared/cases/verdicts")
	dir := t.TempDir()
	if err := os.CopyFS(dir, cases); os.IsNotExist(err) {
		t.Skip("the cases are not here") //nolint:forbidigo // No server is missing.
	}
	t.Parallel()
	n := newNeighbour(t)
	dump, err := exec.CommandContext(t.Context(), "pg_dump", "--create", "--clean", "--schema-only", n.Database.URL).Output()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "dump.sql"), dump, 0o600))
	modules, err := filepath.Abs("../../../examples/languages/node/node_modules")
	check(t, err)
	postgres, err := servers.SharedPostgres(t.Context())
	check(t, err)
	broker, err := servers.SharedRabbitMQ(t.Context())
	check(t, err)

	for name, status := range map[string]int{
		"lease": 0, "slow-consumer": 0, "clean-abort": 0, "only-ids-differ": 0, "role-left-behind": 0,
		"check-other-database": 1, "rls-hides-rows": 1, "repeated-read": 1, "retry-queue": 1, "publish-before-bind": 1,
		"function-write": 1, "lock-until-exit": 1, "json-with-time": 1, "work-after-answer": 1, "two-at-once": 1,
		"dump-drops-database": 2, "role-swapped": 2, "no-step": 2,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(dir, name+".yaml")
			text, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "fwcase_shop", n.Database.Name)), 0o600))
			server := postgres.URL
			if name == "rls-hides-rows" {
				server = plainServer(t)
			}
			run := command(t, server, "explore", path)
			run.Env = append(run.Env, "NODE_PATH="+modules, "PYTHON=/usr/bin/python3",
				servers.AMQPVariable+"="+broker.URL, servers.ManagementVariable+"="+broker.ManagementURL)
			if output, err := run.CombinedOutput(); run.ProcessState.ExitCode() != status {
				t.Errorf("%v, want exit status %d:\n%s", err, status, output)
			}
		})
	}
}
