package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/yamltree"
)

// Load reads a file or a folder, expanding variables from the environment. With
// no path it returns the defaults. If the files can be read but are wrong, the
// error is Faults, with all of them.
func Load(path string) (*Config, error) {
	config, _, err := load(path, os.LookupEnv)
	return config, err
}

// place is a node with its file.
type place struct {
	file string
	*yaml.Node
}

// namedPlace is a definition that stands under its name.
type namedPlace struct {
	name string
	place
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.Line) }

type loader struct {
	decoder
	lookup func(string) (string, bool)
	config *Config
	// sections has the document that set each top-level key, of those that only one may set.
	sections map[string]place
	// The places of the definitions, in the order of the config's lists.
	services, windows, routes, access []place
	channels, rotations, statusPages  []namedPlace
	// pems has the text of each file named under tls, unless offline forbids reading them.
	pems    map[string]string
	offline bool
	// secrets has the text of each file that a reference names.
	secrets map[string]string
	// inDefinitions is set while those are read, and lenient if a text may lack its variable.
	inDefinitions, lenient bool
	// templates has each by name, and layers the defaults and templates under each service.
	templates map[string]place
	layers    [][]layer
}

func newLoader(lookup func(string) (string, bool)) *loader {
	l := &loader{
		decoder:  decoder{failed: map[*yaml.Node]bool{}, keys: map[reflect.Type]map[string]int{}},
		config:   builtIn(),
		sections: map[string]place{},
		lookup:   lookup, pems: map[string]string{}, secrets: map[string]string{}, templates: map[string]place{},
	}
	l.Fail, l.resolve = l.fail, l.valueOf
	l.config.origin = origin{files: map[string]os.FileInfo{}, variables: map[string]string{}, values: map[string]string{}}
	return l
}

// load also returns what it read when it fails, so that Watch knows when to try again.
func load(path string, lookup func(string) (string, bool)) (*Config, origin, error) {
	if path == "" {
		return builtIn(), origin{}, nil
	}
	return newLoader(lookup).load(path)
}

func (l *loader) load(path string) (*Config, origin, error) {
	l.config.origin.path = path
	l.config.origin = l.config.origin.now()
	if err := l.read(path); err != nil {
		return nil, l.config.origin, err
	}
	if len(l.faults) > 0 {
		return nil, l.config.origin, l.faults.tidy()
	}
	return l.config, l.config.origin, nil
}

func (l *loader) read(path string) error {
	documents, err := l.parse(path)
	// With a file missing from the whole, references to what it defines would fail too.
	if err != nil || len(l.faults) > 0 {
		return err
	}
	if fault, found := foreign(path, documents); found {
		return Faults{fault}
	}
	l.interpret(documents)
	return nil
}

func (l *loader) interpret(documents []place) {
	for _, document := range documents {
		l.topLevel(document)
	}
	l.inDefinitions = true
	l.readDefaults()
	l.readTemplates()
	l.readChannels()
	l.readServices()
	l.readWindows()
	l.readRoutes()
	l.readRotations()
	l.readAccess()
	l.readStatusPages()
	if l.lenient && !slices.ContainsFunc(l.faults, func(f Fault) bool { return !f.inText }) {
		l.config.origin.unset, l.faults = l.faults.tidy(), nil
	}
	l.config.ExternalURL = strings.TrimRight(l.config.ExternalURL, "/")
	l.checkAll()
	l.config.Quota.Services = cmp.Or(l.config.Limits.ServicesPerMember, l.config.Quota.Services)
}

func (l *loader) parse(path string) ([]place, error) {
	files, unread, err := yamltree.List(path)
	if err != nil {
		return nil, err
	}
	for _, file := range unread {
		problem := Problem{Message: "this file is not read: only .yaml and .yml files are, and JSON is valid in those"}
		l.config.Warnings = append(l.config.Warnings, Fault{File: file, Line: 1, Problem: problem})
	}
	var parser yamltree.Parser
	var documents []place
	for _, file := range files {
		roots, err := parser.Read(file)
		if syntax, ok := errors.AsType[*yamltree.Error](err); ok {
			l.faults = append(l.faults, Fault{File: file, Line: syntax.Line, Problem: Problem{Message: syntax.Cause}})
		} else if err != nil {
			return nil, err
		}
		for _, root := range roots {
			documents = append(documents, place{file, root})
		}
	}
	l.config.origin.empty = len(documents) == 0
	return documents, nil
}

