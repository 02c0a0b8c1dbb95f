package plan

import (
	"context"
	"maps"
	"slices"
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

// replay runs the history through before and after. running is what the checks were made by.
func (p *Plan) replay(ctx context.Context, s *store.Store, running, before, after *monitor.Catalog, length time.Duration, workers int) (*Replayed, error) {
	now, err := s.Now(ctx)
	if err != nil {
		return nil, err
	}
	span := monitor.Span{From: now.Add(-length), To: now}
	renamed := renames(before, after)
	names := slices.DeleteFunc(namesIn(before.Services, after.Services), func(name string) bool {
		return inUse(before.Services[name]) == nil && inUse(after.Services[name]) == nil || renamed[name] != ""
	})
	// refused has why nothing of a service can be replayed.
	refused, firstChecks := map[string]string{}, map[string]time.Time{}
	for _, name := range names {
		first, err := s.ChecksAfter(ctx, monitor.Cursor{Service: name, CheckedAt: span.From}, span.To, 1)
		if err != nil {
			return nil, err
		}
		if len(first) == 0 {
			refused[name] = noChecks
		} else if why := refusal(running.Services[name], before.Services[name], after.Services[name], p.Unset); why != "" {
			refused[name] = why
		} else {
			firstChecks[name] = first[0].CheckedAt
		}
	}
	for old, name := range renamed {
		refused[name] = "its checks are still under the name " + old
	}
	refuseDependents(refused, before, after, names)
	configs := []*monitor.Catalog{withoutPaused(before, running), withoutPaused(after, running)}
	results, err := replay.Replay{Store: s, Span: span, Configs: configs, Workers: workers}.
		Run(ctx, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return refused[name] != "" }))
	if err != nil {
		return nil, err
	}
	r := &Replayed{From: now, To: now, Services: []ReplayedService{}}
	for _, name := range names {
		line := ReplayedService{Service: name, NotReplayed: []string{refused[name]}}
		if refused[name] == "" {
			line = tally(name, results[name])
			line.NotReplayed = append(line.NotReplayed, caveats(before, after, name, p.Unset)...)
			if firstChecks[name].Before(r.From) {
				r.From = firstChecks[name]
			}
		}
		if line.Before+line.After+len(line.NotReplayed) > 0 {
			r.Before, r.After, r.Services = r.Before+line.Before, r.After+line.After, append(r.Services, line)
		}
	}
	return r, nil
}

// withoutPaused leaves out the services that a config would pause. They would have had no
// outages, and held back none. One that is paused already has its pauses from the history.
func withoutPaused(c, running *monitor.Catalog) *monitor.Catalog {
	services := maps.Clone(c.Services)
	maps.DeleteFunc(services, func(name string, svc *monitor.Service) bool {
		stored := inUse(running.Services[name])
		return svc.Paused && (stored == nil || !stored.Paused)
	})
	return withServices(c, services)
}

// withServices has what a replay needs of a catalog, with other services.
func withServices(c *monitor.Catalog, services map[string]*monitor.Service) *monitor.Catalog {
	return &monitor.Catalog{
		Services: services, Channels: c.Channels, Windows: c.Windows,
		Routes: c.Routes, Rotations: c.Rotations, Overrides: c.Overrides, Notices: c.Notices,
	}
}
