// Package replay runs stored checks through alerting.Decide under any config, to tell which
// outages would have been announced, when, and to whom.
//
// A healthy stretch changes nothing, so only the checks around each failure are read.
package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

// Outage is an incident as a replay finds it.
type Outage struct {
	// To is the end of the replay for one that is still open.
	monitor.Span
	// Told has when each channel would first have been told.
	Told map[string]time.Time
	// Unchecked is set if a server would have made an extra check before it told anyone, and the
	// replay had to wait for a stored one. The outage might have been announced sooner.
	Unchecked bool
}

// AnnouncedAt is when somebody would first have been told, and zero for never.
func (o Outage) AnnouncedAt() (first time.Time) {
	for _, at := range o.Told {
		if first.IsZero() || at.Before(first) {
			first = at
		}
	}
	return first
}

// Result is what became of one service.
type Result struct {
	// Outages has a list for each config, oldest first.
	Outages [][]Outage
	// Stray counts failed checks from locations that the service did not list.
	Stray int
}

// Replay is a span of history, and the configs to run it under.
type Replay struct {
	Store *store.Store
	Span  monitor.Span
	// Configs have the windows, dependencies and routes. Silences, acknowledgements, pauses
	// and the windows that were planned outside a file are history's, the same for all.
	Configs []*monitor.Catalog
	// Workers is how many services are replayed at once.
	Workers int
	// readAll has no check skipped, to show that skipping changes nothing.
	readAll bool
}

// Run replays the services. One that has no failed check has no Result.
func (r Replay) Run(ctx context.Context, names []string) (map[string]Result, error) {
	h, err := r.readHistory(ctx, r.withParents(names...))
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(r.Workers, 1))
	var mu sync.Mutex
	results, covered := map[string]Result{}, map[string]bool{}
	// A service is replayed with all that it depends on, so those that nothing depends on go first.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return h.failures[name] == nil })
	depended := map[string]int{}
	for _, name := range names {
		for _, parent := range r.parentsOf(name) {
			depended[parent] = 1
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return depended[a] - depended[b] })
	for _, name := range names {
		if covered[name] {
			continue
		}
		members := r.withParents(name)
		wanted := slices.DeleteFunc(slices.Clone(members), func(member string) bool { return covered[member] || h.failures[member] == nil })
		for _, member := range wanted {
			covered[member] = true
		}
		group.Go(func() (err error) {
			defer func() { // A config may have come through the API, and no handler guards this goroutine.
				if fault := recover(); fault != nil {
					err = fmt.Errorf("replay %s: %v", name, fault)
				}
			}()
			f := newFamily(r, h, members)
			err = f.play(ctx)
			mu.Lock()
			defer mu.Unlock()
			for _, member := range wanted {
				results[member] = f.resultOf(member)
			}
			return err
		})
	}
	return results, group.Wait()
}

func (r Replay) parentsOf(name string) (parents []string) {
	for _, config := range r.Configs {
		if svc := config.Services[name]; svc != nil {
			parents = append(parents, svc.DependsOn...)
		}
	}
	return parents
}

// withParents adds all that the services depend on under any config, directly or not.
func (r Replay) withParents(names ...string) []string {
	all := map[string]bool{}
	for todo := slices.Clone(names); len(todo) > 0; todo = todo[1:] {
		if !all[todo[0]] {
			all[todo[0]], todo = true, append(todo, r.parentsOf(todo[0])...)
		}
	}
	return slices.Sorted(maps.Keys(all))
}

// history is all but the checks.
type history struct {
	*store.Past
	failures         map[string][]monitor.Span
	acknowledgements map[string][]time.Time
	silences         map[alerting.Target][]monitor.Silence
	// planned are the windows that no file has.
	planned []uptime.WindowEra
}

func (r Replay) readHistory(ctx context.Context, names []string) (*history, error) {
	h := &history{failures: map[string][]monitor.Span{}, silences: map[alerting.Target][]monitor.Silence{}}
	var err error
	h.Past, err = r.Store.Past(ctx, names, r.Span.From)
	if err != nil {
		return nil, err
	}
	h.acknowledgements, err = r.Store.Acknowledgements(ctx, r.Span)
	if err != nil {
		return nil, err
	}
	silences, err := r.Store.SilencesDuring(ctx, r.Span)
	if err != nil {
		return nil, err
	}
	for _, silence := range silences {
		target := alerting.Target{Service: silence.Service, Group: silence.Group}
		h.silences[target] = append(h.silences[target], silence)
	}
	declared := map[string]bool{}
	for _, config := range append(slices.Clip(r.Configs), h.Catalog) {
		for _, w := range config.Windows {
			declared[w.Name] = declared[w.Name] || w.Meta.Source == monitor.FromFile
		}
	}
	h.planned = slices.DeleteFunc(slices.Clone(h.WindowEras), func(w uptime.WindowEra) bool { return declared[w.Name] })

	group, ctx := errgroup.WithContext(ctx)
	var mu sync.Mutex
	for some := range slices.Chunk(names, len(names)/r.Store.Scanners(r.Workers)+1) {
		group.Go(func() error {
			found, err := r.Store.Failures(ctx, some, r.Span)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(h.failures, found)
			return err
		})
	}
	return h, group.Wait()
}