// foreign recognises another monitor's config, where a list of unknown keys would not help.
func foreign(path string, documents []place) (Fault, bool) {
	signs := []string{"endpoints", "external-endpoints", "suites"}
	has := func(keys ...string) bool {
		return slices.ContainsFunc(documents, func(document place) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return yamltree.Find(document.Node, key).Key != nil })
		})
	}
	// Gatus's endpoints are often in other files. Beside services, these are a slip.
	if !has(signs...) && !has("services") {
		signs = []string{"alerting", "storage", "security"}
	}
	for _, document := range documents {
		for _, pair := range yamltree.Pairs(document.Node) {
			var what, command string
			switch key := pair.Key.Value; {
			case slices.Contains(signs, key):
				what, command = "a Gatus config", "gatus"
			case key == "monitorList":
				what, command = "an Uptime Kuma backup", "kuma"
			default:
				continue
			}
			cause := fmt.Sprintf("%q is a key of %s; convert it with: tocsin import %s %s > converted.yaml", pair.Key.Value, what, command, path)
			return Fault{File: document.file, Line: pair.Key.Line, Problem: Problem{Message: cause}}, true
		}
	}
	return Fault{}, false
}

// topLevel decodes the settings, and notes where the definitions are: those wait
// for the defaults, which may be in a later file.
func (l *loader) topLevel(document place) {
	l.file = document.file
	if !l.Expect(document.Node, yaml.MappingNode, "", `keys such as "services"`) {
		return
	}
	for _, pair := range l.Pairs(document.Node) {
		key := pair.Key.Value
		if strings.HasPrefix(key, "x-") {
			continue
		}
		field, known := l.field(reflect.ValueOf(l.config).Elem(), pair, "")
		empty := yamltree.IsNull(pair.Value) || (pair.Value.Kind != yaml.ScalarNode && len(pair.Value.Content) == 0)
		if !known || empty {
			continue
		}
		switch first, taken := l.sections[key]; {
		case key == "services":
			l.services = append(l.services, l.items(pair)...)
		case key == "maintenance":
			l.windows = append(l.windows, l.items(pair)...)
		case key == "templates":
			l.addTemplates(pair)
		case key == "routes":
			l.routes = append(l.routes, l.items(pair)...)
		case key == "channels":
			l.channels = append(l.channels, l.named(pair, "a name for each channel, as in ops: {slack: URL}")...)
		case key == "rotations":
			l.rotations = append(l.rotations, l.named(pair, "a name for each rotation, as in primary: {members: [ann, bob]}")...)
		case key == "access":
			l.access = append(l.access, l.items(pair)...)
		case key == "status-pages":
			l.statusPages = append(l.statusPages, l.named(pair, "a name for each page, as in acme: {title: Acme}")...)
		case taken:
			first.Node = yamltree.Find(first.Node, key).Key
			l.fail(pair.Key, "", fmt.Errorf("%q is already set at %s; keep it in one place", key, first))
		default:
			l.sections[key] = document
			if key != "defaults" {
				l.decode(pair.Value, field, key)
			}
		}
	}
}

func (l *loader) items(list yamltree.Pair) []place {
	if !l.Expect(list.Value, yaml.SequenceNode, list.Key.Value, `a list, with "- " before each item`) {
		return nil
	}
	places := make([]place, 0, len(list.Value.Content))
	for _, n := range list.Value.Content {
		if l.Expect(n, yaml.MappingNode, list.Key.Value, "an item with keys, such as name") {
			places = append(places, place{l.file, n})
		}
	}
	return places
}

func (l *loader) named(mapping yamltree.Pair, wanted string) (places []namedPlace) {
	if l.Expect(mapping.Value, yaml.MappingNode, mapping.Key.Value, wanted) {
		for _, pair := range l.Pairs(mapping.Value) {
			places = append(places, namedPlace{pair.Key.Value, place{l.file, pair.Value}})
		}
	}
	return places
}
