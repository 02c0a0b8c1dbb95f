package gatus

import (
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/yamltree"
)

// reader gathers the documents of a config into one.
type reader struct {
	parser yamltree.Parser
	merged *yaml.Node
}

func read(path string) (*yaml.Node, error) {
	files, err := yamltree.Files(path)
	if err != nil {
		return nil, err
	}
	r := reader{parser: yamltree.Parser{Rewrite: hideBraces}}
	for _, file := range files {
		roots, err := r.parser.Read(file)
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			if err := r.unwrap(file, root); err != nil {
				return nil, err
			}
		}
	}
	return r.merged, nil
}

// unwrap finds the config where Kubernetes users keep it: in a ConfigMap among
// other manifests, or in the values of Gatus's Helm chart.
func (r *reader) unwrap(file string, root *yaml.Node) error {
	if mac := under(root, "sops", "mac"); mac != nil {
		return &yamltree.Error{File: file, Line: mac.Line, Cause: "the file is encrypted with SOPS: import what `sops decrypt` prints"}
	}
	if under(root, "apiVersion") == nil || under(root, "kind") == nil {
		if chart := under(root, "config"); under(chart, "endpoints") != nil {
			root = chart
		}
		return r.add(file, root)
	}
	if chart := under(root, "spec", "values", "config"); under(chart, "endpoints") != nil {
		return r.add(file, chart)
	}
	for _, pair := range yamltree.Pairs(under(root, "data")) {
		if ending := filepath.Ext(pair.Key.Value); ending != ".yaml" && ending != ".yml" || under(root, "kind").Value != "ConfigMap" {
			continue
		}
		name := file + " (" + pair.Key.Value + ")"
		roots, err := r.parser.Parse(name, []byte(pair.Value.Value))
		if err != nil {
			return err
		}
		if err := r.add(name, roots...); err != nil {
			return err
		}
	}
	return nil
}

func under(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		n = yamltree.Find(n, key).Value
	}
	return n
}

func (r *reader) add(file string, roots ...*yaml.Node) (err error) {
	for _, root := range roots {
		if root.Kind != yaml.MappingNode {
			return &yamltree.Error{File: file, Line: root.Line, Cause: `expected keys such as "endpoints"`}
		}
		r.merged, err = merge(r.merged, root, file)
		if err != nil {
			return err
		}
	}
	return nil
}

// merge follows Gatus: mappings merge and lists join.
func merge(first, second *yaml.Node, file string) (*yaml.Node, error) {
	switch {
	case yamltree.IsNull(first):
		return second, nil
	case yamltree.IsNull(second):
		return first, nil
	case first.Kind != second.Kind || first.Value != second.Value:
		return nil, &yamltree.Error{File: file, Line: second.Line, Cause: "an earlier file gives this key another value"}
	case first.Kind != yaml.MappingNode:
		joined := *first
		joined.Content = slices.Concat(first.Content, second.Content)
		return &joined, nil
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	at := map[string]int{}
	for _, pair := range slices.Concat(yamltree.Pairs(first), yamltree.Pairs(second)) {
		i, both := at[pair.Key.Value]
		if !both {
			at[pair.Key.Value] = len(merged.Content) + 1
			merged.Content = append(merged.Content, pair.Key, pair.Value)
			continue
		}
		var err error
		merged.Content[i], err = merge(merged.Content[i], pair.Value, file)
		if err != nil {
			return nil, err
		}
	}
	return merged, nil
}
