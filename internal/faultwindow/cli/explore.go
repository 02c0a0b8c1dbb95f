package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine"
	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
	"github.com/tocsin/tocsin/internal/faultwindow/report"
)

type exploreCommand struct {
	Files []string `arg:"" name:"file" help:"Experiment files, or folders of them."`
	reportFlags
	MaxSchedules int           `placeholder:"N" help:"Stop after this many schedules (default: the file's, or 10000)."`
	MaxSwitches  *int          `placeholder:"N" help:"Run only the schedules with at most this many switches."`
	MaxTime      time.Duration `placeholder:"DURATION" help:"Start no schedule of a file later than this."`
	Parallel     int           `placeholder:"N" help:"Run up to 16 schedules side by side."`
	KeepGoing    bool          `help:"Go on after a violation, to count them."`
	NoReduce     bool          `help:"Run every order, also of steps that commute."`
}

func (e *exploreCommand) Run(ctx context.Context, c *console) error {
	explore := func(f *expfile.File) report.Run {
		exp := f.Experiment
		exp.MaxSchedules, exp.Parallel = cmp.Or(e.MaxSchedules, exp.MaxSchedules), cmp.Or(e.Parallel, exp.Parallel)
		exp.MaxTime, exp.KeepGoing, exp.MaxSwitches = e.MaxTime, e.KeepGoing, cmp.Or(e.MaxSwitches, exp.MaxSwitches)
		if e.NoReduce {
			exp.Reduce, exp.Unreduced = false, ""
		}
		if f.Script != nil {
			return report.Run{Result: engine.Script(ctx, exp, f.Script)}
		}
		return report.Run{Result: engine.Explore(ctx, exp)}
	}
	if len(e.Files) == 1 && !isFolder(e.Files[0]) {
		return (&experimentFlags{e.Files[0], e.reportFlags}).conduct(c, "explore", explore)
	}
	paths, notes, err := listExperiments(e.Files)
	if err != nil {
		return err
	}
	var runs []report.Run
	for i, path := range paths {
		fmt.Fprintf(c.err, "%d/%d %s\n", i+1, len(paths), path)
		run, _ := e.runFile(c, "explore", path, explore) // The run is broken for the same reason.
		if runs = append(runs, run); ctx.Err() != nil {
			notes = append(notes, fmt.Sprintf("interrupted, with %d more not run", len(paths)-len(runs)))
			break
		}
	}
	suite := report.NewSuite("explore", strings.Join(e.Files, " "), runs)
	suite.Notes, c.status = notes, exitStatus(suite.Verdict)
	if e.JSON {
		err = c.printJSON(suite)
	} else {
		_, err = io.WriteString(c.out, suite.Text())
	}
	return errors.Join(err, e.writeFiles(suite), context.Cause(ctx))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// listExperiments replaces each folder by the YAML files in and below it. The notes name those that are something else.
func listExperiments(arguments []string) (paths, notes []string, err error) {
	for _, root := range arguments {
		if !isFolder(root) {
			paths = append(paths, root)
			continue
		}
		before := len(paths)
		err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			path, extension := filepath.Join(root, name), strings.ToLower(filepath.Ext(name))
			switch {
			case err != nil:
				return err
			case entry.IsDir() && name != "." && (entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".")):
				return fs.SkipDir
			case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || extension != ".yaml" && extension != ".yml":
			case expfile.IsSomethingElse(path):
				notes = append(notes, path+" was left out, since it has no actors, workers or check")
			default:
				paths = append(paths, path)
			}
			return nil
		})
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", root, err)
		}
		if len(paths) == before {
			return nil, nil, fmt.Errorf("there is no experiment in %s: no .yaml or .yml file has actors or workers", root)
		}
	}
	return paths, notes, nil
}
