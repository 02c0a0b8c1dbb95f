// Package expfile reads an experiment file, and turns its commands and HTTP
// requests into the actors and checks that the engine runs.
package expfile

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const (
	maxCount    = 1_000_000_000
	maxParallel = 16
)

// File is an experiment, ready to run.
type File struct {
	Experiment experiment.Experiment
	// Script, if there is one, pins the only schedule to explore.
	Script []schedule.Move
	// Expect is the outcome that counts as a pass.
	Expect history.Outcome
	// Env has the file's variables, as NAME=value.
	Env []string

	reader *reader
}

// Load reads an experiment file. Its error has a line for each fault, in the form file:line: cause.
func Load(path string) (*File, error) { return LoadWith(path, nil) }

// LoadWith takes the values of some secrets from the caller, and not from the environment.
func LoadWith(path string, secrets Secrets) (*File, error) {
	return read(path, secrets, func(r *reader, f *File, root *yaml.Node) {
		if len(f.Experiment.Actors) == 0 {
			r.fail(root, "an experiment needs actors or workers")
		}
	})
}

// LoadApp reads a file that has an app, and no experiment on it.
func LoadApp(path string) (*File, error) {
	return read(path, nil, func(r *reader, f *File, root *yaml.Node) {
		if f.Experiment.App == nil {
			r.fail(root, "the file needs an app, with the command that starts it")
		}
		for _, pair := range yamltree.Pairs(root) {
			if key := pair.Key.Value; !slices.Contains(baseKeys, key) {
				r.fail(pair.Key, "%s has no place here; the keys are %s", key, strings.Join(baseKeys, ", "))
			}
		}
	})
}

// baseKeys are those that say nothing of the actors.
var baseKeys = []string{"setup", "app", "env", "before-each", "queues", "amqp", "http", "ignore", "unscheduled", "timeouts", "reduce", "max-steps"}

func read(path string, secrets Secrets, check func(*reader, *File, *yaml.Node)) (*File, error) {
	r := newReader()
	maps.Copy(r.secrets, secrets)
	root, err := r.open(path)
	if err != nil {
		return nil, err
	}
	file := r.file(root)
	if len(r.faults) == 0 {
		check(r, file, root)
	}
	if len(r.faults) > 0 {
		return nil, errors.Join(r.faults...)
	}
	return file, nil
}

// open makes path the file that is being read, and its folder the one that commands run in.
func (r *reader) open(path string) (*yaml.Node, error) {
	documents, err := new(yamltree.Parser).Read(path)
	if err != nil && strings.Contains(err.Error(), "mapping values are not allowed") {
		return nil, fmt.Errorf(`%w; put a command that has ": " in it in quotes, or below a |`, err)
	}
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("%s:1: the file is empty; an experiment needs actors", path)
	}
	if r.path = path; len(documents) > 1 {
		r.fail(documents[1], "a file holds one experiment, and a second starts here")
	}
	r.dir, err = filepath.Abs(filepath.Dir(path))
	return documents[0], err
}

// withBase reads the file that root names as its base, if any, and then root.
func (r *reader) withBase(root *yaml.Node, known keys) map[string]*yaml.Node {
	found, own := map[string]*yaml.Node{}, r.path
	for _, pair := range yamltree.Pairs(root) {
		if pair.Key.Value != "base" {
			continue
		}
		path := r.text(pair.Value)
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(own), path)
		}
		base, err := r.open(path)
		if err != nil {
			r.fail(pair.Value, "%v", err)
			break
		}
		allowed := maps.Clone(known)
		maps.DeleteFunc(allowed, func(key string, _ func(*yaml.Node)) bool { return !slices.Contains(baseKeys, key) })
		found, r.path = r.fields(base, "a base", allowed), own
	}
	maps.Copy(found, r.fields(root, wholeFile, known))
	return found
}

