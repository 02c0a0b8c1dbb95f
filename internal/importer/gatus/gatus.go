// Package gatus converts a config of Gatus.
package gatus

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// topLevelKeys tell a Gatus config, or one file of a folder, from other YAML.
const topLevelKeys = "endpoints external-endpoints services suites alerting maintenance metrics storage web security ui announcements connectivity remote tunneling"

type converter struct {
	*importer.Draft
	providers map[string]*provider
	// public says that Gatus's dashboard had no sign-in.
	public bool
	// keys has the endpoints' keys that are taken.
	keys map[string]bool
	// channelNames has the names that are taken.
	channelNames map[string]bool
	// schedules has each distinct maintenance window once, in order, and byTimes finds it.
	schedules []*schedule
	byTimes   map[times]*schedule
}

// Convert reads a file, or a folder as Gatus merges one. It reaches no network.
func Convert(path string) (*importer.Draft, error) {
	root, err := read(path)
	if err != nil {
		return nil, err
	}
	c := &converter{
		Draft: &importer.Draft{}, providers: map[string]*provider{}, keys: map[string]bool{},
		channelNames: map[string]bool{}, byTimes: map[times]*schedule{},
	}
	top := newBlock(c.Draft, topLevel, "", root)
	if !slices.ContainsFunc(strings.Fields(topLevelKeys), func(key string) bool { return yamltree.Find(root, key).Key != nil }) {
		return nil, fmt.Errorf("%s: not a Gatus config: it has no endpoints at its top level, nor any other key of Gatus's", path)
	}
	c.settings(top)
	c.announcements(top)
	c.readProviders(top.child("alerting"))
	if window := c.schedule(top.child("maintenance")); window != nil {
		window.everyone = true
	}
	c.endpoints(top)
	c.addWindows()
	top.finish()
	return c.Draft, nil
}
