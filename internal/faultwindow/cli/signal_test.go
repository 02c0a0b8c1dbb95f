package cli_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

func command(t *testing.T, server string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", servers.PostgresVariable+"="+server, servers.AMQPVariable+"=")
	return cmd
}

// startWithChild explores an actor that starts a background process and then
// runs rest. That process holds a pipe open, so awaitChild returns only when it has ended.
func startWithChild(t *testing.T, server string, rest string, env ...string) (cmd *exec.Cmd, awaitChild func()) {
	t.Helper()
	path := save(t, "actors:\n  a:\n    may-idle: true\n    command: exec 3>pipe; trap '' TERM; sleep 600 & echo started >&3; "+rest+"\ncheck: 'true'\ntimeouts: {actor: 5m}")
	name := filepath.Join(filepath.Dir(path), "pipe")
	check(t, syscall.Mkfifo(name, 0o600))
	cmd = command(t, server, "explore", path)
	cmd.Env = append(cmd.Env, env...)
	check(t, cmd.Start())
	pipe, err := os.Open(name)
	check(t, err)
	t.Cleanup(func() { check(t, pipe.Close()) })
	_, err = bufio.NewReader(pipe).ReadString('\n')
	check(t, err)
	return cmd, func() {
		t.Helper()
		defer time.AfterFunc(time.Minute, func() { panic("the actor's child is still running") }).Stop()
		_, err := io.ReadAll(pipe)
		check(t, err)
	}
}

func TestCtrlCRemovesAPrivateServerBeforeTheCommandEnds(t *testing.T) {
	t.Parallel()
	// Not t.TempDir: under root the server runs as another user, who could not enter it.
	temporary, err := os.MkdirTemp("", "private-") //nolint:usetesting // See above.
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(temporary)) })
	check(t, os.Chmod(temporary, 0o755))
	cmd, awaitChild := startWithChild(t, "", "wait", "TMPDIR="+temporary)
	expectFolders := func(want int) {
		t.Helper()
		if folders, err := os.ReadDir(temporary); err != nil || len(folders) != want {
			t.Errorf("want %d folders, got %v, %v", want, folders, err)
		}
	}
	expectFolders(1)
	check(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("ended with %v", err)
	}
	expectFolders(0)
	awaitChild()
}

func TestNothingOfARunIsLeftBehind(t *testing.T) {
	t.Parallel()
	server := servers.OwnPostgres(t, nil)
	expectDatabases := func(want int) {
		t.Helper()
		if names, err := server.Databases(t.Context()); err != nil || len(names) != want {
			t.Fatalf("want %d databases, got %v, %v", want, names, err)
		}
	}
	clean := func(says string, args ...string) {
		t.Helper()
		if output, err := command(t, server.URL, append([]string{"clean"}, args...)...).CombinedOutput(); err != nil || !strings.Contains(string(output), says) {
			t.Fatalf("clean: %v, want %q in %s", err, says, output)
		}
	}

	t.Log("an actor ends")
	cmd, awaitChild := startWithChild(t, server.URL, "true")
	check(t, cmd.Wait())
	awaitChild()
	expectDatabases(0)

	t.Log("Ctrl-C")
	cmd, awaitChild = startWithChild(t, server.URL, "wait")
	check(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("ended with %v", err)
	}
	awaitChild()
	expectDatabases(0)

	t.Log("SIGKILL, then clean")
	cmd, awaitChild = startWithChild(t, server.URL, "wait")
	clean("still going")
	check(t, cmd.Process.Kill())
	if cmd.Wait() == nil {
		t.Error("it ended before it was killed")
	}
	awaitChild()
	clean("would remove database faultwindow_", "--dry-run")
	expectDatabases(1)
	clean("removed database faultwindow_")
	expectDatabases(0)
}
