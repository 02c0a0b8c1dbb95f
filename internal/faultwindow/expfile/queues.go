package expfile

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/textfile"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const maxDefinitionsMiB = 16

// queues reads names, or what each queue starts with. A name that ends in .json is a file of definitions.
func (r *reader) queues(n *yaml.Node) {
	r.broker.Queues, r.broker.Arguments = map[string][]history.Message{}, map[string]map[string]any{}
	var pairs []yamltree.Pair
	if n.Kind == yaml.MappingNode {
		pairs = r.Pairs(n)
	} else {
		for _, name := range items(n) {
			pairs = append(pairs, yamltree.Pair{Key: name, Value: &yaml.Node{Kind: yaml.SequenceNode}})
		}
	}
	for _, pair := range pairs {
		name, messages := r.text(pair.Key), pair.Value
		if strings.HasSuffix(strings.ToLower(name), ".json") {
			r.definitions(pair.Key)
			continue
		}
		if messages.Kind == yaml.MappingNode && slices.ContainsFunc(yamltree.Pairs(messages), func(p yamltree.Pair) bool { return p.Key.Value == "arguments" || p.Key.Value == "messages" }) {
			found := r.fields(messages, "a queue", keys{"arguments": func(n *yaml.Node) { r.broker.Arguments[name] = r.table(n, "arguments") }, "messages": nil})
			messages = cmp.Or(found["messages"], &yaml.Node{Kind: yaml.SequenceNode})
		}
		r.broker.Queues[name] = nil
		for _, item := range items(messages) {
			r.broker.Queues[name] = append(r.broker.Queues[name], r.message(item))
		}
	}
}

func (r *reader) definitions(n *yaml.Node) {
	if r.broker.Definitions != "" {
		r.fail(n, "an experiment has one file of definitions")
	}
	path := n.Value
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.path), path)
	}
	var err error
	if r.broker.Definitions, err = textfile.Read(path, maxDefinitionsMiB); err != nil {
		r.fail(n, "%v", err)
	} else if !json.Valid([]byte(r.broker.Definitions)) {
		r.fail(n, "%s is not JSON", n.Value)
	}
}

func (r *reader) message(n *yaml.Node) (m history.Message) {
	if n.Kind == yaml.ScalarNode {
		return history.Message{Body: r.scalar(n)}
	}
	r.fields(n, "a message (put a JSON body in quotes)", keys{
		"id":   func(n *yaml.Node) { m.ID = r.text(n) },
		"body": func(n *yaml.Node) { m.Body = r.scalar(n) },
		"headers": func(n *yaml.Node) {
			text, err := json.Marshal(r.table(n, "headers"))
			if m.Headers = string(text); err != nil {
				r.fail(n, "a header is text, a number, true or false, or a list or mapping of those")
			}
		},
	})
	return m
}

func (r *reader) table(n *yaml.Node, what string) (values map[string]any) {
	if r.Expect(n, yaml.MappingNode, what, "keys with values") {
		if err := n.Decode(&values); err != nil {
			r.fail(n, "in %s: %v", what, err)
		}
	}
	return values
}
