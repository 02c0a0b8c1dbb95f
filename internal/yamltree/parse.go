package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/tocsin/tocsin/internal/textfile"
)

const (
	maxDepth = 32
	// maxWeight bounds a config with its aliases written out, counting each value
	// as its text and valueWeight more.
	maxWeight   = 128 << 20
	valueWeight = 32
	// maxEntries bounds the keys and items, each of which takes hundreds of bytes once parsed.
	maxEntries = 1_000_000
)

// Error is a fault at one line of a file. It never quotes the file.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }

// Parser parses the files of one config, which share the limits. Its zero value
// is ready to use.
type Parser struct {
	// Rewrite, if set, changes each file's text before it is parsed.
	Rewrite func([]byte) []byte

	bytes, weight, entries int
}

// Read returns the root of each document in the file that is not empty. An alias
// is replaced by the node that it names. A fault in the text is an *Error.
func (p *Parser) Read(path string) ([]*yaml.Node, error) {
	data, err := ReadFile(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return p.Parse(path, data)
}

// Parse is Read for text that is at hand. Errors name it as path.
func (p *Parser) Parse(path string, data []byte) (_ []*yaml.Node, err error) {
	p.bytes += len(data)
	if p.bytes > MaxBytes {
		return nil, fmt.Errorf("%s: the files together are larger than the limit of %d MiB", path, MaxBytes>>20)
	}
	data, err = textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if p.Rewrite != nil {
		data = p.Rewrite(data)
	}
	p.entries += countEntries(data)
	if p.entries > maxEntries {
		return nil, &Error{path, 1, fmt.Sprintf("the config has more than the limit of %d keys and list items", maxEntries)}
	}
	loader, err := yaml.NewLoader(bytes.NewReader(data), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth))))
	if err != nil {
		return nil, err
	}
	var roots []*yaml.Node
	for {
		var document yaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, explain(path, data, err)
		}
		if line, cause := p.inline(&document, map[*yaml.Node]int{}); cause != "" {
			return nil, &Error{path, line, cause}
		}
		if len(document.Content) > 0 && !IsNull(document.Content[0]) {
			roots = append(roots, document.Content[0])
		}
	}
}

// countEntries estimates the keys and list items from their punctuation, since the
// parser builds a whole document before it can be asked.
func countEntries(data []byte) (n int) {
	counted := false // The colon after a key of {a: 1, b: 2} belongs to the comma before it.
	for i, c := range data {
		endsWord := i+1 == len(data) || data[i+1] <= ' ' || data[i+1] >= 0x80
		switch {
		case c == ',' || c == '[' || c == '{':
			n, counted = n+1, true
		case c == ':' && endsWord && counted, c == '\n':
			counted = false
		case (c == '-' || c == ':' || c == '?') && endsWord:
			n++
		}
	}
	return n
}

// inline replaces aliases and adds up the weight. An anchor precedes its aliases,
// so one whose weight is not yet known encloses the alias.
func (p *Parser) inline(n *yaml.Node, anchored map[*yaml.Node]int) (line int, cause string) {
	before := p.weight
	p.weight += valueWeight + len(n.Value)
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			weight, known := anchored[child.Alias]
			if !known {
				return child.Line, "this alias is inside its own anchor, or in another document"
			}
			p.weight += weight
			n.Content[i] = child.Alias
		} else if line, cause := p.inline(child, anchored); cause != "" {
			return line, cause
		}
		if p.weight > maxWeight {
			return child.Line, fmt.Sprintf("with its aliases written out, the config is larger than the limit of %d MiB", maxWeight>>20)
		}
	}
	if n.Anchor != "" {
		anchored[n] = p.weight - before
	}
	return 0, ""
}

// noBreakHint names a mistake that cannot be seen, and comes with text pasted from a page.
const noBreakHint = "there is a no-break space (U+00A0) here, which YAML does not take for a space"

var (
	bareCondition = regexp.MustCompile(`(^\s*-\s+|[\[,]\s*)\[[A-Z_]+\]`)
	bareVariable  = regexp.MustCompile(`[\[{][^"']*\$\{`)
	tabIndent     = regexp.MustCompile(`^ *\t`)
)

// explain adds the likely mistake, since a YAML parser's own words rarely name it.
func explain(path string, data []byte, err error) error {
	var fault *yaml.LoadError
	if !errors.As(err, &fault) {
		return fmt.Errorf("%s: %w", path, err)
	}
	if fault.Stage == yaml.ReaderStage {
		return &Error{path, unreadableLine(data), "not UTF-8 text (" + fault.Message + "): save the file as UTF-8"}
	}
	line, cause := max(fault.Mark.Line, 1), "not valid YAML: "+fault.Message
	lines := bytes.SplitN(data, []byte("\n"), line+1)
	text := lines[min(line, len(lines))-1]
	// A line that lacks its ": " is often noticed only on the next.
	lastTwo := bytes.Join(lines[max(min(line, len(lines))-2, 0):min(line, len(lines))], nil)
	switch {
	case strings.HasPrefix(fault.Message, "unknown anchor"):
		// The parser would quote the name, which may be a password that starts with *.
		cause = "this alias names no anchor above it in this file; put a value that starts with * in quotes"
	case bytes.ContainsRune(lastTwo, '\u00a0'):
		cause += "; " + noBreakHint
	case bytes.HasPrefix(text, []byte("```")):
		cause += "; take away the ``` lines around it"
	case tabIndent.Match(text):
		cause += "; indent with spaces, not tabs"
	case bareCondition.Match(text):
		cause += "; put the condition in quotes"
	case bareVariable.Match(text):
		cause += "; inside { } or [ ], put ${VAR} in quotes"
	case fault.ContextMark.Line > 0 && fault.ContextMark.Line != line:
		cause += fmt.Sprintf(" (%s from line %d)", fault.ContextMsg, fault.ContextMark.Line)
	}
	return &Error{path, line, cause}
}

// unreadableLine finds the line, which the parser does not track at that stage.
func unreadableLine(data []byte) int {
	at := bytes.IndexFunc(data, func(r rune) bool {
		return r == '\uFFFD' || (r < ' ' && r != '\t' && r != '\n' && r != '\r') || (r >= 0x7f && r < 0xa0)
	})
	return 1 + bytes.Count(data[:max(at, 0)], []byte("\n"))
}
