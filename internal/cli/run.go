package cli

import (
	"strconv"

	"github.com/tocsin/tocsin/internal/check/heartbeat/wrapper"
	"github.com/tocsin/tocsin/internal/monitor"
)

type runCommand struct {
	URL      string           `arg:"" help:"The job's ping URL."`
	Command  []string         `arg:"" help:"The command and its arguments, after --."`
	RetryFor monitor.Duration `help:"How long to go on trying to report the end, while tocsin is away." default:"15s"`
}

// exitStatusError is returned by a command that has said all that there is to say.
type exitStatusError int

func (e exitStatusError) Error() string { return "exit status " + strconv.Itoa(int(e)) }

func (c *runCommand) Run(term *terminal) error {
	job := wrapper.Job{PingURL: c.URL, Command: c.Command, RetryFor: c.RetryFor.Std(), Stdin: term.stdin, Stdout: term.stdout, Stderr: term.stderr}
	if status := job.Run(); status != 0 {
		return exitStatusError(status)
	}
	return nil
}
