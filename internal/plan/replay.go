package plan

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/history/replay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// Replayed is what two configs would have made of a span of the past.
type Replayed struct {
	// From is later than was asked for if the history is shorter.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Before and After count the announced outages of the services that were replayed.
	Before int `json:"before"`
	After  int `json:"after"`
	// Services has those that had an outage, or that history cannot answer for.
	Services []ReplayedService `json:"services"`
}

// ReplayedService is one service's part of a replay.
type ReplayedService struct {
	Service string `json:"service"`
	// Replayed is false if nothing could be. NotReplayed says what could not, and why.
	Replayed    bool     `json:"replayed"`
	NotReplayed []string `json:"notReplayed,omitempty"`
	Before      int      `json:"before"`
	After       int      `json:"after"`
	// Missed were announced and would not be, and Merged would be part of the outage before them.
	Missed int `json:"missed"`
	Merged int `json:"merged"`
	// Longest are the ten longest of those that would be missed.
	Longest []MissedOutage `json:"longestMissed,omitempty"`
	// Later and Sooner would be announced at another time.
	Later  Moved          `json:"later,omitzero"`
	Sooner Moved          `json:"sooner,omitzero"`
	Told   []ChannelTally `json:"told,omitempty"`
}

// MissedOutage would not have been announced.
type MissedOutage struct {
	StartedAt time.Time `json:"startedAt"`
	Seconds   float64   `json:"seconds"`
}

// Moved counts announcements, with the least and the most by which they would move.
type Moved struct {
	Count        int     `json:"count"`
	LeastSeconds float64 `json:"leastSeconds"`
	MostSeconds  float64 `json:"mostSeconds"`
}

// ChannelTally is of how many outages a channel is told.
type ChannelTally struct {
	Channel string `json:"channel"`
	Before  int    `json:"before"`
	After   int    `json:"after"`
}

var (
	// answerable are the keys whose change leaves each check as it was. One that is added later is not, until it is listed.
	answerable = []string{"alert", "depends-on", "quorum", "group", "labels", "title", "runbook", "public", "slo", "aliases", "renamed-from", "source", "heartbeat.token", "heartbeat.ping-key"}
	// beside are those that change no outage, but other news, which a replay does not count.
	beside = []string{"warn", "alert.degraded", "alert.remind-every"}
)

// unanswerable sorts the changed keys that history says nothing of.
func unanswerable(changes []monitor.Difference) (fatal, partial []string) {
	for _, d := range changes {
		isUnder := func(key string) bool { return d.Key == key || strings.HasPrefix(d.Key, key+".") }
		if slices.ContainsFunc(beside, isUnder) {
			partial = append(partial, d.Key)
		} else if !slices.ContainsFunc(answerable, isUnder) && d.Key != "paused" {
			fatal = append(fatal, d.Key)
		}
	}
	return fatal, partial
}

func (p *Plan) replay(ctx context.Context, s *store.Store, before, after *monitor.Catalog, length time.Duration, workers int) (*Replayed, error) {
	now, err := s.Now(ctx)
	if err != nil {
		return nil, err
	}
	span := monitor.Span{From: now.Add(-length), To: now.Add(monitor.MaxClockLead)}
	r := &Replayed{From: now, To: now, Services: []ReplayedService{}}
	changes := map[string][]monitor.Difference{}
	for _, c := range p.Changed {
		changes[c.Service] = c.Changes
	}
	// refused has why nothing of a service can be replayed.
	refused, names := map[string]string{}, []string(nil)
	for _, name := range namesIn(before.Services, after.Services) {
		if inUse(before.Services[name]) == nil && inUse(after.Services[name]) == nil {
			continue
		}
		names = append(names, name)
		first, err := s.ChecksAfter(ctx, monitor.Cursor{Service: name, CheckedAt: span.From}, span.To, 1)
		if err != nil {
			return nil, err
		}
		switch fatal, _ := unanswerable(changes[name]); {
		case len(first) == 0:
			refused[name] = noChecks
		case len(fatal) > 0:
			refused[name] = "history cannot tell what another " + strings.Join(fatal, ", ") + " would have found"
		case before.Services[name] != nil && before.Services[name].Meta.Archived:
			refused[name] = "its checks are those of an archived service"
		case first[0].CheckedAt.Before(r.From):
			r.From = first[0].CheckedAt
		}
	}
	refuseDependents(refused, before, after, names)
	results, err := replay.Replay{Store: s, Span: span, Configs: []*monitor.Catalog{before, after}, Workers: workers}.
		Run(ctx, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return refused[name] != "" }))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		line := ReplayedService{Service: name, NotReplayed: []string{refused[name]}}
		if refused[name] == "" {
			pauses := slices.ContainsFunc(changes[name], func(d monitor.Difference) bool { return d.Key == "paused" && d.After != "" })
			line = tally(name, results[name], pauses, now)
			if _, partial := unanswerable(changes[name]); partial != nil {
				line.NotReplayed = append(line.NotReplayed, "only outages are counted, so not the effect of "+strings.Join(partial, ", "))
			}
		}
		if line.Before+line.After+len(line.NotReplayed) > 0 {
			r.Before, r.After, r.Services = r.Before+line.Before, r.After+line.After, append(r.Services, line)
		}
	}
	return r, nil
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

const noChecks = "it has no checks in that time"
