package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// maxLayers bounds the templates under one service, with those that they use in turn.
const maxLayers = 100

// layer is the defaults, or a template: keys that a service gets unless a later layer sets them.
type layer struct {
	place
	// what is its name in a message.
	what string
}

func (l *loader) defaultsPlace() place {
	document := l.sections["defaults"]
	return place{document.file, yamltree.Find(document.Node, "defaults").Value}
}

func (l *loader) readDefaults() {
	if at := l.defaultsPlace(); at.Node != nil {
		l.readShared(at, &l.config.Defaults, "be a default")
		if pair := yamltree.Find(at.Node, "use"); pair.Key != nil {
			l.fail(pair.Value, "use", errors.New("the defaults come before every template, so they cannot use one"))
		}
	}
}

// readShared reads keys that many services get.
func (l *loader) readShared(at place, into *monitor.Service, as string) {
	l.decodeAt(at, into)
	l.readPEMs(at, into)
	for _, key := range []string{"name", "aliases", "renamed-from"} {
		if pair := yamltree.Find(at.Node, key); pair.Key != nil {
			l.fail(pair.Value, key, fmt.Errorf("this identifies one service, so it cannot %s", as))
		}
	}
	into.Name, into.Aliases, into.Use = "", nil, nil
}

func (l *loader) addTemplates(mapping yamltree.Pair) {
	for _, at := range l.named(mapping, "a name for each template, as in json-api: {interval: 30s}") {
		if first, taken := l.templates[at.name]; taken {
			l.fail(at.Node, "", fmt.Errorf("the template at %s is already named %.60q", first, at.name))
		} else if yamltree.IsNull(at.Node) || l.Expect(at.Node, yaml.MappingNode, at.name, "keys of a service") {
			l.templates[at.name] = at.place
		}
	}
}

// readTemplates reports the mistakes of those too that no service uses.
func (l *loader) readTemplates() {
	for _, name := range slices.Sorted(maps.Keys(l.templates)) {
		l.readShared(l.templates[name], &monitor.Service{}, "stand in a template")
		l.used(l.templates[name], []string{name}, nil)
	}
}

// used appends the templates that a node uses, each after those that it uses in turn. path
// has the templates that have led to the node.
func (l *loader) used(at place, path []string, layers []layer) []layer {
	list := yamltree.Find(at.Node, "use").Value
	if list == nil || list.Kind != yaml.SequenceNode {
		return layers
	}
	var names []string
	l.decodeAt(place{at.file, list}, &names)
	for i, name := range names {
		l.file = at.file
		switch template, known := l.templates[name]; {
		case l.failed[list.Content[i]]:
		case !known:
			l.fail(list.Content[i], item("use", i), fmt.Errorf("there is no template %.60q%s", name, yamltree.DidYouMean(name, slices.Collect(maps.Keys(l.templates)))))
		case slices.Contains(path, name):
			l.fail(list.Content[i], item("use", i), fmt.Errorf("the templates form a circle: %.500s -> %s", strings.Join(path[slices.Index(path, name):], " -> "), name))
		case len(layers)+len(path) >= maxLayers:
			l.fail(list.Content[i], item("use", i), fmt.Errorf("more than %d templates, with those that they use", maxLayers))
			return layers
		default:
			layers = append(l.used(template, append(slices.Clip(path), name), layers), layer{template, "the template " + name})
		}
	}
	return layers
}

func (l *loader) readServices() {
	for _, at := range l.services {
		service := l.config.Defaults
		var layers []layer
		if defaults := l.defaultsPlace(); defaults.Node != nil {
			layers = []layer{{defaults, "the defaults"}}
		}
		templates := l.used(at, nil, nil)
		for _, template := range templates {
			if len(template.Content) > 0 {
				l.readShared(template.place, &service, "stand in a template")
			}
		}
		layers = append(layers, templates...)
		l.decodeAt(at, &service)
		l.readPEMs(at, &service)
		l.dropUnfit(at, layers, &service)
		service.Use, service.Meta.Source = nil, monitor.FromFile
		l.config.Services, l.layers = append(l.config.Services, &service), append(l.layers, layers)
	}
}

// dropUnfit lets one set of defaults, or one template, serve services of every kind: a
// heartbeat does not inherit a URL's keys, nor a TCP check an HTTP header.
func (l *loader) dropUnfit(at place, layers []layer, service *monitor.Service) {
	if len(layers) == 0 {
		return
	}
	has := func(n *yaml.Node, key string) bool { return yamltree.Find(n, key).Key != nil }
	inherited := func(key string) bool { return !has(at.Node, key) }
	if !inherited("url") && inherited("heartbeat") {
		service.Heartbeat = nil
	}
	fields := reflect.ValueOf(service).Elem()
	// The thresholds of a template for jobs are meant for jobs.
	alerts := []*yaml.Node{yamltree.Find(at.Node, "alert").Value}
	for _, source := range layers {
		for _, pair := range yamltree.Pairs(source.Node) {
			key := pair.Key.Value
			if i, known := l.keysOf(fields.Type())[key]; known && key != "name" && key != "aliases" && key != "renamed-from" && !takes(service, key) && inherited(key) {
				fields.Field(i).SetZero()
			}
		}
		if source.Node != l.defaultsPlace().Node && (service.Heartbeat == nil || has(source.Node, "heartbeat")) {
			alerts = append(alerts, yamltree.Find(source.Node, "alert").Value)
		}
	}
	fitAlert(service, func(key string) bool {
		return !slices.ContainsFunc(alerts, func(n *yaml.Node) bool { return has(n, key) })
	})
	if inherited("conditions") {
		service.Conditions = fitting(service.Conditions, service)
	}
	if inherited("warn") {
		service.Warn = fitting(service.Warn, service)
	}
	// A default such as depends-on: [gateway] also reaches the gateway itself.
	if inherited("depends-on") && slices.Contains(service.DependsOn, service.Name) {
		service.DependsOn = nil
	}
}

// fitAlert drops the inherited thresholds that do not suit a service. They are for
// probes: a daily job must not need five failed days to raise an alarm.
func fitAlert(service *monitor.Service, inherited func(key string) bool) {
	alert := &service.Alert
	if service.Heartbeat != nil {
		for key, threshold := range map[string]*int{"after-failures": &alert.AfterFailures, "after-successes": &alert.AfterSuccesses, "out-of": &alert.OutOf} {
			if inherited(key) {
				*threshold = 0
			}
		}
		if inherited("recover-for") {
			alert.RecoverFor = 0
		}
	}
	if inherited("out-of") && !inherited("after-failures") && alert.OutOf < alert.AfterFailures {
		alert.OutOf = 0
	}
}
