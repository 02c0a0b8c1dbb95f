package manage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// A timeline has the latest so many of each kind.
const timelineChecks, timelineEntries = 2000, 500

// Moment is one line of an incident's timeline. One of its pointers is set, unless it is the
// incident's start or its end.
type Moment struct {
	At   time.Time
	Kind string
	// Checks is a run of them with one status, of which Check is the first.
	Checks   int
	Check    *monitor.Result
	Entry    *monitor.Entry
	Delivery *monitor.Delivery
	Note     *store.Note
}

// IncidentTimeline returns an incident to a member, with its checks, steps, deliveries,
// acknowledgements and notes, oldest first.
func (m *Manager) IncidentTimeline(ctx context.Context, p auth.Principal, name string, id int64) (monitor.Incident, []Moment, error) {
	incident, err := m.incident(ctx, p, name, id, monitor.Viewer)
	if err != nil {
		return incident, nil, err
	}
	moments := []Moment{{At: incident.StartedAt, Kind: "started"}}
	query := store.HistoryQuery{Service: name, From: incident.StartedAt, Size: timelineChecks}
	if !incident.EndedAt.IsZero() {
		query.To = new(incident.EndedAt.Add(time.Microsecond))
	}
	checks, _, errChecks := m.store.History(ctx, query)
	entries, errEntries := m.store.IncidentLog(ctx, id, timelineEntries)
	deliveries, errDeliveries := m.store.IncidentDeliveries(ctx, incident, timelineEntries)
	notes, errNotes := m.store.Notes(ctx, []int64{id})

	moments = append(moments, runsOf(checks)...)
	for _, entry := range slices.Backward(entries) {
		moments = append(moments, Moment{At: entry.At, Kind: string(entry.Kind), Entry: &entry})
	}
	if !incident.EndedAt.IsZero() {
		moments = append(moments, Moment{At: incident.EndedAt, Kind: "ended"})
	}
	for _, delivery := range slices.Backward(deliveries) {
		moments = append(moments, Moment{At: cmp.Or(delivery.SettledAt, delivery.QueuedAt), Kind: "delivery", Delivery: &delivery})
	}
	for _, note := range notes[id] {
		moments = append(moments, Moment{At: note.CreatedAt, Kind: "note", Note: &note})
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.At.Compare(b.At) })
	return incident, moments, cmp.Or(errChecks, errEntries, errDeliveries, errNotes)
}

// runsOf makes a moment of each run of checks with one status at one location. They are newest first.
func runsOf(checks []monitor.Result) (runs []Moment) {
	last := map[string]int{}
	for _, check := range slices.Backward(checks) {
		if i, seen := last[check.Location]; seen && runs[i].Check.Status == check.Status {
			runs[i].Checks++
			continue
		}
		last[check.Location] = len(runs)
		runs = append(runs, Moment{At: check.CheckedAt, Kind: "checks", Checks: 1, Check: &check})
	}
	return runs
}
