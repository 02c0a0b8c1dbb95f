// Package reduce chooses the schedules that differ. Two schedules are the same if they have the same
// steps, and put those that conflict in the same order.
//
// Each turn of a real run becomes an event, named by the earlier events that it conflicts with.
// Wherever those are the same, the turn would do the same. So the search walks through the orders of
// known events without running anything, fewest switches first, and asks for a real run only where it
// meets an event or an ending that it has not seen. This is the unfolding of Rodríguez and others
// (2015), searched by cost. No two runs are the same, and a bound on switches is exact.
package reduce

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A footprint is a set of accesses that is kept once, with its conflicts with the others.
type footprint struct {
	gate.Accesses
	conflicts []bool // by the index of each footprint that is no newer
	index     int
}

func (f *footprint) conflictsWith(other *footprint) bool {
	if f.index < other.index {
		f, other = other, f
	}
	return f.conflicts[other.index]
}

// An event is a turn in one set of circumstances.
type event struct {
	schedule.Choice
	*footprint
	id      uint64
	shape   uint32
	offers  map[int][]schedule.Choice // afterwards, of each actor that it moved
	private bool                      // no known event of another actor conflicts with it
}

// A state is the events so far, in one of their orders.
type state struct {
	parent *state
	last   *event
	key    uint64 // the sum of the events' ids, which is the same for each order
	faults int
	actors []actor
}

type actor struct {
	offers  []schedule.Choice
	version uint64 // the id of the latest event that moved it
}

func (s *state) after(e *event) *state {
	next := &state{parent: s, last: e, key: s.key + e.id, faults: s.faults, actors: slices.Clone(s.actors)}
	if e.IsFault() {
		next.faults++
	}
	for i, offers := range e.offers {
		next.actors[i] = actor{offers, e.id}
	}
	return next
}

// causes names the events so far that conflict with a footprint.
func (s *state) causes(f *footprint) (sum uint64) {
	for ; s.last != nil; s = s.parent {
		if f.conflictsWith(s.last.footprint) {
			sum += s.last.id
		}
	}
	return sum
}

// A place is a choice, with the state of its actor.
type place struct {
	schedule.Choice
	version uint64
}

func (s *state) placeOf(c schedule.Choice) place {
	if c.Actor() < 0 {
		return place{Choice: c}
	}
	return place{c, s.actors[c.Actor()].version}
}

type name struct {
	place
	*footprint
	causes uint64
}

// A model is what the real runs have shown.
type model struct {
	root       *state // nil before the first run
	maxFaults  int
	ids        *rand.Rand
	footprints map[string]*footprint
	known      []*footprint
	variants   map[place][]*footprint
	events     map[name]*event
	// stalls has each state in which no actor could go on, with what could happen instead. With
	// nothing, it is an ending.
	stalls map[uint64][]schedule.Choice
	used   map[int]gate.Accesses // all that each actor's events access
	// exposed is set when an event that was private has ceased to be.
	exposed bool
}

func newModel(maxFaults int) *model {
	return &model{
		maxFaults: maxFaults, ids: rand.New(rand.NewPCG(1, 1)), //nolint:gosec // They need only differ.
		footprints: map[string]*footprint{}, variants: map[place][]*footprint{}, events: map[name]*event{},
		stalls: map[uint64][]schedule.Choice{}, used: map[int]gate.Accesses{},
	}
}

// find returns the event that a choice would be, or nil if no run has shown that.
func (m *model) find(s *state, c schedule.Choice) *event {
	at := s.placeOf(c)
	for _, f := range m.variants[at] {
		if e := m.events[name{at, f, s.causes(f)}]; e != nil {
			return e
		}
	}
	return nil
}

// offers lists what an actor can do, within the budget of faults.
func (m *model) offers(s *state, actor int) []schedule.Choice {
	offers := s.actors[actor].offers
	if s.faults >= m.maxFaults && slices.ContainsFunc(offers, schedule.Choice.IsFault) {
		return slices.DeleteFunc(slices.Clone(offers), schedule.Choice.IsFault)
	}
	return offers
}

func (m *model) intern(accesses gate.Accesses) *footprint {
	key := fmt.Sprint(accesses) // fmt sorts a map
	if m.footprints[key] == nil {
		f := &footprint{Accesses: accesses, index: len(m.known)}
		m.footprints[key], m.known = f, append(m.known, f)
		for _, other := range m.known {
			f.conflicts = append(f.conflicts, accesses.Conflicts(other.Accesses))
		}
	}
	return m.footprints[key]
}

// insert adds an event that find does not know.
func (m *model) insert(s *state, e *event) {
	at := s.placeOf(e.Choice)
	if !slices.Contains(m.variants[at], e.footprint) {
		m.variants[at] = append(m.variants[at], e.footprint)
	}
	e.id, m.events[name{at, e.footprint, s.causes(e.footprint)}] = m.ids.Uint64(), e
	if m.used[e.Actor()] == nil {
		m.used[e.Actor()] = gate.Accesses{}
	}
	if m.used[e.Actor()].Add(e.Accesses) {
		for _, other := range m.events {
			if other.private && other.Actor() != e.Actor() && other.conflictsWith(e.footprint) {
				other.private, m.exposed = false, true
			}
		}
	}
	e.private = e.Accesses[gate.Unknown] == 0
	for actor, used := range m.used {
		e.private = e.private && (actor == e.Actor() || !used.Conflicts(e.Accesses))
	}
}
