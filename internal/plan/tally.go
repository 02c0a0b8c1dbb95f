package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/tocsin/tocsin/internal/history/replay"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// tally matches a service's announced outages under the two configs. One that is paused would have had none.
func tally(name string, result replay.Result, pauses bool, now time.Time) ReplayedService {
	line := ReplayedService{Service: name, Replayed: true}
	if result.Stray > 0 {
		line.NotReplayed = []string{fmt.Sprintf("%d failed checks are from locations that it does not list", result.Stray)}
	}
	if result.Outages == nil {
		return line
	}
	unheard := func(o replay.Outage) bool { return len(o.Told) == 0 }
	before, after := slices.DeleteFunc(result.Outages[0], unheard), slices.DeleteFunc(result.Outages[1], unheard)
	if pauses {
		after = nil
	}
	line.Before, line.After, line.Told = len(before), len(after), countTold(before, after)
	matched := -1
	for _, old := range before {
		i := sort.Search(len(after), func(i int) bool { return after[i].To.After(old.From) || after[i].From.Equal(old.From) })
		switch {
		case i == len(after) || after[i].From.After(old.To):
			line.Missed++
			line.Longest = append(line.Longest, MissedOutage{old.From, old.Within(time.Time{}, now).To.Sub(old.From).Round(time.Second).Seconds()})
		case i == matched:
			line.Merged++
		default:
			matched = i
			line.move(after[i].AnnouncedAt().Sub(old.AnnouncedAt()).Round(time.Second))
		}
	}
	slices.SortStableFunc(line.Longest, func(a, b MissedOutage) int { return cmp.Compare(b.Seconds, a.Seconds) })
	line.Longest = line.Longest[:min(len(line.Longest), 10)]
	return line
}

func (l *ReplayedService) move(by time.Duration) {
	if by == 0 {
		return
	}
	moved, seconds := &l.Later, by.Abs().Seconds()
	if by < 0 {
		moved = &l.Sooner
	}
	*moved = Moved{moved.Count + 1, min(cmp.Or(moved.LeastSeconds, seconds), seconds), max(moved.MostSeconds, seconds)}
}

func countTold(before, after []replay.Outage) (tallies []ChannelTally) {
	count := func(outages []replay.Outage) map[string]int {
		told := map[string]int{}
		for _, o := range outages {
			for channel := range o.Told {
				told[channel]++
			}
		}
		return told
	}
	was, is := count(before), count(after)
	for _, channel := range namesIn(was, is) {
		tallies = append(tallies, ChannelTally{channel, was[channel], is[channel]})
	}
	return tallies
}

// Preview replays one service as it is stored, and as a draft of it would be.
func Preview(ctx context.Context, s *store.Store, running *monitor.Catalog, draft *monitor.Service, length time.Duration) (ReplayedService, error) {
	stored := running.Services[draft.Name]
	family := map[string]*monitor.Service{}
	for todo := slices.Concat(stored.DependsOn, draft.DependsOn); len(todo) > 0; todo = todo[1:] {
		if parent := running.Services[todo[0]]; parent != nil && family[parent.Name] == nil {
			family[parent.Name], todo = parent, append(todo, parent.DependsOn...)
		}
	}
	with := func(svc *monitor.Service) *monitor.Catalog {
		c := &monitor.Catalog{
			Services: maps.Clone(family), Channels: running.Channels, Windows: running.Windows,
			Routes: running.Routes, Rotations: running.Rotations, Overrides: running.Overrides, Notices: running.Notices,
		}
		c.Services[svc.Name] = svc
		return c
	}
	before, after := with(stored), with(draft)
	r, err := Compare(before, after, nil).replay(ctx, s, before, after, length, 1)
	if err != nil {
		return ReplayedService{}, err
	}
	if i := slices.IndexFunc(r.Services, func(l ReplayedService) bool { return l.Service == draft.Name }); i >= 0 {
		return r.Services[i], nil
	}
	return ReplayedService{Service: draft.Name, Replayed: true}, nil
}
