package expfile

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
)

var requestLine = regexp.MustCompile(`^([A-Z]+) +(/\S*)$`)

// actors adds the actors or workers under n, if any, to all.
func (r *reader) actors(n *yaml.Node, workers bool, all []experiment.Actor) []experiment.Actor {
	if n == nil {
		return all
	}
	what := "actors"
	if workers {
		what = "workers"
	}
	for _, pair := range r.pairs(n, what) {
		actor := r.actor(pair.Value)
		actor.Name, actor.Worker = r.text(pair.Key), workers
		if len(all) == experiment.MaxActors {
			r.fail(pair.Key, "an experiment has at most %d actors and workers", experiment.MaxActors)
			break
		}
		if hasActor(all, actor.Name) {
			r.fail(pair.Key, "there is an actor %q already", actor.Name)
		}
		all = append(all, actor)
	}
	return all
}

func (r *reader) actor(n *yaml.Node) (actor experiment.Actor) {
	if n.Kind == yaml.SequenceNode || n.Kind == yaml.ScalarNode && requestLine.MatchString(strings.TrimSpace(n.Value)) {
		return experiment.Actor{Run: r.requests(n).act}
	}
	if n.Kind == yaml.ScalarNode {
		return experiment.Actor{Run: r.command(n).act}
	}
	found := r.fields(n, "an actor", keys{
		"command": nil, "env": nil, "request": nil, "requests": nil, "headers": nil, "body": nil,
		"may-fail": r.intoBool(&actor.MayFail), "may-idle": r.intoBool(&actor.MayIdle), "restart": r.intoBool(&actor.Restart),
	})
	anyActor := []string{"may-fail", "may-idle", "restart"}
	switch r.oneOf(n, "an actor", found, "command", "request", "requests") {
	case "command":
		r.only(found, "command", append(anyActor, "env")...)
		c := r.command(found["command"])
		if found["env"] != nil {
			c.env = r.variables(found["env"])
		}
		actor.Run = c.act
	case "request":
		r.only(found, "request", append(anyActor, "headers", "body")...)
		actor.Run = requests{r.request(found["request"], found["headers"], found["body"])}.act
	case "requests":
		r.only(found, "requests", anyActor...)
		actor.Run = r.requests(found["requests"]).act
	}
	return actor
}

func hasActor(actors []experiment.Actor, name string) bool {
	return slices.ContainsFunc(actors, func(a experiment.Actor) bool { return a.Name == name })
}

// actorName reads a reference to an actor.
func (r *reader) actorName(n *yaml.Node, e *experiment.Experiment) string {
	if len(e.Actors) > 0 && !hasActor(e.Actors, n.Value) {
		r.fail(n, "there is no actor %.60q", n.Value)
	}
	return n.Value
}

func (r *reader) script(n *yaml.Node, e *experiment.Experiment) (moves []schedule.Move) {
	for _, item := range items(n) {
		moves = append(moves, r.move(item, e))
	}
	if len(moves) == 0 {
		r.fail(n, "the script has no moves")
	}
	return moves
}

func (r *reader) move(n *yaml.Node, e *experiment.Experiment) (m schedule.Move) {
	name := func(n *yaml.Node) { m.Actor = r.actorName(n, e) }
	found := r.fields(n, "a move", keys{
		"run":  name,
		"to":   func(n *yaml.Node) { m.Goal, m.Step = schedule.To, r.text(n) },
		"past": func(n *yaml.Node) { m.Goal, m.Step = schedule.Past, r.text(n) },
		"until": func(n *yaml.Node) {
			m.Goal = map[string]schedule.Goal{"end": schedule.End, "blocked": schedule.Blocked}[n.Value]
			if m.Goal == 0 {
				r.fail(n, `until takes "end" or "blocked"`)
			}
		},
		"cut":   name,
		"at":    func(n *yaml.Node) { m.Goal, m.Fault = schedule.Cut, r.fault(n) },
		"check": func(n *yaml.Node) { m.Goal, m.Check = schedule.Observe, r.checks(n, e) },
	})
	switch r.oneOf(n, "a move", found, "run", "cut", "check") {
	case "run":
		r.only(found, "run", "to", "past", "until")
		r.oneOf(n, "run", found, "to", "past", "until")
	case "cut":
		r.only(found, "cut", "at")
		r.oneOf(n, "cut", found, "at")
		r.amqp = r.amqp || needsBroker(m.Fault)
	case "check":
		r.only(found, "check")
	}
	return m
}
