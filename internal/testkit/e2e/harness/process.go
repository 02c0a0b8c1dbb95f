// Package harness runs real tocsin processes on loopback, with targets for them
// to check and a receiver for their alerts. Tests and benchmarks share it.
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/tocsin/tocsin/internal/cli"
)

const childVariable = "HARNESS_IS_TOCSIN"

// ErrCrashed is for a process that panicked or reported a data race.
var ErrCrashed = errors.New("tocsin crashed")

// BecomeTocsin turns a process that Start made into tocsin, and otherwise returns.
// Call it first in main or TestMain: the program then needs no second build.
func BecomeTocsin() {
	if os.Getenv(childVariable) == "" {
		return
	}
	go func() {
		// The read ends when the parent does, even one that was killed.
		_, _ = os.NewFile(3, "parent").Read(make([]byte, 1))
		os.Exit(1)
	}()
	cli.Exit()
}

// Command is a run of tocsin.
type Command struct {
	// Binary is the program to run. The default is this one; see BecomeTocsin.
	Binary string
	Dir    string
	Args   []string
	// Env is added to this process's environment, less its TOCSIN_ variables.
	Env []string
}

// Process is a running or ended Command.
type Process struct {
	cmd         *exec.Cmd
	stdout, log output
	ended       chan struct{}
	failure     error
}

// Start starts a process, which the caller must Stop or Kill.
func Start(c Command) (*Process, error) {
	if c.Binary == "" {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		c.Binary = self
	}
	orphaned, parent, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orphaned.Close()
	p := &Process{cmd: exec.Command(c.Binary, c.Args...), ended: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TOCSIN_") })
	p.cmd.Env = slices.Concat(inherited, []string{childVariable + "=1", "GORACE=atexit_sleep_ms=0"}, c.Env)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = c.Dir, &p.stdout, &p.log, []*os.File{orphaned}
	// The kernel wakes a frozen process whose group loses its parent.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, parent.Close())
	}
	go func() {
		p.failure = errors.Join(p.cmd.Wait(), parent.Close())
		close(p.ended)
	}()
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Log is what the process has written to stderr so far.
func (p *Process) Log() string { return p.log.String() }

// Signal sends a signal, such as SIGSTOP, SIGCONT or SIGHUP.
func (p *Process) Signal(signal syscall.Signal) error { return p.cmd.Process.Signal(signal) }

// Ended reports whether the process is gone.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Wait returns once the process has ended, with an error unless its status was 0.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.ended:
		return p.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Stop sends SIGTERM, and then is Wait.
func (p *Process) Stop(ctx context.Context) error {
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.Wait(ctx)
}

// Kill is kill -9, and waits for the end. It may return ErrCrashed.
func (p *Process) Kill() error {
	if err := p.Signal(syscall.SIGKILL); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.ended
	log := p.Log()
	for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "fatal error: "} {
		if at := strings.Index(log, sign); at >= 0 {
			return fmt.Errorf("%w: %.4000s", ErrCrashed, log[at:])
		}
	}
	return nil
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
