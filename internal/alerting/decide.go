// Package alerting decides what follows from results, edits, the passing of time and
// failed deliveries: states, incidents, notices, and who is told of them.
//
// Decide does no I/O and reads no clock. The store locks and loads a Snapshot, calls
// Decide, and writes the Effects in the same transaction.
package alerting

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Snapshot is what the database holds at one moment. Decide does not change it.
type Snapshot struct {
	Now     time.Time
	Catalog *monitor.Catalog
	// States has the locked state of every service that the inputs name.
	States map[string]*monitor.State
	// Holds are needed only for the services that Inputs.Troubled lists.
	Holds     Holds
	Locations Locations
	// Notices are needed when the inputs have Troubles, or a notice's event.
	Notices    Notices
	NewEventID func() string
}

// Inputs are what has happened. Decide takes the fields in this order.
type Inputs struct {
	// Changes have been applied to the snapshot's Catalog already.
	Changes monitor.Changes
	// Restored are the services of a database that has just been restored from a backup.
	Restored []string
	// Replanned is what the function of that name returns for the Changes.
	Replanned []string
	// Held are the services that someone has just silenced.
	Held             []string
	Acknowledgements []Acknowledgement
	// Results are in the order in which they came.
	Results []monitor.Result
	// Review are services to look at without a result, since their state is Waiting.
	Review []string
	// Stuck are deliveries that are parked, past their channel's Patience, or for a
	// channel that is gone, oldest first.
	Stuck []Delivery
	// Resend are parked or delivered ones that someone asks for again, oldest first.
	Resend []Delivery
	// Troubles, unless nil, raises and resolves notices.
	Troubles *Troubles
}

// Effects are what the store must write.
type Effects struct {
	// History has the results to keep, which is all but the second for a slot.
	History []monitor.Result
	// States are those that changed, by name.
	States []*monitor.State
	// Closed incidents were stored before. Opened ones may have ended already, and
	// have negative ids until NumberIncidents is called.
	Closed, Opened []*monitor.Incident
	// DropReminders are the services whose reminders in the outbox are no longer wanted.
	DropReminders []string
	// Replaced are the lines in which a newer reminder takes the place of those that wait.
	Replaced []Line
	// Log has what happened to incidents, in order.
	Log []monitor.Entry
	// Requeue are deliveries to make pending again. Forward and Park are those of a
	// channel that is gone, with and without another to take them over.
	Requeue, Forward, Park []int64
	// Dispatches go to the end of the outbox, in this order.
	Dispatches []monitor.Dispatch
	// Notices are all that stand, if any has changed.
	Notices *Notices
	// CheckNow are the services whose next check some alert waits for.
	CheckNow []string
}

// Decide works out what follows from the inputs.
func Decide(snapshot Snapshot, in Inputs) Effects {
	d := &decision{Snapshot: snapshot, services: make(map[string]*service, len(snapshot.States))}
	d.Notices = snapshot.Notices.clone()
	d.out.History = make([]monitor.Result, 0, len(in.Results))

	if in.NeedTold() {
		d.followChannels(in.Changes.Renames())
	}
	d.followServices(in.Changes.Services)
	d.followRestore(in.Restored)
	for _, name := range in.Held {
		d.dropReminders(name)
	}
	for _, name := range in.Replanned {
		d.service(name)
	}
	for _, a := range in.Acknowledgements {
		if s := d.service(a.Service); s != nil {
			s.acknowledge(a)
		}
	}
	for _, r := range in.Results {
		d.applyResult(r)
	}
	for _, name := range in.Review {
		if s := d.service(name); s != nil {
			s.review()
		}
	}
	d.forward(in.Stuck)
	d.resend(in.Resend)
	if in.Troubles != nil {
		d.reviewNotices(*in.Troubles)
	}
	return d.finish(snapshot)
}

// decision is one call of Decide.
type decision struct {
	Snapshot
	out Effects
	// services has a working copy of each state that has been touched.
	services map[string]*service
	// reminders has the places in out.Dispatches of each service's reminders.
	reminders map[string][]int
	// accounted remembers accountedFor, until a state changes.
	accounted map[string]bool
}

// service is a definition with the working copy of its state.
type service struct {
	*decision
	def   *monitor.Service
	state *monitor.State
	// changed is set once the state is known to need storing.
	changed bool
}

// service returns nil for a name that is not defined, or not locked.
func (d *decision) service(name string) *service {
	if s := d.services[name]; s != nil {
		return s
	}
	def, state := d.Catalog.Services[name], d.States[name]
	if def == nil || state == nil {
		return nil
	}
	s := &service{decision: d, def: def, state: state.Clone()}
	d.services[name] = s
	return s
}

func (d *decision) finish(before Snapshot) Effects {
	for _, name := range slices.Sorted(maps.Keys(d.services)) {
		s := d.services[name]
		s.planReview()
		if s.changed || !reflect.DeepEqual(s.state, before.States[name]) {
			d.out.States = append(d.out.States, s.state)
		}
	}
	if !reflect.DeepEqual(d.Notices, before.Notices.clone()) {
		d.out.Notices = &d.Notices
	}
	d.out.DropReminders, d.out.CheckNow = union(d.out.DropReminders), union(d.out.CheckNow)
	return d.out
}

// NumberIncidents gives the opened incidents the ids under which they were stored.
func (e *Effects) NumberIncidents(ids []int64) {
	number := func(id *int64) {
		if *id < 0 {
			*id = ids[-*id-1]
		}
	}
	for _, incident := range e.Opened {
		number(&incident.ID)
	}
	for i := range e.Dispatches {
		number(&e.Dispatches[i].Event.Incident)
	}
	for i := range e.Log {
		number(&e.Log[i].Incident)
	}
	for _, state := range e.States {
		if outage := state.Outage; outage != nil {
			number(&outage.Incident)
			if outage.Announcement != nil {
				number(&outage.Announcement.Incident)
			}
		}
	}
}

// union returns the names of all the lists, sorted and each once.
func union(lists ...[]string) []string {
	names := slices.Concat(lists...)
	slices.Sort(names)
	return slices.Compact(names)
}

// without returns the names that are not in the other list.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func fromMicros(t int64) time.Time { return time.UnixMicro(t).UTC() }
