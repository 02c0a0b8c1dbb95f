package reduce

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// ErrUnsound means that steps which should commute gave different results in different orders. The
// actors have something in common that no server shows, so no reduction can be trusted.
var ErrUnsound = errors.New("the actors behaved differently in two orders that should be the same")

// errWidened means that a step has accessed more than it was known to, so its events are too coarse.
var errWidened = errors.New("a footprint has grown")

// faultBudget is written by each fault, since it may be the last that is allowed.
const faultBudget = "(faults)"

// learn adds a real run. Wider has, by their shapes, what steps have been seen to access only at times.
func (m *model) learn(turns []schedule.Turn, actors int, wider map[uint32]gate.Accesses) error {
	offered := func(i int) [][]schedule.Choice {
		each := make([][]schedule.Choice, actors)
		if i < len(turns) {
			for _, c := range turns[i].Offered {
				each[c.Actor()] = append(each[c.Actor()], c)
			}
		}
		return each
	}
	if m.root == nil {
		m.root = &state{}
		for _, offers := range offered(0) {
			m.root.actors = append(m.root.actors, actor{offers: offers})
		}
	}
	s := m.root
	for i, t := range turns {
		if !s.offersAre(offered(i)) {
			return ErrUnsound
		}
		if len(t.Offered) == 0 {
			m.stalls[s.key] = t.Options
		}
		e, err := m.eventOf(s, t, offered(i+1), wider)
		if err != nil {
			return err
		}
		s = s.after(e)
	}
	if !s.offersAre(offered(len(turns))) {
		return ErrUnsound
	}
	m.stalls[s.key] = nil
	return nil
}

func (s *state) offersAre(seen [][]schedule.Choice) bool {
	return slices.EqualFunc(s.actors, seen, func(a actor, offers []schedule.Choice) bool { return slices.Equal(a.offers, offers) })
}

// eventOf returns the event that a real turn is, which is made if it is new.
func (m *model) eventOf(s *state, t schedule.Turn, next [][]schedule.Choice, wider map[uint32]gate.Accesses) (*event, error) {
	accesses := maps.Clone(t.Accesses)
	accesses.Add(wider[t.Shape])
	if t.IsFault() {
		accesses[faultBudget] = gate.Write
	}
	if len(t.Offered) == 0 { // it can happen only when nothing else can
		accesses[gate.Unknown] = gate.Write
	}
	moved := map[int][]schedule.Choice{}
	for i, offers := range next {
		own := fmt.Sprintf("(actor %d)", i)
		if i == t.Actor() || accesses[own] != 0 || slices.Contains(t.Moved, i) || !slices.Equal(offers, s.actors[i].offers) {
			moved[i], accesses[own] = offers, gate.Write
		}
	}
	e := m.find(s, t.Choice)
	if e == nil {
		e = &event{Choice: t.Choice, footprint: m.intern(accesses), shape: t.Shape, offers: moved}
		m.insert(s, e)
		return e, nil
	}
	if e.shape != t.Shape {
		return nil, ErrUnsound
	}
	// If the server could say once what the step accessed, it need not say so again.
	delete(accesses, gate.Unknown)
	if e.Accesses[gate.Unknown] != 0 || !maps.Clone(e.Accesses).Add(accesses) {
		return e, nil
	}
	if wider[t.Shape] == nil {
		wider[t.Shape] = gate.Accesses{}
	}
	if !wider[t.Shape].Add(accesses) {
		return nil, ErrUnsound
	}
	return nil, errWidened
}
