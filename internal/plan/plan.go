// Package plan says what a config would change, and what it would have made of the past.
// It changes nothing, and nothing in a Plan is secret.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Plan is the difference between two configs. Its JSON form is the command's and the API's.
type Plan struct {
	Added   []ServiceChange `json:"added"`
	Changed []ServiceChange `json:"changed"`
	Removed []ServiceChange `json:"removed"`
	// Rerouted stay as they are, but other changes have others told of their outages.
	Rerouted []ServiceChange `json:"rerouted"`
	Others   []OtherChange   `json:"others"`
	// Warnings are those of validate, and Unset the references whose values were not compared.
	Warnings []string  `json:"warnings,omitempty"`
	Unset    []string  `json:"unset,omitempty"`
	Replay   *Replayed `json:"replay,omitempty"`
}

// ServiceChange is a service in a Plan.
type ServiceChange struct {
	Service string               `json:"service"`
	Changes []monitor.Difference `json:"changes,omitempty"`
	// Notes say in words what follows from it.
	Notes []string `json:"notes,omitempty"`
}

// OtherChange is anything else that is added, changed or removed.
type OtherChange struct {
	Kind    string               `json:"kind"`
	Name    string               `json:"name,omitempty"`
	Action  string               `json:"action" enum:"added,changed,removed"`
	Changes []monitor.Difference `json:"changes,omitempty"`
}

const added, changed, removed = "added", "changed", "removed"

// Compare lists the differences. unset are the references that stand in place of some values.
func Compare(before, after *monitor.Catalog, unset []string) *Plan {
	p := &Plan{Added: []ServiceChange{}, Changed: []ServiceChange{}, Removed: []ServiceChange{}, Rerouted: []ServiceChange{}, Others: []OtherChange{}, Unset: unset}
	compareAll(p, "channel", before.Channels, after.Channels)
	compareAll(p, "route", before.Routes, after.Routes)
	compareAll(p, "rotation", before.Rotations, after.Rotations)
	compareAll(p, "window", windowsOf(before), windowsOf(after))
	rerouted := slices.ContainsFunc(p.Others, func(o OtherChange) bool { return o.Kind == "route" || o.Action != changed })
	compareAll(p, "access rule", before.Access, after.Access)
	compareAll(p, "status page", before.StatusPages, after.StatusPages)
	renamed := renames(before, after)
	for _, name := range namesIn(before.Services, after.Services) {
		old, svc := inUse(before.Services[name]), inUse(after.Services[name])
		switch {
		case old == nil && svc == nil, renamed[name] != "":
		case old == nil && renamed[svc.RenamedFrom] == name:
			p.compareService(before, after, svc.RenamedFrom, name, rerouted)
		case old == nil:
			p.Added = append(p.Added, ServiceChange{Service: name, Notes: []string{whoIsTold(audience(after, svc)) + " would be told"}})
		case svc == nil:
			p.Removed = append(p.Removed, ServiceChange{Service: name})
		default:
			p.compareService(before, after, name, name, rerouted)
		}
	}
	return p
}

// inUse is nil for a service that is archived, or only a name on imported checks.
func inUse(svc *monitor.Service) *monitor.Service {
	if svc == nil || svc.Meta.Archived || svc.IsPlaceholder() {
		return nil
	}
	return svc
}

// renames has the new name of each service that another name would take over.
func renames(before, after *monitor.Catalog) map[string]string {
	renamed := map[string]string{}
	for name, svc := range after.Services {
		if inUse(before.Services[name]) == nil && inUse(svc) != nil && inUse(before.Services[svc.RenamedFrom]) != nil && inUse(after.Services[svc.RenamedFrom]) == nil {
			renamed[svc.RenamedFrom] = name
		}
	}
	return renamed
}

