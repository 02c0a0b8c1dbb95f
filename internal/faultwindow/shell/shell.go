// Package shell runs a user's command in a process group that ends with it,
// and with this process even if that is killed.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// drainLimit is how long output is awaited from a process that left the group.
const drainLimit = 2 * time.Second

// keeper leads the group. Its input ends when this process does, however that happens.
const keeper = `trap '' TERM; read -r _; kill -s KILL 0`

// Command is a line for /bin/sh.
type Command struct {
	Line string
	Dir  string
	Env  []string
	// Grace is the time between SIGTERM and SIGKILL when the context ends.
	Grace          time.Duration
	Stdout, Stderr io.Writer
	Started        func(*Group) // may be nil
}

// ExitError is the error of a command that did not end with status 0.
type ExitError struct {
	// Status is as a shell reports it: 128 plus the number, for a signal.
	Status int
}

// Crashed reports whether the command could not be run or was ended by a
// signal. Such a status is never an answer of the command's own.
func (e *ExitError) Crashed() bool { return e.Status >= 126 && e.Status < 128+32 }

func (e *ExitError) Error() string {
	text := fmt.Sprint("exit status ", e.Status)
	switch {
	case e.Status == 126:
		return text + " (the command is not executable)"
	case e.Status == 127:
		return text + " (command not found)"
	case e.Status > 128 && e.Crashed():
		return fmt.Sprintf("%s (%s)", text, syscall.Signal(e.Status-128))
	}
	return text
}

// Run runs the command, and then ends whatever it left running.
func (c Command) Run(ctx context.Context) (err error) {
	leader := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", keeper)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return err
	}
	if err := leader.Start(); err != nil {
		return err
	}
	group := leader.Process.Pid
	processes := &Group{id: group}
	var pipes pipes
	defer func() {
		// The leader is reaped last, so until then the group's id is nobody else's.
		processes.end()
		_ = leader.Wait() // It was killed just now.
		err = errors.Join(err, pipes.drain())
	}()

	if c.Started != nil {
		c.Started(processes)
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", c.Line)
	cmd.Dir, cmd.Env = c.Dir, c.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if c.Grace > 0 {
		cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
		cmd.WaitDelay = c.Grace
	}
	cmd.Stdout, err = pipes.to(c.Stdout)
	if err != nil {
		return err
	}
	cmd.Stderr, err = pipes.to(c.Stderr)
	if err != nil {
		return err
	}
	err = cmd.Run()
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return &ExitError{Status: 128 + int(status.Signal())}
		}
		return &ExitError{Status: exit.ExitCode()}
	}
	return err
}

// pipes copies output. os/exec would wait for a background process that holds
// a pipe open, or with WaitDelay drop output that a busy machine has yet to read.
type pipes struct {
	readers, writers []*os.File
	copying          sync.WaitGroup
}

func (p *pipes) to(w io.Writer) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.readers, p.writers = append(p.readers, reader), append(p.writers, writer)
	p.copying.Go(func() { _, _ = io.Copy(w, reader) }) // Its only error is drain's deadline.
	return writer, nil
}

func (p *pipes) drain() (err error) {
	for i, reader := range p.readers {
		err = errors.Join(err, p.writers[i].Close(), reader.SetReadDeadline(time.Now().Add(drainLimit)))
	}
	p.copying.Wait()
	for _, reader := range p.readers {
		err = errors.Join(err, reader.Close())
	}
	return err
}
