// Package importer builds a tocsin config out of another monitor's, and keeps
// account of what it could not carry over. Each part passes the config's own
// checks as it is added, so what it writes is valid.
package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
)

// Draft is a config being put together. Its zero value is ready to use.
type Draft struct {
	// Settings has the top-level keys that are not definitions.
	Settings Entry

	// Posts are the written incidents by their origin. They belong in the database, and not in the config.
	Posts map[string]monitor.WrittenIncident

	// channels and pages have each name followed by its keys.
	channels, services, windows, pages []*yaml.Node
	unresolved                         int
	// notes has each text once, and subjects what each is about.
	notes    []string
	subjects map[string][]string
	leftOut  int
}

// Note tells the user something about a subject, such as `endpoint "api"`. The
// text must quote no secret.
func (d *Draft) Note(subject, format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if d.subjects == nil {
		d.subjects = map[string][]string{}
	}
	known := d.subjects[note]
	if known == nil {
		d.notes = append(d.notes, note)
	}
	if known == nil || known[len(known)-1] != subject {
		d.subjects[note] = append(known, subject)
	}
}

// LeaveOut says why something that was being watched is not in the config.
func (d *Draft) LeaveOut(subject, format string, args ...any) {
	d.leftOut++
	d.Note(subject, "LEFT OUT: "+format, args...)
}

// Pause keeps a service from showing a verdict that its source would not have given.
func (d *Draft) Pause(subject string, service *Entry, format string, args ...any) {
	service.Set("paused", true)
	d.Note(subject, "PAUSED: "+format, args...)
}

// AddService adds a service and reports whether it could. Its channels are given
// apart, and must have been added.
func (d *Draft) AddService(subject string, service *Entry, channels []string) bool {
	var document Entry
	document.put("services", sequence(service.node()))
	if err := d.mend(subject, &document, service, "url", "heartbeat", "name", "steps"); err != nil {
		d.LeaveOut(subject, "%v", err)
		return false
	}
	service.Set("alert.channels", channels)
	d.services = append(d.services, service.node())
	return true
}

// AddChannel adds a channel, whose first key names its kind, under a name that
// no other has. It reports whether it could.
func (d *Draft) AddChannel(subject, name string, channel *Entry) bool {
	var document Entry
	document.put("channels."+name, channel.node())
	// Without any of these, the channel would send something else or somewhere else.
	essential := []string{"to", "from", "token", "secret", "api-url", "headers", "body", "method"}
	if keys := channel.node().Content; len(keys) > 0 {
		essential = append(essential, keys[0].Value)
	}
	err := errors.New("its address is empty")
	if slices.ContainsFunc(monitor.ChannelKinds(), func(kind monitor.ChannelKind) bool { return channel.Get(kind.Key) != "" }) {
		err = d.mend(subject, &document, channel, essential...)
	}
	if err != nil {
		d.Note(subject, "not carried over, so NO ALERT goes there: %v", err)
		return false
	}
	d.channels = append(d.channels, text(name), channel.node())
	return true
}

// AddWindow adds a maintenance window for the named services, or for all if there are none.
func (d *Draft) AddWindow(subject string, window *Entry, services []string) {
	var document Entry
	document.put("maintenance", sequence(window.node()))
	if err := d.mend(subject, &document, window, "cron", "start", "duration", "timezone"); err != nil {
		d.Note(subject, "a maintenance window is not carried over: %v", err)
		return
	}
	window.Set("services", services)
	d.windows = append(d.windows, window.node())
}

// mend takes out of the entry, with a note, each key that the config refuses. It
// fails if one of them is essential.
func (d *Draft) mend(subject string, document, entry *Entry, essential ...string) error {
	for {
		faults := config.Vet(document.node())
		if len(faults) == 0 {
			return nil
		}
		if i := slices.IndexFunc(faults, func(f config.Fault) bool {
			block, _, _ := strings.Cut(strings.ReplaceAll(f.Key, "[", "."), ".")
			return slices.Contains(essential, block)
		}); i >= 0 {
			return errors.New(faults[i].Problem.String())
		}
		if !entry.Remove(faults[0].Key) {
			return errors.New(faults[0].Problem.String())
		}
		key, _, _ := strings.Cut(faults[0].Key, "[")
		if key == "conditions" {
			d.Pause(subject, entry, "dropped from conditions: %s", faults[0].Message)
		} else {
			d.Note(subject, "dropped from %s: %s", key, faults[0].Message)
		}
	}
}

func sequence(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}
