// Command faultwindow measures schedules per second beside PostgreSQL's isolationtester, and what
// reduction saves. It uses the servers that FAULTWINDOW_POSTGRES and its kin name, or private ones.
// Run it at the repository's root, with gitea on PATH:
//
//	go run ./bench/faultwindow
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// A contender runs the schedules some number of times over, and says how long that took.
type contender struct {
	name string
	run  func(ctx context.Context, rounds int) (time.Duration, error)
}

func main() {
	rounds := flag.Int("rounds", 50, "how often each run repeats the 14 schedules")
	runs := flag.Int("runs", 5, "how many runs of each contender to take the median of")
	tester := flag.String("isolationtester", "", "path of the program (default: ask pg_config)")
	only := flag.String("only", "", "run one part: rate, catalogue, proofs or gitea")
	limit := flag.Duration("max-time", time.Minute, "when to give up a search of Gitea")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *only == "" || *only == "rate" {
		err = compare(ctx, *tester, *rounds, *runs)
	}
	if err == nil && *only != "rate" {
		err = compareReduction(ctx, *only, *limit)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// compare has each contender run the 14 schedules of the lost update, with synchronous_commit off.
func compare(ctx context.Context, tester string, rounds, runs int) error {
	if rounds < 1 || runs < 1 {
		return errors.New("-rounds and -runs must be at least 1")
	}
	if tester == "" {
		out, err := exec.CommandContext(ctx, "pg_config", "--pkglibdir").Output()
		if err != nil {
			return fmt.Errorf("looking for isolationtester with pg_config: %w", err)
		}
		tester = filepath.Join(strings.TrimSpace(string(out)), "pgxs/src/test/isolation/isolationtester")
	}
	schedules, err := discover(ctx)
	if err != nil {
		return err
	}
	contenders := []contender{
		{"isolationtester, CREATE and DROP each time", isolationTester(tester, schedules, createAndDrop)},
		{"isolationtester, INSERT and DELETE each time", isolationTester(tester, schedules, insertAndDelete)},
		{"faultwindow, actors connect each time", replayer(schedules, false, 1)},
		{"faultwindow, actors connect each time, 4 side by side", replayer(schedules, false, 4)},
		{"faultwindow, one shared pool", replayer(schedules, true, 1)},
		{"faultwindow, one shared pool, 4 side by side", replayer(schedules, true, 4)},
	}
	// Taking turns spreads a change in the machine's load over all of them.
	rates := make([][]float64, len(contenders))
	for range runs {
		for i, c := range contenders {
			took, err := c.run(ctx, rounds)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			rates[i] = append(rates[i], float64(rounds*len(schedules))/took.Seconds())
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d × %d schedules, start-up included\tmedian per second\trange\tratio\n", rounds, len(schedules))
	for i, c := range contenders {
		slices.Sort(rates[i])
		fmt.Fprintf(table, "%s\t%.0f\t%.0f–%.0f\t%.1f\n", c.name, rates[i][runs/2], rates[i][0], rates[i][runs-1], rates[i][runs/2]/rates[0][runs/2])
	}
	return table.Flush()
}
