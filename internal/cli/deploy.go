package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/check/heartbeat/wrapper"
	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	renewEvery  = monitor.DeployLease / 5
	verifyEvery = time.Second
	// unchecked is the outcome of a command that succeeded under --force. No server learns of it.
	unchecked monitor.DeployOutcome = "unchecked"
)

type deployCommand struct {
	serverFlags
	Service []string         `env:"-" help:"A service that the release touches. Repeat it for several." placeholder:"NAME"`
	Group   string           `env:"-" help:"The group whose services it touches." placeholder:"NAME"`
	Wait    monitor.Duration `env:"-" default:"5m" help:"How long the services get to come up after the command."`
	Comment string           `env:"-" help:"What is released, for the timeline."`
	Force   bool             `env:"-" help:"Run the command even if the server is away, with no hold and no checks."`
	Command []string         `arg:"" help:"The command and its arguments, after --."`
}

// deployed is the output of --json.
type deployed struct {
	Outcome    monitor.DeployOutcome `json:"outcome"`
	ExitStatus int                   `json:"exitStatus"`
	Services   []verdict             `json:"services"`
}

type verdict struct {
	Service  string `json:"service"`
	Up       bool   `json:"up"`
	Checks   int    `json:"checks"`
	Reason   string `json:"reason,omitempty"`
	BeforeMs *int64 `json:"beforeMs"`
	AfterMs  *int64 `json:"afterMs"`
}

// hold is a deploy on a server.
type hold struct {
	*remote
	ID       string
	Services []string
}

func (c *deployCommand) Run(ctx context.Context, term *terminal) error {
	if len(c.Service) == 0 && c.Group == "" {
		return errors.New("name what is released, with --service or --group")
	}
	server, err := c.connect(c.Server)
	if err != nil {
		return err
	}
	server.http.Timeout = 3 * renewEvery
	h := hold{remote: server}
	err = server.call(ctx, "POST /monitoring/deploys", map[string]any{"services": append([]string{}, c.Service...), "group": c.Group, "comment": c.Comment}, &h)
	switch {
	case errors.Is(err, errAway) && c.Force:
		fmt.Fprintf(term.stderr, "tocsin: %v; running the command with no hold and no checks\n", err)
		return c.runUnchecked(term)
	case errors.Is(err, errAway):
		return fmt.Errorf("%w; the command was not run: --force runs it all the same", err)
	case err != nil:
		return fmt.Errorf("%w; the command was not run", err)
	}
	fmt.Fprintf(term.stderr, "tocsin: holding the alerts of %.300s\n", strings.Join(h.Services, ", "))

	// A signal goes to the command, which may take its time to stop, so the hold outlasts ctx.
	steady := context.WithoutCancel(ctx)
	result := deployed{Outcome: monitor.DeployFailed, Services: []verdict{}}
	stop := h.keep(steady, term.stderr)
	result.ExitStatus = c.execute(term)
	stop()
	var unverified error
	if result.ExitStatus == 0 {
		result.Outcome = monitor.DeployUp
		result.Services, unverified = h.verify(ctx, c.Wait.Std())
		if unverified != nil || !allUp(result.Services) {
			result.Outcome, result.ExitStatus = monitor.DeployDown, exitNo
		}
	}
	if err := h.call(steady, "POST /monitoring/deploys/"+h.ID+"/end", map[string]any{"outcome": result.Outcome}, nil); err != nil {
		fmt.Fprintf(term.stderr, "tocsin: the hold ends by itself within %s, since it could not be ended: %v\n", monitor.DeployLease, err)
	}
	if unverified != nil {
		return fmt.Errorf("the command has run, and the services could not be checked: %w", unverified)
	}
	return cmp.Or(c.print(term, result), statusError(result.ExitStatus))
}

func (c *deployCommand) runUnchecked(term *terminal) error {
	result := deployed{Outcome: unchecked, ExitStatus: c.execute(term), Services: []verdict{}}
	if result.ExitStatus != 0 {
		result.Outcome = monitor.DeployFailed
	}
	if c.JSON {
		return cmp.Or(printJSON(term.stdout, result), statusError(result.ExitStatus))
	}
	return statusError(result.ExitStatus)
}

func statusError(status int) error {
	if status == 0 {
		return nil
	}
	return exitStatusError(status)
}

// execute leaves stdout to the JSON, if that is asked for.
func (c *deployCommand) execute(term *terminal) int {
	job := wrapper.Job{Command: c.Command, Stdin: term.stdin, Stdout: term.stdout, Stderr: term.stderr}
	if c.JSON {
		job.Stdout = term.stderr
	}
	return job.Execute()
}

func (h hold) renew(ctx context.Context, verify bool) ([]verdict, error) {
	var answer struct{ Items []verdict }
	err := h.call(ctx, "POST /monitoring/deploys/"+h.ID+"/renew", map[string]any{"verify": verify}, &answer)
	return answer.Items, err
}

// keep renews the hold until stop is called, which tells of the first renewal that failed.
func (h hold) keep(ctx context.Context, stderr io.Writer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	var first error
	renewing.Go(func() {
		for backoff.Sleep(ctx, renewEvery) {
			if _, err := h.renew(ctx, false); ctx.Err() == nil {
				first = cmp.Or(first, err)
			}
		}
	})
	return func() {
		cancel()
		renewing.Wait()
		if first != nil {
			fmt.Fprintln(stderr, "tocsin: the hold may have lapsed meanwhile:", first)
		}
	}
}

// verify has the services checked until all are up or the time is over, through any short absence of the server.
func (h hold) verify(ctx context.Context, wait time.Duration) ([]verdict, error) {
	for deadline := time.Now().Add(wait); ; {
		verdicts, err := h.renew(ctx, true)
		if err == nil && allUp(verdicts) || err != nil && !errors.Is(err, errAway) || time.Now().After(deadline) {
			return verdicts, err
		}
		if !backoff.Sleep(ctx, verifyEvery) {
			return nil, errors.New("interrupted")
		}
	}
}

func allUp(verdicts []verdict) bool {
	return !slices.ContainsFunc(verdicts, func(v verdict) bool { return !v.Up })
}

func (c *deployCommand) print(term *terminal, result deployed) error {
	if c.JSON {
		return printJSON(term.stdout, result)
	}
	if result.Outcome == monitor.DeployFailed {
		fmt.Fprintf(term.stderr, "tocsin: the command failed with status %d, and the hold has ended\n", result.ExitStatus)
		return nil
	}
	millis := func(ms *int64) string {
		if ms == nil {
			return "-"
		}
		return fmt.Sprint(*ms, " ms")
	}
	table := tabwriter.NewWriter(term.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVICE\tBEFORE\tAFTER\tCHECKS\tVERDICT")
	for _, v := range result.Services {
		word := "up"
		if !v.Up {
			word = "not up: " + cmp.Or(printable(v.Reason), "too few good checks within --wait")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", v.Service, millis(v.BeforeMs), millis(v.AfterMs), v.Checks, word)
	}
	return table.Flush()
}
