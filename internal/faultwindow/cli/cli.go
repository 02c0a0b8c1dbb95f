// Package cli is the faultwindow command: its flags, output and exit status.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/program"
)

// The exit statuses.
const (
	exitHeld       = 0
	exitViolated   = 1
	exitBroken     = 2
	exitIncomplete = 3
)

const description = `Makes PostgreSQL and RabbitMQ races repeatable.

Servers come from FAULTWINDOW_POSTGRES, FAULTWINDOW_AMQP and FAULTWINDOW_AMQP_MANAGEMENT, or else private ones are started from the installed programs.

Exit status: 0 held, 1 violated, 2 broken, 3 incomplete.`

type commands struct {
	Hunt       huntCommand        `cmd:"" help:"Find an app's races with no experiment written: record a client, and race its requests."`
	Explore    exploreCommand     `cmd:"" help:"Run an experiment in every order of its steps, with every placing of its faults."`
	Sample     sampleCommand      `cmd:"" help:"Run schedules drawn by random priorities, for actors that are too many or do not repeat."`
	Replay     replayCommand      `cmd:"" help:"Run the one schedule that a token names."`
	Stress     stressCommand      `cmd:"" help:"Run random schedules that release steps together, to find races inside a statement."`
	Spec       specCommand        `cmd:"" help:"Run a test file of PostgreSQL's isolationtester, and print what that tool prints."`
	Anomalies  anomaliesCommand   `cmd:"" help:"Show which anomalies each isolation level of the server allows."`
	Clean      cleanCommand       `cmd:"" help:"List and remove the databases and virtual hosts that killed runs left behind."`
	Completion program.Completion `cmd:"" help:"Print a shell's completion script."`

	Version kong.VersionFlag `help:"Print the version."`
}

// console is where a command writes, and the status that it ends with unless it fails.
type console struct {
	out, err io.Writer
	status   int
}

func (c *console) printJSON(value any) error {
	encoder := json.NewEncoder(c.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Exit runs the process's command line, and ends the process once its private servers are gone.
func Exit() {
	status := Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr)
	if err := servers.CloseShared(); err != nil {
		fmt.Fprintln(os.Stderr, "faultwindow:", err)
	}
	os.Exit(status)
}

// Main runs the command that args name and returns the exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	// Every signal is caught until the end, so that neither a second Ctrl-C nor
	// a closed pipe cuts the clean-up short.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	answered := false // --help and --version need no command.
	parser := kong.Must(&commands{}, kong.Name("faultwindow"), kong.Description(description),
		kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }),
		kong.Vars{"version": "faultwindow " + program.Version()}, kong.BindTo(ctx, (*context.Context)(nil)))
	command, err := parser.Parse(args)
	if answered {
		return exitHeld
	}
	if err != nil {
		fmt.Fprintf(stderr, "faultwindow: %v\nSee faultwindow --help.\n", err)
		return exitBroken
	}
	c := &console{out: stdout, err: stderr}
	if err := command.Run(c); err != nil {
		fmt.Fprintln(stderr, "faultwindow:", err)
		return exitBroken
	}
	return c.status
}
