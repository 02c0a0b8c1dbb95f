package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// This file tells which changes the history can answer for.

const noChecks = "it has no checks in that time"

var (
	// answerable are the keys whose change leaves each check as it was. One that is added later is not, until it is listed.
	answerable = []string{
		"alert", "depends-on", "quorum", "group", "labels", "title", "runbook", "public", "paused", "slo", "aliases", "warn",
		"renamed-from", "heartbeat.token", "heartbeat.ping-key",
	}
	// beside are those that change no outage, but other news, which a replay does not count.
	beside = []string{"warn", "alert.degraded", "alert.remind-every"}
)

func isUnder(key string, keys []string) bool {
	return slices.ContainsFunc(keys, func(parent string) bool { return key == parent || strings.HasPrefix(key, parent+".") })
}

func changedKeys(old, svc *monitor.Service, unset []string) (keys []string) {
	if inUse(old) == nil || inUse(svc) == nil || old == svc {
		return nil
	}
	for _, d := range monitor.Differences(old, svc, unset...) {
		keys = append(keys, d.Key)
	}
	return keys
}

// refusal says why a service's checks say nothing of it under one of the configs, and is empty if they do.
// They were made by the stored definition, which neither config need have.
func refusal(stored, before, after *monitor.Service, unset []string) string {
	if stored != nil && stored.Meta.Archived {
		return "its checks are those of an archived service"
	}
	keys := slices.Concat(changedKeys(before, after, unset), changedKeys(stored, before, unset))
	if stored != before {
		keys = append(keys, changedKeys(stored, after, unset)...)
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return isUnder(key, answerable) })
	if len(keys) == 0 {
		return ""
	}
	return "history cannot tell what another " + strings.Join(slices.Compact(slices.Sorted(slices.Values(keys))), ", ") + " would have found"
}

// caveats name what the replay of a service leaves out.
func caveats(before, after *monitor.Catalog, name string, unset []string) (notes []string) {
	old, svc := inUse(before.Services[name]), inUse(after.Services[name])
	if old == nil || svc == nil {
		return nil
	}
	if keys := slices.DeleteFunc(changedKeys(old, svc, unset), func(key string) bool { return !isUnder(key, beside) }); len(keys) > 0 {
		notes = append(notes, "only outages are counted, so not the effect of "+strings.Join(keys, ", "))
	}
	if old.Paused && !svc.Paused {
		notes = append(notes, "the time for which it has been paused")
	}
	if old.Heartbeat == nil {
		return notes
	}
	if old.Alert.RemindEvery > 0 && (old.Alert.AfterFailures != svc.Alert.AfterFailures || old.Alert.OutOf != svc.Alert.OutOf) {
		notes = append(notes, "each reminder stored the job's failure again, and those count as failed runs")
	}
	var windows Plan
	compareAll(&windows, "", windowsCovering(before, old), windowsCovering(after, svc))
	if len(windows.Others) > 0 {
		notes = append(notes, "which runs other maintenance would have excused")
	}
	return notes
}

func windowsCovering(c *monitor.Catalog, svc *monitor.Service) map[string]*monitor.Window {
	windows := windowsOf(c)
	maps.DeleteFunc(windows, func(_ string, w *monitor.Window) bool { return !w.Covers(svc) })
	return windows
}

// refuseDependents passes a refusal on to those whose alerts a refused service could hold back.
func refuseDependents(refused map[string]string, before, after *monitor.Catalog, names []string) {
	dependents := map[string][]string{}
	for _, name := range names {
		if svc := inUse(after.Services[name]); svc != nil {
			for _, parent := range svc.DependsOn {
				dependents[parent] = append(dependents[parent], name)
			}
		}
	}
	// One that was not checked held nothing back, and would not have.
	todo := slices.DeleteFunc(slices.Sorted(maps.Keys(refused)), func(name string) bool { return refused[name] == noChecks && inUse(before.Services[name]) != nil })
	for ; len(todo) > 0; todo = todo[1:] {
		for _, name := range dependents[todo[0]] {
			if refused[name] == "" {
				refused[name], todo = "it depends on "+todo[0]+", which is not replayed", append(todo, name)
			}
		}
	}
}
