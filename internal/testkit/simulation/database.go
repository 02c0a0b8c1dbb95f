package simulation

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// database keeps in memory what package store does, and gives Decide no more than that would.
type database struct {
	catalog   *monitor.Catalog
	states    map[string]*monitor.State
	incidents []*monitor.Incident
	// acknowledged has until when each incident is.
	acknowledged map[int64]time.Time
	silences     map[alerting.Target]time.Time
	locations    alerting.Locations
	notices      alerting.Notices
	outbox       []*delivery
	// events has each event of a service, once.
	events map[string][]monitor.Event
	lastID int
}

type delivery struct {
	alerting.Delivery
	state    monitor.DeliveryState
	queuedAt time.Time
	// standsIn marks one that was queued in the place of another.
	escalated, standsIn bool
	arrived             bool
}

func newDatabase(now time.Time) database {
	return database{
		catalog: &monitor.Catalog{
			Services: map[string]*monitor.Service{}, Channels: map[string]*monitor.Channel{},
			Routes: map[string]*monitor.Route{}, Rotations: map[string]*monitor.Rotation{}, Overrides: map[string]*monitor.Override{},
		},
		states: map[string]*monitor.State{}, acknowledged: map[int64]time.Time{}, silences: map[alerting.Target]time.Time{},
		locations: alerting.Locations{HeardAt: map[string]time.Time{}, ListeningSince: now}, events: map[string][]monitor.Event{},
	}
}

func (w *world) snapshot(in alerting.Inputs) alerting.Snapshot {
	db := &w.db
	s := alerting.Snapshot{Now: w.now, Catalog: db.catalog, States: map[string]*monitor.State{}, Locations: db.locations, NewEventID: func() string {
		db.lastID++
		return strconv.Itoa(db.lastID)
	}}
	names := in.Services()
	if in.NeedTold() {
		names = w.names
	}
	for _, name := range names {
		s.States[name] = db.states[name]
	}
	if in.NeedNotices() {
		s.Notices = db.notices
	}
	if troubled := in.Troubled(s.States); len(troubled) > 0 {
		s.Holds = alerting.Holds{Silenced: map[alerting.Target]bool{}, Parents: map[string]*monitor.State{}}
		for target, until := range db.silences {
			s.Holds.Silenced[target] = w.now.Before(until)
		}
		for _, name := range alerting.Parents(db.catalog, troubled) {
			s.Holds.Parents[name] = db.states[name]
		}
		if awaiting := s.Awaiting(troubled); len(awaiting) > 0 {
			s.Holds.Undelivered = db.undelivered(awaiting)
		}
	}
	return s
}

func (db *database) undelivered(services []string) map[alerting.Line]int64 {
	newest := map[alerting.Line]int64{}
	for _, d := range db.where((*delivery).isUndelivered) {
		if line := (alerting.Line{Subject: d.Event.Service, Channel: d.Channel}); slices.Contains(services, line.Subject) && !d.Event.Ends() && !d.Event.IsAside() {
			newest[line] = max(newest[line], d.Event.Sequence)
		}
	}
	return newest
}

// decide is one transaction.
func (w *world) decide(in alerting.Inputs) alerting.Effects {
	e := alerting.Decide(w.snapshot(in), in)
	ids := make([]int64, len(e.Opened))
	for i := range ids {
		ids[i] = int64(len(w.db.incidents) + i + 1)
	}
	e.NumberIncidents(ids)
	w.checkEffects(in, &e)

	db := &w.db
	for _, closed := range e.Closed {
		db.incidents[closed.ID-1].EndedAt = closed.EndedAt
	}
	db.incidents = append(db.incidents, e.Opened...)
	for _, state := range e.States {
		db.states[state.Service] = state
	}
	if e.Notices != nil {
		db.notices = *e.Notices
	}
	if len(e.DropReminders)+len(e.Replaced) > 0 {
		for _, d := range db.outbox {
			dropped := slices.Contains(e.DropReminders, d.Event.Service) || slices.Contains(e.Replaced, alerting.Line{Subject: d.Event.Service, Channel: d.Channel})
			if d.Event.Type == monitor.ServiceReminder && d.isUndelivered() && dropped {
				d.state = monitor.DeliveryDiscarded
			}
		}
	}
	for _, id := range e.Requeue {
		d := db.outbox[id-1]
		d.state, d.queuedAt, d.escalated = monitor.DeliveryPending, w.now, false
	}
	for _, id := range e.Forward {
		db.outbox[id-1].state = monitor.DeliveryForwarded
	}
	for _, id := range e.Park {
		db.outbox[id-1].state = monitor.DeliveryParked
	}
	for _, dispatch := range e.Dispatches {
		for _, channel := range dispatch.Channels {
			row := alerting.Delivery{ID: int64(len(db.outbox) + 1), Channel: channel, Event: dispatch.Event}
			db.outbox = append(db.outbox, &delivery{Delivery: row, state: monitor.DeliveryPending, queuedAt: w.now, standsIn: len(in.Stuck) > 0})
			w.note("  delivery %d: %s %s #%d to %s", row.ID, row.Event.Subject(), row.Event.Type, row.Event.Sequence, channel)
		}
	}
	return e
}

