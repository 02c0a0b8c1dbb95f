package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/cli"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
)

// A search is what one suite or experiment took.
type search struct {
	schedules int
	took      time.Duration
	verdict   string
}

// A subject runs with reduction or without.
type subject struct {
	name, target string
	run          func(ctx context.Context, reduce bool) (search, error)
}

func compareReduction(ctx context.Context, only string, limit time.Duration) error {
	subjects := []subject{
		{"catalogue", "", goTests("./examples/catalogue")},
		{"proofs", "ten times fewer", goTests("./internal/testkit/proof")},
		{"gitea, harmless requests", "held within a minute", gitea("harmless.yaml", limit)},
		{"gitea, two tokens of one name", "", gitea("tokens.yaml", limit)},
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "schedules and seconds\tevery order\treduced\tfewer\ttarget")
	for _, s := range subjects {
		if !strings.Contains(s.name, only) {
			continue
		}
		reduced, err := s.run(ctx, true)
		if err != nil {
			return errors.Join(table.Flush(), fmt.Errorf("%s: %w", s.name, err))
		}
		full, err := s.run(ctx, false)
		if err != nil {
			return errors.Join(table.Flush(), fmt.Errorf("%s, in every order: %w", s.name, err))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.1f times\t%s\n", s.name, full, reduced, float64(full.schedules)/float64(reduced.schedules), s.target)
	}
	return table.Flush()
}

func (s search) String() string {
	return fmt.Sprintf("%d in %.0f s, %s", s.schedules, s.took.Seconds(), s.verdict)
}

// headline finds the number of schedules in the first line of a result.
var headline = regexp.MustCompile(`faultwindow: (?:held in every schedule[^(\n]*\(|held in the |violated in \d+ of )(\d+)`)

// goTests runs the experiments of a package, and adds up the schedules that they report.
func goTests(pkg string) func(context.Context, bool) (search, error) {
	return func(ctx context.Context, reduce bool) (search, error) {
		command := exec.CommandContext(ctx, "go", "test", "-count=1", "-timeout=1h", "-json", pkg)
		if !reduce {
			command.Env = append(os.Environ(), "FAULTWINDOW_NO_REDUCE=1")
		}
		command.Stderr = os.Stderr
		out, err := command.Output()
		if err != nil {
			return search{}, fmt.Errorf("go test %s: %w", pkg, err)
		}
		total := search{verdict: "passed"}
		for events := json.NewDecoder(bytes.NewReader(out)); events.More(); {
			var event struct {
				Action, Test, Output string
				Elapsed              float64
			}
			if err := events.Decode(&event); err != nil {
				return total, err
			}
			if found := headline.FindStringSubmatch(event.Output); found != nil {
				n, _ := strconv.Atoi(found[1]) // It is all digits.
				total.schedules += n
			}
			if event.Action == "pass" && event.Test == "" {
				total.took = time.Duration(event.Elapsed * float64(time.Second))
			}
		}
		return total, nil
	}
}

// gitea's time includes its migrations and its start.
func gitea(file string, limit time.Duration) func(context.Context, bool) (search, error) {
	return func(ctx context.Context, reduce bool) (search, error) {
		if _, err := exec.LookPath("gitea"); err != nil {
			return search{}, err
		}
		args := []string{"explore", filepath.Join("bench/faultwindow/gitea", file), "--json", "--max-time", limit.String()}
		if !reduce {
			args = append(args, "--no-reduce")
		}
		var out bytes.Buffer
		began := time.Now()
		status := cli.Main(ctx, args, &out, io.Discard)
		var run report.Run
		if err := json.Unmarshal(out.Bytes(), &run); err != nil || status == 2 {
			return search{}, errors.Join(err, errors.New(run.Text()))
		}
		return search{run.Schedules, time.Since(began), string(run.Verdict)}, nil
	}
}
