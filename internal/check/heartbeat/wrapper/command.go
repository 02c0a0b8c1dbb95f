package wrapper

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/tocsin/tocsin/internal/check/heartbeat"
	"github.com/tocsin/tocsin/internal/monitor"
)

// The exit statuses that a shell gives.
const (
	cannotExecute = 126
	notFound      = 127
	killedBy      = 128
)

// transcript is the end of both of a command's streams, in the order that they were read.
type transcript struct {
	mu   sync.Mutex
	tail heartbeat.Tail
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tail.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tail.String()
}

// execute runs the command to its end, and returns its exit status and the end of its output.
func (j Job) execute() (status int, output string) {
	// The server keeps less. It needs the rest to hide a token that its cut would split.
	kept := &transcript{tail: heartbeat.Tail{Limit: 2 * monitor.MaxOutput}}
	j.Stdout, j.Stderr = io.MultiWriter(kept, j.Stdout), io.MultiWriter(kept, j.Stderr)
	status = j.Execute()
	return status, kept.String()
}

// Execute runs the command to its end, passes signals on to it, and returns its exit status. It reports nothing.
func (j Job) Execute() int {
	cmd := exec.Command(j.Command[0], j.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = j.Stdin, j.Stdout, j.Stderr

	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE} {
		if !signal.Ignored(s) { // As SIGHUP is under nohup.
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(cmd.Stderr, "tocsin:", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return notFound
		}
		return cannotExecute
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case <-done:
			return statusOf(cmd.ProcessState)
		case s := <-signals:
			// If the command is gone, what it left behind keeps its output open.
			if j.forwards(s) && errors.Is(cmd.Process.Signal(s), os.ErrProcessDone) && s != syscall.SIGUSR1 && s != syscall.SIGUSR2 {
				return killedBy + int(s.(syscall.Signal))
			}
		}
	}
}

// forwards is false of the signals that reach the command by themselves: those of a
// terminal's keys, and that of a reader of the output who has gone.
func (j Job) forwards(s os.Signal) bool {
	if s == syscall.SIGINT || s == syscall.SIGQUIT {
		file, isFile := j.Stdin.(*os.File)
		return !isFile || !term.IsTerminal(int(file.Fd()))
	}
	return s != syscall.SIGPIPE
}

func statusOf(state *os.ProcessState) int {
	if wait := state.Sys().(syscall.WaitStatus); wait.Signaled() {
		return killedBy + int(wait.Signal())
	}
	return state.ExitCode()
}