func (d *delivery) isUndelivered() bool {
	return d.state == monitor.DeliveryPending || d.state == monitor.DeliveryParked
}

func (db *database) where(match func(*delivery) bool) (rows []*delivery) {
	for _, d := range db.outbox {
		if match(d) {
			rows = append(rows, d)
		}
	}
	return rows
}

// trace gives each row its Holders and its End.
func (db *database) trace(rows []*delivery) (traced []alerting.Delivery) {
	for _, row := range rows {
		t := row.Delivery
		t.Parked = row.state == monitor.DeliveryParked
		var ends []alerting.Delivery
		for _, other := range db.outbox {
			if other.Event.Service != t.Event.Service || other.Event.Problem != t.Event.Problem || other.Event.About != t.Event.About {
				continue
			}
			if other.Event.Sequence == t.Event.Sequence {
				t.Holders = append(t.Holders, other.Channel)
			}
			if end := other.Delivery; end.Event.Ends() {
				end.Parked = other.state == monitor.DeliveryParked
				ends = append(ends, end)
			}
		}
		slices.SortStableFunc(ends, func(a, b alerting.Delivery) int { return cmp.Compare(a.Event.Sequence, b.Event.Sequence) })
		t.End = t.FindEnd(ends)
		traced = append(traced, t)
	}
	return traced
}

// edit changes a copy of the catalog, and does what the store does with an edit.
func (w *world) edit(change func(*monitor.Catalog)) {
	before := w.db.catalog
	after := &monitor.Catalog{
		Services: maps.Clone(before.Services), Channels: maps.Clone(before.Channels), Windows: before.Windows, Notices: before.Notices,
		Routes: maps.Clone(before.Routes), Rotations: before.Rotations, Overrides: maps.Clone(before.Overrides),
	}
	change(after)
	w.db.catalog = after
	in := alerting.Inputs{Changes: monitor.Changes{Services: differences(before.Services, after.Services), Channels: differences(before.Channels, after.Channels)}}
	in.Changes.Routes = differences(before.Routes, after.Routes)
	if len(before.Windows) != len(after.Windows) {
		in.Changes.Windows = []monitor.Change[monitor.Window]{{}}
	}
	in.Replanned = alerting.Replanned(after, in.Changes)
	in.Resend = w.db.trace(w.db.where(func(d *delivery) bool {
		return d.state == monitor.DeliveryParked && after.Channels[d.Channel] != nil && after.Channels[d.Channel] != before.Channels[d.Channel]
	}))
	w.decide(in)
	renames := in.Changes.Renames()
	for _, d := range w.db.where((*delivery).isUndelivered) {
		d.Channel, d.escalated = cmp.Or(renames[d.Channel], d.Channel), false
	}
}

func differences[T any](before, after map[string]*T) (changes []monitor.Change[T]) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if before[name] != after[name] {
			changes = append(changes, monitor.Change[T]{Name: name, Before: before[name], After: after[name]})
		}
	}
	return changes
}

// deliver is the relay. A receiver answers every event alike, so the lines keep their order.
func (w *world) deliver() {
	for _, d := range w.db.outbox {
		if d.state != monitor.DeliveryPending {
			continue
		}
		switch r := w.receiverOf(d.Channel); {
		case r == nil || r.mood == absent:
		case r.mood == rejecting:
			d.state = monitor.DeliveryParked
		default:
			w.checkArrival(d)
			d.state, d.arrived = monitor.DeliveryDelivered, true
			if !d.Event.IsAside() {
				r.lastWord[d.Event.Subject()] = d.Event
			}
		}
	}
}

func (w *world) reviewNotices() {
	stuck := w.db.where(func(d *delivery) bool {
		if !d.isUndelivered() {
			return false
		}
		c := w.db.catalog.Channels[d.Channel]
		if c == nil {
			return d.state == monitor.DeliveryPending || !d.escalated
		}
		return c.Fallback != "" && !d.escalated && (d.state == monitor.DeliveryParked || w.now.Sub(d.queuedAt) >= alerting.Patience(c))
	})
	if len(stuck) > 0 {
		w.decide(alerting.Inputs{Stuck: w.db.trace(stuck)})
		for _, d := range stuck {
			d.escalated = true
		}
	}
	var backlogs []monitor.Backlog
	for _, d := range w.db.where((*delivery).isUndelivered) {
		i := slices.IndexFunc(backlogs, func(b monitor.Backlog) bool { return b.Channel == d.Channel })
		if i < 0 {
			i, backlogs = len(backlogs), append(backlogs, monitor.Backlog{Channel: d.Channel})
		}
		if d.state == monitor.DeliveryParked {
			backlogs[i].Parked++
		} else {
			backlogs[i].Oldest = max(backlogs[i].Oldest, w.now.Sub(d.queuedAt))
		}
	}
	w.decide(alerting.Inputs{Troubles: &alerting.Troubles{Backlogs: backlogs}})
}
