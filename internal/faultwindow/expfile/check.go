package expfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// checks reports every check that fails.
func (r *reader) checks(n *yaml.Node, e *experiment.Experiment) experiment.Check {
	var all []experiment.Check
	for _, item := range items(n) {
		all = append(all, r.check(item, e))
	}
	if len(all) == 0 {
		r.fail(n, "check is empty; leave it out to compare with the serial orders")
	}
	return func(ctx context.Context, o *experiment.Observer) (err error) {
		for _, check := range all {
			err = errors.Join(err, check(ctx, o))
		}
		return err
	}
}

func (r *reader) check(n *yaml.Node, e *experiment.Experiment) experiment.Check {
	if n.Kind == yaml.ScalarNode {
		return r.commandCheck(n)
	}
	found := r.fields(n, "a check", keys{
		"query": nil, "equals": nil, "queue": nil, "length": nil, "command": nil,
		"actor": nil, "status": nil, "output": nil, "http": nil, "request": nil, "count": nil, "key": nil,
	})
	switch r.oneOf(n, "a check", found, "query", "queue", "actor", "http", "command") {
	case "query":
		r.only(found, "query", "equals")
		if r.oneOf(n, "query", found, "equals") != "" {
			return postgres.Equal(r.text(found["query"]), r.expected(found["equals"], 0))
		}
	case "queue":
		r.only(found, "queue", "length")
		r.amqp = true
		if r.oneOf(n, "queue", found, "length") != "" {
			return rabbitmq.Length(r.text(found["queue"]), r.integer(found["length"], 0, maxCount))
		}
	case "actor":
		r.only(found, "actor", "status", "output")
		switch name := r.actorName(found["actor"], e); r.oneOf(n, "actor", found, "status", "output") {
		case "status":
			return actorHas(name, "status", fmt.Sprint(r.integer(found["status"], 0, 999)), func(a history.ActorResult) string {
				return fmt.Sprint(max(a.HTTPStatus, a.ExitStatus))
			})
		case "output":
			return actorHas(name, "output", strings.TrimSpace(r.scalar(found["output"])), func(a history.ActorResult) string {
				return strings.TrimSpace(a.Output)
			})
		}
	case "http":
		r.only(found, "http", "request", "count", "key")
		if r.oneOf(n, "http", found, "count") != "" {
			return r.callCount(found)
		}
	case "command":
		r.only(found, "command")
		return r.commandCheck(found["command"])
	}
	return nil
}

func (r *reader) commandCheck(n *yaml.Node) experiment.Check {
	r.outside = "a command as a check"
	return r.command(n).judge
}

// number keeps every digit that was typed, and is still compared by value.
type number struct{ digits string }

func (n number) String() string { return n.digits }

func (r *reader) expected(n *yaml.Node, depth int) any {
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.SequenceNode && depth < 2:
		values := []any{}
		for _, item := range n.Content {
			values = append(values, r.expected(item, depth+1))
		}
		return values
	case yamltree.IsNull(n):
		if n.Value == "" {
			r.fail(n, "equals needs a value; write null for NULL, or [] for no rows")
		}
		return nil
	case tag == "!!bool":
		value, _ := yamltree.Bool(n.Value)
		return value
	case tag == "!!int" || tag == "!!float":
		return number{strings.TrimPrefix(strings.ReplaceAll(n.Value, "_", ""), "+")}
	}
	return r.scalar(n)
}

func actorHas(name, what, want string, get func(history.ActorResult) string) experiment.Check {
	return func(_ context.Context, o *experiment.Observer) error {
		if got := get(history.Schedule{Actors: o.Actors}.Actor(name)); got != want {
			return fmt.Errorf("%s of %s: expected %.200q, was %.200q", what, name, want, got)
		}
		return nil
	}
}

// judge runs the command as a check, with the schedule in a file for it to read.
func (c command) judge(ctx context.Context, o *experiment.Observer) error {
	file, err := os.CreateTemp("", "faultwindow-schedule-*.json")
	if err != nil {
		return experiment.Break(err)
	}
	defer os.Remove(file.Name())
	err = json.NewEncoder(file).Encode(map[string]any{"history": o.History, "actors": o.Actors})
	if err := errors.Join(err, file.Close()); err != nil {
		return experiment.Break(err)
	}
	return c.succeedWith(ctx, o.Env, "FAULTWINDOW_SCHEDULE="+file.Name())
}
