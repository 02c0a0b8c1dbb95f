package alerting

import (
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Telling is one channel's place in what would follow from some news.
type Telling struct {
	Event monitor.RouteEvent
	At    time.Time
	// Route is empty, and Step 0, for one of the service's own channels.
	Route string
	Step  int
	// Rotation is set if Channel is its member on call.
	Rotation, Channel string
	// Waits is set if the route's hours put it off.
	Waits bool
	// Gone is set if Channel no longer exists.
	Gone        bool
	RepeatEvery monitor.Duration
}

// Explain says who would be told of each kind of news about a service that is announced at
// a time, if nobody acknowledges it and nothing holds it back. A channel is listed once for each kind.
func Explain(catalog *monitor.Catalog, def *monitor.Service, at time.Time) (all []Telling) {
	for _, kind := range monitor.RouteEvents() {
		var tellings []Telling
		add := func(t Telling, targets []string) {
			for i, channel := range catalog.Resolve(targets, t.At) {
				t.Event, t.Channel, t.Rotation, t.Gone = kind, channel, "", catalog.Channels[channel] == nil
				if catalog.Rotations[targets[i]] != nil {
					t.Rotation = targets[i]
				}
				tellings = append(tellings, t)
			}
		}
		if kind == monitor.OnDown || kind == monitor.OnDegraded && def.Alert.Degraded {
			add(Telling{At: at}, def.Alert.Channels)
		}
		for _, route := range catalog.RoutesFor(def, kind) {
			began, steps := route.Hours.Earliest(at), route.Steps
			if kind == monitor.OnMaintenance || kind == monitor.OnAcknowledged {
				steps = []monitor.RouteStep{{To: steps[0].To}}
			}
			for i, step := range steps {
				t := Telling{At: route.Hours.Earliest(began.Add(step.After.Std())), Route: route.Name, Step: i + 1}
				t.Waits = t.At.After(at.Add(step.After.Std()))
				if kind == monitor.OnDown {
					t.RepeatEvery = route.Period()
				}
				if kind != monitor.OnAcknowledged || !t.Waits {
					add(t, step.To)
				}
			}
		}
		slices.SortStableFunc(tellings, func(a, b Telling) int { return a.At.Compare(b.At) })
		heard := map[string]bool{}
		for _, t := range tellings {
			if !heard[t.Channel] {
				all, heard[t.Channel] = append(all, t), true
			}
		}
	}
	return all
}

// Standing lists the announcements that a channel has been given, and that have not ended.
func Standing(channel string, states map[string]*monitor.State, notices []*monitor.Notice) (events []monitor.Event) {
	add := func(episode *monitor.Episode) {
		if episode != nil && episode.Announcement != nil && slices.Contains(episode.Told, channel) {
			events = append(events, *episode.Announcement)
		}
	}
	for _, state := range states {
		add(state.Outage)
		add(state.Degradation)
	}
	for _, notice := range notices {
		add(&notice.Episode)
	}
	return events
}
