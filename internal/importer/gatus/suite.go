package gatus

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// suite is a sequence of endpoints on its way to being a flow.
type suite struct {
	*endpoint
	// context has the values that the suite starts with, and stored the keys that its steps have set.
	context *yaml.Node
	stored  map[string]bool
	// origin and client are those of the first step, and timeout is the sum of all.
	origin, client string
	timeout        time.Duration
	steps          []*importer.Entry
	alerts         []*yaml.Node
}

func (c *converter) suite(e *endpoint, name string) {
	s := &suite{endpoint: e, context: e.take("context", yaml.MappingNode), stored: map[string]bool{}}
	e.name(name)
	for _, b := range e.list("endpoints") {
		b.subject, b.path = e.subject, "endpoints."
		s.addStep(&endpoint{block: b, Titled: importer.Titled{Group: e.Group, Title: b.text("name")}})
	}
	if len(s.steps) == 0 {
		c.LeaveOut(e.subject, "it has no HTTP endpoint, and a flow has only such steps")
		e.abandon()
		return
	}
	// Gatus looks at a suite's own timeout only between its steps.
	if own, err := time.ParseDuration(cmp.Or(duration(e.text("timeout")), "5m")); err == nil {
		s.timeout = min(s.timeout, own)
	}
	e.service.Set("interval", cmp.Or(duration(e.text("interval")), "10m"))
	e.service.Set("timeout", min(monitor.Duration(s.timeout), config.MaxTimeout))
	for _, step := range s.steps {
		e.service.Append("steps", step)
	}
	// In Gatus each step has its alerts. Here the flow has them all.
	e.pairs = slices.Insert(e.pairs, 0, yamltree.Pair{Key: &yaml.Node{Value: "alerts"}, Value: &yaml.Node{Kind: yaml.SequenceNode, Content: s.alerts}})
	channels := c.alerts(e)
	e.service.Set("public", c.public)
	e.service.Set("paused", !e.flag("enabled", true))
	if !c.AddService(e.subject, &e.service, channels) {
		e.abandon()
	}
	e.finish()
}

var originForm = regexp.MustCompile(`^(?:[^/]*//)?[^/?]*`)

func (s *suite) addStep(e *endpoint) {
	e.pairs = slices.Clone(e.pairs)
	for i := range e.pairs {
		e.pairs[i].Value = s.withContext(e.pairs[i].Value)
	}
	e.request()
	client := e.child("client")
	e.client(client)
	if scheme := e.scheme(); !strings.HasPrefix(scheme, "http") && !isReference(scheme) && !strings.HasPrefix(scheme, "[store]") {
		s.pause("its step %q is left out, as a flow has only HTTP steps", e.Title)
		e.abandon()
		return
	}
	s.connectLike(e, client)

	step, address := new(importer.Entry), e.service.Get("url")
	if path, found := strings.CutPrefix(address, s.origin+"/"); found && strings.Contains(s.origin, "//") && !strings.HasPrefix(path, "/") {
		address = "/" + path
	}
	step.Set("name", e.Title)
	step.Set("url", address)
	e.service.CopyTo(step, "method", "headers", "body", "follow-redirects")
	step.Set("conditions", slices.DeleteFunc(e.conditions(e.texts("conditions")), func(text string) bool {
		err := probe.CheckStepCondition(text)
		if err != nil && !isReference(text) {
			s.pause("dropped from conditions of its step %q: %v", e.Title, err)
		}
		return err != nil && !isReference(text)
	}))
	store := e.child("store")
	for _, pair := range store.pairs {
		s.stored[pair.Key.Value] = true
		step.Set("store."+storedName(pair.Key.Value), store.text(pair.Key.Value))
	}
	step.Set("always", e.flag("always-run", false))
	if alerts := e.take("alerts", yaml.SequenceNode); alerts != nil {
		s.alerts = append(s.alerts, alerts.Content...)
	}
	e.skip("group", "ui")
	e.service.CopyTo(&s.service, "paused")
	s.steps = append(s.steps, step)
}

// connectLike gives the flow the first step's way to connect, which is the same for all here.
func (s *suite) connectLike(e *endpoint, client *block) {
	var settings []string
	for _, pair := range client.pairs {
		if slices.Contains([]string{"insecure", "tls", "proxy-url", "dns-resolver", "oauth2"}, pair.Key.Value) {
			settings = append(settings, fingerprint(pair.Key)+fingerprint(pair.Value))
		}
	}
	slices.Sort(settings)
	own := strings.Join(settings, "")
	if s.steps == nil {
		s.origin, s.client = originForm.FindString(e.service.Get("url")), own
		s.service.Set("url", s.origin)
		e.service.CopyTo(&s.service, "tls", "proxy", "resolver", "oauth2")
	} else if own != s.client {
		s.pause("its step %q has other client settings than the first, and the steps of a flow share them", e.Title)
	}
	timeout, err := time.ParseDuration(e.service.Get("timeout"))
	if err != nil {
		timeout = monitor.DefaultTimeout.Std()
	}
	s.timeout += timeout
}

var (
	contextValue = regexp.MustCompile(`\[CONTEXT\]\.[\w.-]+`)
	notInAName   = regexp.MustCompile(`\W`)
)

func storedName(key string) string { return notInAName.ReplaceAllString(key, "_") }

// withContext copies a node with the suite's starting values filled in, and with [STORE] for the others.
func (s *suite) withContext(n *yaml.Node) *yaml.Node {
	filled := *n
	filled.Value = contextValue.ReplaceAllStringFunc(n.Value, func(reference string) string {
		key := strings.TrimPrefix(reference, "[CONTEXT].")
		if start := under(s.context, strings.Split(key, ".")...); !s.stored[key] && start != nil && start.Kind == yaml.ScalarNode {
			return start.Value
		}
		return "[STORE]." + storedName(key)
	})
	filled.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		filled.Content[i] = s.withContext(child)
	}
	return &filled
}
