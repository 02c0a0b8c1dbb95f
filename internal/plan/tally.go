package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/tocsin/tocsin/internal/history/replay"
)

// tally matches a service's announced outages under the two configs.
func tally(name string, result replay.Result) ReplayedService {
	line := ReplayedService{Service: name, Replayed: true}
	if result.Stray > 0 {
		line.NotReplayed = []string{fmt.Sprintf("%d failed checks are from locations that it does not list", result.Stray)}
	}
	if result.Outages == nil {
		return line
	}
	if n := max(countUnchecked(result.Outages[0]), countUnchecked(result.Outages[1])); n > 0 {
		line.NotReplayed = append(line.NotReplayed, fmt.Sprintf("the extra checks that might have had %s announced sooner", count(n, "outage", "outages")))
	}
	unheard := func(o replay.Outage) bool { return len(o.Told) == 0 }
	before, after := slices.DeleteFunc(result.Outages[0], unheard), slices.DeleteFunc(result.Outages[1], unheard)
	line.Before, line.After, line.Told = len(before), len(after), countTold(before, after)
	matched := -1
	for _, old := range before {
		i := sort.Search(len(after), func(i int) bool { return after[i].To.After(old.From) || after[i].From.Equal(old.From) })
		switch {
		case i == len(after) || after[i].From.After(old.To):
			line.Missed++
			line.Longest = append(line.Longest, MissedOutage{old.From, old.To.Sub(old.From).Round(time.Second).Seconds()})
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

func countUnchecked(outages []replay.Outage) (n int) {
	for _, o := range outages {
		if o.Unchecked {
			n++
		}
	}
	return n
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
