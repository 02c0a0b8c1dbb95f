package condition

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
)

// maxMatches bounds what a filter may select.
const maxMatches = 10_000

const notJSON = "the body is not JSON"

// find returns what the path leads to in the body. After a filter that may be several
// values, of which any may be missing.
func (p path) find(document []byte, done <-chan struct{}) value {
	if !json.Valid(document) {
		return unreadable(notJSON)
	}
	nodes := []json.RawMessage{document}
	for i, s := range p {
		if s.filter == nil {
			for n := range nodes {
				nodes[n] = s.take(nodes[n])
			}
			continue
		}
		if !slices.ContainsFunc(nodes, isContainer) {
			return missing("missing")
		}
		nodes = s.filter.choose(nodes, document, done)
		switch {
		case isClosed(done):
			return unreadable(outOfTime)
		case len(nodes) > maxMatches:
			return unreadable("the filter matches more than " + strconv.Itoa(maxMatches) + " values")
		case len(nodes) == 0:
			return value{kind: absent, text: "no match", filtered: i == len(p)-1}
		}
	}
	v := valueOf(nodes[0])
	v.filtered = p.endsInFilter()
	if len(nodes) > 1 {
		v.each = make([]value, len(nodes))
		for i, node := range nodes {
			v.each[i] = valueOf(node)
		}
	}
	return v
}

func isContainer(node json.RawMessage) bool {
	return len(node) > 0 && (node[0] == '[' || node[0] == '{')
}

// valueOf takes nil for a value that is missing.
func valueOf(node json.RawMessage) value {
	if node == nil {
		return missing("missing")
	}
	switch node[0] {
	case '"':
		return value{text: unquote(node)}
	case 'n':
		return value{kind: null, text: "null"}
	case '[':
		return value{kind: array, text: compact(node, false)}
	case '{', 't', 'f':
		return value{text: compact(node, false)}
	default:
		return value{kind: numeric, text: string(node)}
	}
}

// take returns the member that a key or an index names, or nil.
func (s step) take(container []byte) json.RawMessage {
	if !isContainer(container) || (container[0] == '[') != s.isIndex {
		return nil
	}
	index := s.index
	if index < 0 {
		for range members(container) {
			index++
		}
	}
	for key, member := range members(container) {
		if s.isIndex && index == 0 || !s.isIndex && key == s.key {
			return member
		}
		index--
	}
	return nil
}

// choose returns the members of the containers that pass the filter. It stops one past maxMatches.
func (f *filter) choose(containers []json.RawMessage, document []byte, done <-chan struct{}) (chosen []json.RawMessage) {
	var root any
	if f.readsRoot {
		root = decoded(document)
	}
	for _, container := range containers {
		for _, member := range members(container) {
			if len(chosen) > maxMatches || isClosed(done) {
				return chosen
			}
			if f.selector.Eval(decoded(member), root) {
				chosen = append(chosen, bytes.Clone(member))
			}
		}
	}
	return chosen
}

// members streams through one valid object or array, and reuses a member's bytes for the
// next. Decoding it into Go values would let a body of "[0,0,0…" take many times its size.
func members(container []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		decoder := json.NewDecoder(bytes.NewReader(container))
		opening, _ := decoder.Token() // What is no container has no members.
		isObject := opening == json.Delim('{')
		var member json.RawMessage
		for (isObject || opening == json.Delim('[')) && decoder.More() {
			var key string
			if isObject {
				token, _ := decoder.Token() // It is valid.
				key, _ = token.(string)
			}
			if decoder.Decode(&member) != nil || !yield(key, member) {
				return
			}
		}
	}
}
