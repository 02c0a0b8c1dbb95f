package gatus

import (
	"fmt"
	"strings"

	"github.com/tocsin/tocsin/internal/importer"
)

type endpoint struct {
	*block
	importer.Titled
	external bool
	// bannerOnly marks an SSH endpoint whose command cannot be run here.
	bannerOnly bool
	service    importer.Entry
}

func (c *converter) endpoints(top *block) {
	var endpoints []*endpoint
	var titles []importer.Titled
	// Early versions of Gatus said "services".
	for _, key := range []string{"endpoints", "services", "external-endpoints"} {
		for i, b := range top.list(key) {
			b.subject, b.path = subject("endpoint", b, i), ""
			e := &endpoint{block: b, external: key == "external-endpoints"}
			e.Group, e.Title = b.text("group"), b.text("name")
			endpoints, titles = append(endpoints, e), append(titles, e.Titled)
		}
	}
	suites := top.list("suites")
	for i, b := range suites {
		b.subject, b.path = subject("suite", b, i), ""
		titles = append(titles, importer.Titled{Group: b.text("group"), Title: b.text("name")})
	}
	for i, name := range importer.Names(titles) {
		if i < len(endpoints) {
			c.endpoint(endpoints[i], name)
		} else {
			c.suite(&endpoint{block: suites[i-len(endpoints)], Titled: titles[i]}, name)
		}
	}
}

// subject names an item of a list as its author knows it.
func subject(kind string, b *block, index int) string {
	quiet := *b
	quiet.draft = &importer.Draft{}
	group, name := quiet.text("group"), quiet.text("name")
	if name == "" {
		return fmt.Sprintf("%s number %d", kind, index+1)
	}
	if group != "" {
		name = group + "/" + name
	}
	return fmt.Sprintf("%s %q", kind, name)
}

func (e *endpoint) pause(format string, args ...any) {
	e.draft.Pause(e.subject, &e.service, format, args...)
}

func (e *endpoint) name(name string) {
	e.service.Set("name", name)
	if e.Title != name {
		e.service.Set("title", e.Title)
	}
	e.service.Set("group", e.Group)
}

func (c *converter) endpoint(e *endpoint, name string) {
	s := &e.service
	e.name(name)
	if e.external {
		s.Set("heartbeat.every", duration(e.child("heartbeat").text("interval")))
		s.Set("heartbeat.token", e.text("token"))
		if s.Get("heartbeat.token") == "" {
			c.LeaveOut(e.subject, "it has no token")
			e.abandon()
			return
		}
	} else {
		e.request()
		e.client(e.child("client"))
		s.Set("conditions", e.conditions(e.texts("conditions")))
	}
	channels := c.alerts(e)
	s.Set("public", c.public)
	s.Set("paused", !e.flag("enabled", true))
	c.alias(e)
	// Tocsin's public page shows no address, condition or error anyway.
	e.child("ui").skip("hide-conditions", "hide-hostname", "hide-url", "hide-port", "hide-errors")
	if !c.AddService(e.subject, s, channels) {
		e.abandon()
		return
	}
	for _, b := range e.list("maintenance-windows") {
		if window := c.schedule(b); window != nil {
			window.cover(name)
		}
	}
	for _, pair := range e.pairs {
		if key := pair.Key.Value; !e.read[pair.Key] && key != "extra-labels" && e.skip(key) {
			e.note("not carried over, and of no effect in Gatus as written: %q", key)
		}
	}
	e.finish()
}

var keyParts = strings.NewReplacer("/", "-", "_", "-", ".", "-", ",", "-", " ", "-", "#", "-", "+", "-", "&", "-")

// alias records the key that Gatus's push and badge URLs have in them.
func (c *converter) alias(e *endpoint) {
	clean := func(text string) string { return keyParts.Replace(strings.TrimSpace(strings.ToLower(text))) }
	key := clean(e.Group) + "_" + clean(e.Title)
	switch {
	case isReference(e.Group + e.Title):
		e.note("its key depends on a variable: add it under aliases to keep the push and badge URLs")
	case c.keys[key]:
		e.note("an earlier endpoint has the same key, %q, and keeps the push and badge URLs", key)
	default:
		c.keys[key] = true
		e.service.Set("aliases", []string{key})
	}
}

// duration is empty for zero, which Gatus reads as "the default".
func duration(text string) string {
	if strings.Trim(text, "0smh") == "" {
		return ""
	}
	return text
}
