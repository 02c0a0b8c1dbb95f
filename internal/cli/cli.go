// Package cli is tocsin's command line. Each command is a file with a struct of
// its flags and a Run method.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/tocsin/tocsin/internal/program"
)

// The exit statuses.
const (
	exitFine     = 0
	exitNo       = 1
	exitCouldNot = 2
)

// errNo is returned by a command that ran, and has printed that the answer is no.
var errNo = errors.New("the answer is no")

type commands struct {
	Serve    serveCommand    `cmd:"" help:"Run the monitor."`
	Validate validateCommand `cmd:"" help:"Report every mistake in the config."`

	Token      tokenCommand      `cmd:"" help:"Make, list and revoke API tokens."`
	SigninLink signinLinkCommand `cmd:"" help:"Print a link that signs in once."`
	Check      checkCommand      `cmd:"" help:"Run the checks once, and show each condition with the value it saw."`

	Plan    planCommand    `cmd:"" help:"Show what a config would change, and what it would have made of the past."`
	Explain explainCommand `cmd:"" help:"Show who would be told of a service's outage, when, and by which route."`
	Job     runCommand     `cmd:"" name:"run" help:"Run a job's command, and report it to a heartbeat."`

	Status    statusCommand    `cmd:"" help:"Show what is down, degraded or held on a running server."`
	Incidents incidentsCommand `cmd:"" help:"List its incidents."`
	Ack       ackCommand       `cmd:"" help:"Acknowledge a service's open incident."`
	Silence   silenceCommand   `cmd:"" help:"Hold back alerts, list the silences, or end one."`
	Timeline  timelineCommand  `cmd:"" help:"Show what happened around a time, across services."`
	Deploy    deployCommand    `cmd:"" help:"Run a release with its services' alerts held, and see that they come up."`

	History    historyCommand     `cmd:"" help:"Import or export checks."`
	Report     reportCommand      `cmd:"" help:"Sum up availability, incidents and time to recover for a period."`
	DB         dbCommand          `cmd:"" help:"Back up, verify or move the database."`
	Import     importCommand      `cmd:"" help:"Convert from Gatus, Uptime Kuma or Healthchecks."`
	Completion program.Completion `cmd:"" help:"Print a shell's completion script."`

	Notify     notifyCommand     `cmd:"" help:"Work with channels."`
	Agent      agentCommand      `cmd:"" help:"Check services from another location."`
	AgentToken agentTokenCommand `cmd:"" help:"Make, list and revoke the tokens of agents."`

	LogFormat string           `default:"text" enum:"text,json"             help:"Write the log as text or json."`
	LogLevel  slog.Level       `default:"info" help:"The least level to log: debug, info, warn or error."`
	Version   kong.VersionFlag `env:"-"        help:"Print the version."`
}

// terminal is where a command writes: results to stdout, the rest to stderr.
type terminal struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	log            *slog.Logger
}

// Main runs the command that args name until it ends or ctx does, and returns
// the exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var root commands
	answered := false // by --help or --version
	parser := root.parser(kong.Writers(stdout, stderr), kong.Exit(func(int) { answered = true }), kong.BindTo(ctx, (*context.Context)(nil)))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if answered {
		return exitFine
	}
	if err != nil {
		printError(stderr, err, args)
		fmt.Fprintln(stderr, `Run "tocsin --help" for the commands and their flags.`)
		return exitCouldNot
	}

	err = command.Run(&terminal{stdin, stdout, stderr, root.logger(stderr)})
	switch status, passedOn := errors.AsType[exitStatusError](err); {
	case passedOn:
		return int(status)
	case err == nil:
		return exitFine
	case errors.Is(err, errNo):
		return exitNo
	default:
		printError(stderr, err, args)
		return exitCouldNot
	}
}

func (c *commands) parser(options ...kong.Option) *kong.Kong {
	return kong.Must(c, append(options,
		kong.Name("tocsin"),
		kong.Description("An uptime monitor that keeps all of its history and never loses an alert."),
		kong.DefaultEnvars("TOCSIN"),
		kong.PostBuild(ignoreEmptyVariables),
		kong.Vars{"version": "tocsin " + program.Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)...)
}

// ignoreEmptyVariables lets an empty variable mean the default, since compose
// files and env files pass on those that nobody has set.
func ignoreEmptyVariables(k *kong.Kong) error {
	return kong.Visit(k.Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok {
			flag.Tag.Envs = slices.DeleteFunc(flag.Tag.Envs, func(name string) bool {
				value, set := os.LookupEnv(name)
				return set && value == ""
			})
		}
		return next(nil)
	})
}

func (c *commands) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