func (p *Plan) compareService(before, after *monitor.Catalog, oldName, name string, rerouted bool) {
	old, svc := before.Services[oldName], after.Services[name]
	c := ServiceChange{Service: name}
	if old != svc {
		c.Changes = monitor.Differences(old, svc, p.Unset...)
	}
	if old.Meta.Source == monitor.FromAPI && svc.Meta.Source != monitor.FromAPI {
		c.Changes = append(c.Changes, monitor.Difference{Key: "source", Before: string(old.Meta.Source), After: string(svc.Meta.Source)})
	}
	if monitor.TakesOver(monitor.Change[monitor.Service]{Before: old, After: svc}) {
		c.Notes = append(c.Notes, "it would be another target, and lose its members and silences")
	}
	if rerouted || len(c.Changes) > 0 {
		if was, is := audience(before, old), audience(after, svc); !slices.Equal(was, is) {
			c.Notes = append(c.Notes, fmt.Sprintf("%s would be told, where %s is now", whoIsTold(is), whoIsTold(was)))
		}
	}
	if len(c.Changes) > 0 {
		p.Changed = append(p.Changed, c)
	} else if len(c.Notes) > 0 {
		p.Rerouted = append(p.Rerouted, c)
	}
}

// audience lists the channels and rotations that hear of a service's outage, with any delay.
func audience(catalog *monitor.Catalog, svc *monitor.Service) (names []string) {
	add := func(targets []string, suffix string) {
		for _, target := range targets {
			if catalog.IsTarget(target) {
				names = append(names, target+suffix)
			}
		}
	}
	add(svc.Alert.Channels, "")
	for _, route := range catalog.RoutesFor(svc, monitor.OnDown) {
		for _, step := range route.Steps {
			var suffix string
			if step.After > 0 {
				suffix = " after " + step.After.String()
			}
			if route.Hours != nil {
				suffix += " (" + route.Hours.String() + ")"
			}
			add(step.To, suffix)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func whoIsTold(names []string) string { return cmp.Or(strings.Join(names, ", "), "nobody") }

func compareAll[T any](p *Plan, kind string, before, after map[string]*T) {
	for _, name := range namesIn(before, after) {
		switch old, item := before[name], after[name]; {
		case old == nil:
			p.Others = append(p.Others, OtherChange{Kind: kind, Name: name, Action: added})
		case item == nil:
			p.Others = append(p.Others, OtherChange{Kind: kind, Name: name, Action: removed})
		default:
			if changes := monitor.Differences(old, item, p.Unset...); len(changes) > 0 {
				p.Others = append(p.Others, OtherChange{kind, name, changed, changes})
			}
		}
	}
}

func namesIn[T any](a, b map[string]T) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

func windowsOf(c *monitor.Catalog) map[string]*monitor.Window {
	byName := map[string]*monitor.Window{}
	for _, w := range c.Windows {
		byName[w.Name] = w
	}
	return byName
}

// Names lists what is added, changed and removed, with its kind unless it is a service.
func (p *Plan) Names() (fresh, edited, gone []string) {
	lists := map[string]*[]string{added: &fresh, changed: &edited, removed: &gone}
	for action, services := range map[string][]ServiceChange{added: p.Added, changed: p.Changed, removed: p.Removed} {
		for _, c := range services {
			*lists[action] = append(*lists[action], c.Service)
		}
	}
	for _, o := range p.Others {
		*lists[o.Action] = append(*lists[o.Action], strings.TrimSpace(o.Kind+" "+o.Name))
	}
	return fresh, edited, gone
}

// Conceal shows only as changed each value that reveals a secret, wherever that was put.
func (p *Plan) Conceal(reveals func(string) bool) {
	conceal := func(changes []monitor.Difference) {
		for i, d := range changes {
			if reveals(d.Before) || reveals(d.After) {
				changes[i] = monitor.Difference{Key: d.Key, Secret: true}
			}
		}
	}
	for _, c := range p.Changed {
		conceal(c.Changes)
	}
	for _, o := range p.Others {
		conceal(o.Changes)
	}
}
