// Chaos breaks real tocsin processes at random, and checks that no alert is lost.
// It exits with 1 if it found a broken promise, and with 2 if it could not run.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/tocsin/tocsin/internal/testkit/e2e/chaos"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

type flags struct {
	Seed   uint64 `default:"1"    help:"Fixes the faults and the flapping."`
	Faults uint16 `default:"200"  help:"How many faults; 200 take about ten minutes."`
	Crowd  uint16 `default:"300"  help:"How many services fail together in a mass outage."`
	SQLite bool   `name:"sqlite"  help:"Run one instance on SQLite, in place of three on PostgreSQL."`
	Broker bool   `default:"true" help:"Add RabbitMQ, a queue of events and an agent that goes through it." negatable:""`
	Logs   string `help:"Write the log of every process to this file." placeholder:"FILE"`
}

func main() {
	harness.BecomeTocsin()
	var f flags
	kong.Parse(&f, kong.Name("chaos"), kong.Description("Break real tocsin processes, and compare incidents with what the receivers got."))
	report, err := run(f)
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(2)
	}
	fmt.Printf("seed %d, %s", f.Seed, &report)
	if len(report.Findings) > 0 {
		os.Exit(1)
	}
}

func run(f flags) (_ chaos.Report, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	o := chaos.Options{
		Seed: f.Seed, Faults: int(f.Faults), Crowd: int(f.Crowd), SQLite: f.SQLite, Broker: f.Broker,
		Progress: func(line string) { fmt.Fprintln(os.Stderr, line) },
	}
	if f.Logs != "" {
		logs, failure := os.Create(f.Logs)
		if failure != nil {
			return chaos.Report{}, failure
		}
		defer func() { err = errors.Join(err, logs.Close()) }()
		o.Logs = logs
	}
	return chaos.Run(ctx, o)
}
