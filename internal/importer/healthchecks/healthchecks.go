// Package healthchecks converts the list of checks that Healthchecks' API gives.
package healthchecks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/textfile"
)

const maxFileMiB = 64

// check is as versions 1 to 3 of the API give it.
type check struct {
	Name, Slug, Tags, Status, UUID, Schedule, TZ, Methods, Channels string
	PingURL                                                         string `json:"ping_url"`
	// These are in seconds.
	Timeout, Grace uint32
	ManualResume   bool `json:"manual_resume"`
	FilterSubject  bool `json:"filter_subject"`
	FilterBody     bool `json:"filter_body"`
	FilterHTTPBody bool `json:"filter_http_body"`
}

func (c *check) group() string {
	first, _, _ := strings.Cut(strings.TrimSpace(c.Tags), " ")
	return first
}

// Convert reads a file. pingKey may be empty: the list does not have it.
func Convert(file, pingKey string) (*importer.Draft, error) {
	checks, err := read(file)
	if err != nil {
		return nil, err
	}
	titles, slugs := make([]importer.Titled, len(checks)), map[string]int{}
	for i, c := range checks {
		titles[i] = importer.Titled{Group: c.group(), Title: cmp.Or(c.Slug, c.Name, "unnamed")}
		slugs[c.Slug]++
	}
	draft := new(importer.Draft)
	for i, name := range importer.Names(titles) {
		c := converter{Draft: draft, check: &checks[i], subject: fmt.Sprintf("check %q", cmp.Or(checks[i].Name, name))}
		c.service.Set("name", name)
		c.service.Set("title", config.Literal(c.Name))
		c.service.Set("group", config.Literal(c.group()))
		c.schedule()
		c.service.Set("heartbeat.token", config.Literal(c.UUID))
		c.slug(name, pingKey, slugs[c.Slug] > 1)
		c.differences()
		draft.AddService(c.subject, &c.service, nil)
	}
	return draft, nil
}

func read(file string) ([]check, error) {
	text, err := textfile.Read(file, maxFileMiB)
	if err != nil {
		return nil, err
	}
	var list struct{ Checks []check }
	const what = "%s: not Healthchecks' list of checks, which is the reply to GET /api/v3/checks/: "
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		return nil, fmt.Errorf(what+"%w", file, err)
	}
	if list.Checks == nil {
		return nil, fmt.Errorf(what+`it has no "checks"`, file)
	}
	for i := range list.Checks {
		c := &list.Checks[i]
		if c.UUID == "" && c.PingURL == "" {
			return nil, fmt.Errorf("%s: check %d has no ping URL: a read-only API key leaves those out, so fetch the list with a read-write key", file, i+1)
		}
		c.UUID = cmp.Or(c.UUID, path.Base(c.PingURL))
	}
	return list.Checks, nil
}

// converter makes the service of one check.
type converter struct {
	*importer.Draft
	*check
	subject string
	service importer.Entry
}

func (c *converter) pause(why string) {
	c.service.Set("paused", true)
	c.Note(c.subject, "PAUSED: %s", why)
}

func (c *converter) schedule() {
	seconds := func(n uint32) monitor.Duration { return monitor.Duration(time.Duration(n) * time.Second) }
	if c.Schedule == "" {
		c.service.Set("heartbeat.every", seconds(c.Timeout))
	} else if _, err := monitor.ParseCrontab(c.Schedule, ""); err != nil {
		c.pause(fmt.Sprintf("its schedule %.100q is not in cron's five fields: set heartbeat.cron or heartbeat.every, and a grace", c.Schedule))
		return
	} else {
		c.service.Set("heartbeat.cron", c.Schedule)
		c.service.Set("heartbeat.timezone", config.Literal(c.TZ))
	}
	c.service.Set("heartbeat.grace", seconds(c.Grace))
}

func (c *converter) slug(name, pingKey string, shared bool) {
	switch {
	case c.Slug == "":
	case shared:
		c.Note(c.subject, "several checks have this slug, so as before only the URL with the UUID works")
	case pingKey == "":
		c.Note(c.subject, "only the URL with the UUID works; if the job calls the one with the slug, import again with --ping-key")
	default:
		c.service.Set("heartbeat.ping-key", config.Literal(pingKey))
		if name != c.Slug {
			c.service.Set("aliases", []string{config.Literal(monitor.SlugAlias(c.Slug))})
		}
	}
}

func (c *converter) differences() {
	switch {
	case c.FilterHTTPBody:
		c.pause("keywords in a ping's body decided its outcome: have the job call /fail or send its exit status")
	case c.FilterSubject || c.FilterBody:
		c.pause("it was pinged by mail, which tocsin does not take: have the job call its URL")
	case c.Status == "paused" && !c.ManualResume:
		c.pause("it was paused, and here a ping does not resume it")
	case c.Status == "paused":
		c.service.Set("paused", true)
	case c.Status == "new":
		c.Note(c.subject, "it has never been pinged, and here it is late if its first ping does not come in time")
	}
	if c.Methods == "POST" {
		c.Note(c.subject, "not carried over: it took only POST, and here any method counts")
	}
	if c.Channels != "" {
		c.Note(c.subject, "NO ALERT goes to its integrations, whose settings the list does not have: add channels, and name them in defaults.alert.channels")
	}
}
