package expfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/service"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/shell"
)

// shownLines is how much of a failed command's output goes into a message.
const shownLines = 20

var (
	variableName      = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	variableReference = regexp.MustCompile(`\$\{(\w+)\}`)
)

// command is a shell command of the file.
type command struct {
	file  *reader
	line  string
	env   []string
	grace time.Duration
}

func (r *reader) command(n *yaml.Node) command { return command{file: r, line: r.text(n)} }

func (r *reader) variables(n *yaml.Node) (env []string) {
	for _, pair := range r.pairs(n, "env") {
		if !variableName.MatchString(pair.Key.Value) {
			r.fail(pair.Key, "%.60q cannot be the name of a variable", pair.Key.Value)
		}
		env = append(env, pair.Key.Value+"="+r.scalar(pair.Value))
		r.assignments = append(r.assignments, pair)
	}
	return env
}

// checkReferences finds the typo in a ${NAME}. Left empty, it could send a program to its usual database.
func (r *reader) checkReferences() {
	if len(r.assignments) == 0 {
		return
	}
	urls := map[string]string{postgres.Name: "postgres://127.0.0.1?sslmode=disable", rabbitmq.Name: "amqp://127.0.0.1"}
	for _, s := range r.services {
		urls[service.Name(s.Name)] = "/"
	}
	known, err := environment(experiment.Env{Actor: "a", URLs: urls, AppURL: "/"})
	if err != nil {
		r.fail(r.assignments[0].Key, "%v", err)
		return
	}
	known = append(known, "PORT=", "SERVER_PORT=", "FAULTWINDOW_SCHEDULE=")
	for _, pair := range r.assignments {
		known = append(known, pair.Key.Value+"=")
	}
	for _, pair := range r.assignments {
		for _, match := range variableReference.FindAllStringSubmatch(pair.Value.Value, -1) {
			if _, ok := lookUp(match[1], known); !ok {
				r.fail(pair.Value, "there is no variable %.60s", match[1])
			}
		}
	}
}

// run marks every failure as broken, but for an exit status that the command chose.
func (c command) run(ctx context.Context, env experiment.Env, stdout, stderr io.Writer, extra ...string) error {
	variables, err := environment(env)
	if err != nil {
		return experiment.Break(err)
	}
	variables = append(variables, extra...)
	for _, variable := range slices.Concat(c.file.env, c.env) {
		variables = append(variables, expand(variable, variables))
	}
	cmd := shell.Command{Line: c.line, Dir: c.file.dir, Env: variables, Grace: c.grace, Stdout: stdout, Stderr: stderr}
	if env.Started != nil {
		cmd.Started = func(g *shell.Group) { env.Started(g) }
	}
	err = cmd.Run(ctx)
	if exit, ok := errors.AsType[*shell.ExitError](err); err == nil || ctx.Err() != nil || ok && !exit.Crashed() {
		return err
	}
	return experiment.Break(err)
}

// expand fills in ${NAME}, so that a program can get a URL under a name of its
// own. A bare $ stays, as passwords have them.
func expand(text string, variables []string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		value, _ := lookUp(strings.Trim(reference, "${}"), variables)
		return value
	})
}

func lookUp(name string, variables []string) (string, bool) {
	for _, variable := range slices.Backward(variables) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// succeed runs a command whose output matters only if it fails.
func (c command) succeed(ctx context.Context, env experiment.Env) error {
	return c.succeedWith(ctx, env)
}

func (c command) succeedWith(ctx context.Context, env experiment.Env, extra ...string) error {
	var output shell.Tail
	return c.explain(c.run(ctx, env, &output, &output, extra...), &output)
}

func (c command) explain(err error, output *shell.Tail) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s: %w", strings.TrimSpace(c.line), err)
	if lines := output.Lines(shownLines); lines != "" {
		return fmt.Errorf("%w\n  %s", err, strings.ReplaceAll(lines, "\n", "\n  "))
	}
	return err
}

// act runs the command as an actor.
func (c command) act(ctx context.Context, env experiment.Env) (result history.ActorResult) {
	var stdout, stderr shell.Tail
	result.Err = c.run(ctx, env, &stdout, &stderr)
	if exit, ok := errors.AsType[*shell.ExitError](result.Err); ok {
		result.ExitStatus = exit.Status
	}
	result.Output, result.Log = stdout.String(), stderr.String()
	return result
}
