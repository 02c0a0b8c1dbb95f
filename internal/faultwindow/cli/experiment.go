package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
	"github.com/tocsin/tocsin/internal/faultwindow/shell"
)

// reportFlags say in which forms to report.
type reportFlags struct {
	JSON   bool   `help:"Print one JSON object instead of text."`
	Report string `placeholder:"OUT.html" help:"Write the timeline as one HTML file."`
	JUnit  string `name:"junit" placeholder:"OUT.xml" help:"Write the result as JUnit XML."`
	Full   bool   `help:"Show every step of a long schedule, and not only those that conflict."`
}

func (flags *reportFlags) writeFiles(s report.Suite) error {
	return errors.Join(writeFile(flags.Report, s.WriteHTML), writeFile(flags.JUnit, s.WriteJUnit))
}

// experimentFlags are what sample, replay and stress have in common.
type experimentFlags struct {
	File string `arg:"" help:"The experiment file."`
	reportFlags
}

type sampleCommand struct {
	experimentFlags
	Runs     int           `default:"100" help:"How many schedules to run."`
	Seed     uint64        `placeholder:"S" help:"Draw the schedules from this seed (default: a new one, which is printed)."`
	MaxTime  time.Duration `placeholder:"DURATION" help:"Start no schedule later than this."`
	Parallel int           `placeholder:"N" help:"Run up to 16 schedules side by side."`
}

func (s *sampleCommand) Run(ctx context.Context, c *console) error {
	return s.conduct(c, "sample", func(f *expfile.File) report.Run {
		exp := f.Experiment
		exp.MaxTime, exp.Parallel = s.MaxTime, cmp.Or(s.Parallel, exp.Parallel)
		return report.Run{Result: engine.Sample(ctx, exp, s.Runs, s.Seed)}
	})
}

type replayCommand struct {
	experimentFlags
	Token string `arg:"" help:"The token that explore printed."`
}

func (r *replayCommand) Run(ctx context.Context, c *console) error {
	return r.conduct(c, "replay", func(f *expfile.File) report.Run {
		f.Experiment.Parallel = 1
		return report.Run{Result: engine.Replay(ctx, f.Experiment, strings.TrimSpace(r.Token))}
	})
}

type stressCommand struct {
	experimentFlags
	Runs     int    `default:"100" help:"How many schedules to run."`
	Seed     uint64 `placeholder:"S" help:"Draw the schedules from this seed (default: a new one, which is printed)."`
	Parallel int    `placeholder:"N" help:"Run up to 16 schedules side by side."`
	Save     string `default:"faultwindow-failures" placeholder:"FOLDER" help:"Where each failing history goes (default: ${default})."`
}

func (s *stressCommand) Run(ctx context.Context, c *console) error {
	return s.conduct(c, "stress", func(f *expfile.File) (run report.Run) {
		exp := f.Experiment
		exp.KeepGoing, exp.Parallel = true, cmp.Or(s.Parallel, exp.Parallel)
		stem := strings.TrimSuffix(filepath.Base(s.File), filepath.Ext(s.File)) + time.Now().Format("-20060102-150405")
		var saveErr error
		exp.Progress = func(p experiment.Progress) {
			f.Experiment.Progress(p)
			if p.Last.Outcome == history.Held || saveErr != nil {
				return
			}
			path := filepath.Join(s.Save, fmt.Sprintf("%s-run%d.json", stem, p.Schedules))
			saveErr = writeFile(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(p.Last) })
			if saveErr == nil {
				run.Saved = append(run.Saved, path)
			}
		}
		run.Result = engine.Stress(ctx, exp, s.Runs, s.Seed)
		if saveErr != nil {
			run.Notes = append(run.Notes, "not every failing history was saved: "+saveErr.Error())
		}
		return run
	})
}

// conduct runs one file, and reports in every form that was asked for.
func (flags *experimentFlags) conduct(c *console, command string, execute func(*expfile.File) report.Run) error {
	run, loadErr := flags.runFile(c, command, flags.File, execute)
	c.status = exitStatus(report.NewSuite(command, "", []report.Run{run}).Verdict)
	var err error
	switch {
	case flags.JSON:
		err = c.printJSON(run)
	case loadErr == nil:
		_, err = io.WriteString(c.out, run.Text())
	}
	return errors.Join(loadErr, err, flags.writeFiles(report.Single(run)))
}

// runFile loads a file and has it run. A fault in the file is a broken run too, since CI waits for its report.
func (flags *reportFlags) runFile(c *console, command, path string, execute func(*expfile.File) report.Run) (run report.Run, loadErr error) {
	start := time.Now()
	file, loadErr := expfile.Load(path)
	if loadErr != nil {
		run.Schedule, run.Verdict = engine.BrokenBy(loadErr), history.Broken
	} else {
		meter := newMeter(c.err)
		file.Experiment.Progress = meter.show
		run = execute(file)
		meter.clear()
		file.Hide(&run.Result)
		run.Notes = append(run.Notes, failureNotes(file.Experiment.Actors, run.Result)...)
		if file.Expect != history.Held && command != "replay" {
			run.Expect = file.Expect
		}
	}
	run.Command, run.File, run.Duration, run.Full = command, path, time.Since(start), flags.Full
	if run.Outcome == history.Held {
		run.Token = ""
	}
	return run, loadErr
}

// failureNotes says what to do about an actor that broke the run by an exit
// status of its own choosing, which is how the loser of a race often ends.
func failureNotes(actors []experiment.Actor, result history.Result) (notes []string) {
	for _, actor := range actors {
		ended := result.Actor(actor.Name)
		chosen := ended.ExitStatus != 0 && !(&shell.ExitError{Status: ended.ExitStatus}).Crashed()
		stepped := len(result.History.By(actor.Name)) > 0
		if result.Outcome == history.Broken && chosen && stepped && !actor.MayFail && !ended.Faulted && !ended.Stopped {
			notes = append(notes, fmt.Sprintf(`to have the check judge how %s ends, give it "may-fail: true"`, actor.Name))
		}
	}
	return notes
}

func exitStatus(verdict history.Outcome) int {
	switch verdict {
	case history.Incomplete:
		return exitIncomplete
	case history.Held:
		return exitHeld
	case history.Violated:
		return exitViolated
	}
	return exitBroken
}

// writeFile does nothing for an empty path.
func writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := errors.Join(write(&content), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil { //nolint:gosec // The umask decides, as for any output.
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666) //nolint:gosec // As above.
}
