package servers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = time.Minute
	pollInterval = 25 * time.Millisecond
	logTailBytes = 2000
)

// supervisor runs a server and sends it the signal named on standard input.
// When that input ends instead, the process that wanted the server is gone, and
// the server gets the signal in $0. Standard output closes when it has ended.
const supervisor = `
exec 4<&0
"$@" </dev/null >&2 4<&- &
server=$!
{ read -r signal <&4; kill -s "${signal:-$0}" "$server"; } >/dev/null 2>&1 &
watcher=$!
wait "$server"
kill "$watcher" 2>/dev/null
exit 0
`

// program is a server to run in a workspace.
type program struct {
	name  string
	args  []string
	env   []string
	crash string // the signal that ends it at once
	ready func(context.Context) error
}

// process is a running program. No goroutine watches it, so a shared server
// does not trip the leak detector of a user's tests.
type process struct {
	program
	cmd     *exec.Cmd
	signals io.WriteCloser
	alive   *os.File
	log     string
}

// start runs p and waits until it is ready.
func (w *workspace) start(ctx context.Context, p program) (*process, error) {
	proc := &process{program: p, log: filepath.Join(w.dir, p.name+".log")}
	log, err := os.Create(proc.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	alive, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	proc.alive = alive
	proc.cmd = exec.Command("/bin/sh", append([]string{"-c", supervisor, p.crash}, p.args...)...)
	proc.cmd.Env, proc.cmd.Stdout, proc.cmd.Stderr = p.env, stdout, log
	w.adopt(proc.cmd)
	proc.signals, err = proc.cmd.StdinPipe()
	if err == nil {
		err = proc.cmd.Start()
	}
	if err := errors.Join(err, stdout.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", p.name, err), alive.Close())
	}
	if err := proc.awaitReady(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w\n%s", p.name, err, proc.logTail()), proc.stop(p.crash))
	}
	return proc, nil
}

func (p *process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := p.ready(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case p.endsWithin(pollInterval):
			return errors.New("it ended before it was ready")
		}
	}
}

func (p *process) endsWithin(d time.Duration) bool {
	if err := p.alive.SetReadDeadline(time.Now().Add(d)); err != nil {
		return false
	}
	_, err := p.alive.Read(make([]byte, 1))
	return errors.Is(err, io.EOF)
}

// stop signals the server and waits for its end. A nil process is stopped already.
func (p *process) stop(signal string) error {
	if p == nil {
		return nil
	}
	_, err := fmt.Fprintln(p.signals, signal)
	if errors.Is(err, syscall.EPIPE) {
		err = nil // It has ended by itself.
	}
	if !p.endsWithin(stopTimeout) {
		err = errors.Join(fmt.Errorf("%s did not stop within %s", p.name, stopTimeout), syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL))
	}
	return errors.Join(err, p.cmd.Wait(), p.alive.Close())
}

func (p *process) logTail() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-logTailBytes):])
}