func (r *reader) file(root *yaml.Node) *File {
	f := &File{Expect: history.Held, reader: r}
	e := &f.Experiment
	found := r.withBase(root, keys{
		"compare":       func(n *yaml.Node) { e.RowsOnly = r.comparesRows(n) },
		"setup":         func(n *yaml.Node) { e.Setup = r.setup(n) },
		"before-each":   func(n *yaml.Node) { e.BeforeEach, r.outside = r.command(n).succeed, "before-each" },
		"env":           func(n *yaml.Node) { r.env = r.variables(n) },
		"app":           func(n *yaml.Node) { e.App = r.app(n, &e.RestartApp) },
		"queues":        r.queues,
		"http":          r.http,
		"reduce":        r.intoBool(&e.Reduce),
		"expect":        func(n *yaml.Node) { f.Expect = r.outcome(n) },
		"max-switches":  func(n *yaml.Node) { e.MaxSwitches = new(r.integer(n, 0, maxCount)) },
		"passes":        r.intoDuration(&e.Passes),
		"amqp":          r.intoBool(&r.amqp),
		"faults":        func(n *yaml.Node) { e.Faults = r.faultList(n) },
		"ignore":        func(n *yaml.Node) { e.Ignore = r.texts(n) },
		"unscheduled":   func(n *yaml.Node) { r.database.Unscheduled = r.texts(n) },
		"max-faults":    r.intoCount(&e.MaxFaults, maxCount),
		"max-schedules": r.intoCount(&e.MaxSchedules, maxCount),
		"max-steps":     r.intoCount(&e.MaxSteps, maxCount),
		"parallel":      r.intoCount(&e.Parallel, maxParallel),
		"timeouts":      func(n *yaml.Node) { e.Timeouts = r.timeouts(n) },
		// These refer to others, so they are read afterwards.
		"actors": nil, "workers": nil, "check": nil, "script": nil, "secrets": nil, "given": nil, "base": nil,
	})
	if f.Env = r.env; found["secrets"] != nil {
		r.readSecrets(found["secrets"])
	}
	if found["given"] != nil {
		e.Given = r.given(found["given"])
	}
	e.Actors = r.actors(found["workers"], true, r.actors(found["actors"], false, nil))
	if n := found["check"]; n != nil {
		e.Check = r.checks(n, e)
		for _, key := range []string{"ignore", "compare"} {
			if found[key] != nil {
				r.fail(found[key], "%s is for the comparison with serial orders, which check replaces", key)
			}
		}
	}
	if n := found["script"]; n != nil {
		f.Script = r.script(n, e)
		if len(e.Faults) > 0 {
			r.fail(found["faults"], "a script places its own faults, as in \"- {cut: ACTOR, at: %s}\"", e.Faults[0])
		}
	}
	e.Backends = r.backends(e.Faults)
	if e.RestartApp {
		r.outside = "app.restart"
	}
	if found["reduce"] == nil {
		if e.Reduce = r.outside == ""; !e.Reduce {
			e.Unreduced = r.outside + ` shows effects outside the servers; if they do not depend on the order of steps that commute, write "reduce: true"`
		}
	}
	r.checkReferences()
	r.checkTimeouts(e.Timeouts, found)
	return f
}

func (r *reader) checkTimeouts(given experiment.Timeouts, found map[string]*yaml.Node) {
	if len(r.faults) > 0 {
		return
	}
	switch t, err := given.Layered(); {
	case err != nil:
		r.fail(found["timeouts"], "%v", err)
	case r.apps != nil && r.apps.readyLimit != defaultReadyLimit && r.apps.readyLimit >= t.Run:
		r.fail(found["app"], `ready-timeout must be shorter than the run timeout of %s, which bounds the whole set-up; raise that with "timeouts: {run: ...}"`, t.Run)
	}
}

func (r *reader) backends(faults []history.Fault) []backend.Config {
	all := []backend.Config{r.database}
	if r.amqp || !r.broker.IsZero() || slices.ContainsFunc(faults, needsBroker) {
		all = append(all, r.broker)
	}
	for _, s := range r.services {
		all = append(all, s)
	}
	return all
}

func needsBroker(f history.Fault) bool {
	return f == history.BeforePublish || f == history.BeforeConfirm || f == history.BeforeAck || f == history.BrokerRestart
}

func (r *reader) outcome(n *yaml.Node) history.Outcome {
	outcome := history.Outcome(strings.ToLower(n.Value))
	if outcome != history.Held && outcome != history.Violated {
		r.fail(n, `expect takes "held" or "violated"`)
	}
	return outcome
}

func (r *reader) comparesRows(n *yaml.Node) bool {
	rows := strings.EqualFold(n.Value, "rows")
	if !rows && !strings.EqualFold(n.Value, "all") {
		r.fail(n, `compare takes "all" or "rows"`)
	}
	return rows
}

func (r *reader) faultList(n *yaml.Node) (faults []history.Fault) {
	for _, item := range items(n) {
		faults = append(faults, r.fault(item))
	}
	return faults
}

func (r *reader) fault(n *yaml.Node) history.Fault {
	fault := history.Fault(n.Value)
	if !slices.Contains(experiment.Faults(), fault) {
		r.fail(n, "there is no fault %.60q; the faults are %v", fault, experiment.Faults())
	}
	return fault
}

func (r *reader) timeouts(n *yaml.Node) (t experiment.Timeouts) {
	r.fields(n, "timeouts", keys{
		"barrier": r.intoDuration(&t.Barrier), "lock": r.intoDuration(&t.Lock), "statement": r.intoDuration(&t.Statement),
		"actor": r.intoDuration(&t.Actor), "run": r.intoDuration(&t.Run), "quiet": r.intoDuration(&t.Quiet), "patience": r.intoDuration(&t.Patience),
	})
	return t
}

// IsSomethingElse reports whether a file is sound YAML with no sign of being an experiment.
func IsSomethingElse(path string) bool {
	documents, err := new(yamltree.Parser).Read(path)
	telling := func(p yamltree.Pair) bool {
		return slices.Contains([]string{"actors", "actor", "workers", "worker", "check", "faults", "script"}, strings.ToLower(p.Key.Value))
	}
	return err == nil && (len(documents) == 0 || documents[0].Kind != yaml.MappingNode || !slices.ContainsFunc(yamltree.Pairs(documents[0]), telling))
}
