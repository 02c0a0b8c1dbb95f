package schedule

import (
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A Turn is a decision, with all that the reduction needs to know of what came of it.
type Turn struct {
	Choice
	// Offered has what the actors had at hand before it, faults included even if none is left to
	// spend. It is empty where nobody could go on, and Options then has what could happen instead.
	Offered, Options []Choice
	Accesses         gate.Accesses
	Moved            []int  // the actors that got an answer
	Shape            uint32 // a digest of its steps and their outcomes

	slots   []int // the steps that it released, or that it let finish
	blocked bool  // its own step was left waiting for a lock

	began, ended time.Time
}

// Names among the accesses that stand for the scheduler's own state.
const (
	// waits is who waits for whom. It decides a deadlock, and whom a commit wakes.
	waits = "(lock waits)"
	// rounds is what parks a worker, and what makes it ask again.
	rounds = "(rounds)"
)

// Actor is the index of the one whose choice it is, or negative for a move that is no actor's.
func (c Choice) Actor() int { return c.actor }

// IsFault reports whether the choice spends a fault.
func (c Choice) IsFault() bool { return c.fault != "" }

// beginTurn returns a function to call once all that follows from a choice has happened.
func (r *run) beginTurn(c Choice, options []Choice) (end func()) {
	if !r.exp.Reduce || r.Mode != Stepwise {
		return func() {}
	}
	t := Turn{Choice: c, Offered: r.offered, Options: options, Accesses: gate.Accesses{}}
	first, changedAt := len(r.history), r.changedAt
	t.began, r.answered, r.unnamed = time.Now(), nil, t.Accesses
	return func() {
		t.ended, r.unnamed = time.Now(), nil
		for slot := first; slot < len(r.history); slot++ {
			r.answered = append(r.answered, slot)
		}
		t.slots = slices.Compact(slices.Sorted(slices.Values(r.answered)))
		t.blocked = slices.ContainsFunc(r.unfinished(), func(f *flight) bool { return f.slot >= first })
		if t.blocked || len(t.slots) > 0 && t.slots[0] < first {
			t.Accesses[waits] = gate.Write
		}
		if r.exp.HasWorkers() && r.changedAt != changedAt {
			t.Accesses[rounds] = gate.Write
		}
		for _, slot := range t.slots {
			r.noteMover(&t, slot, t.blocked && slot >= first)
		}
		r.turns = append(r.turns, t)
	}
}

// noteUnscheduled counts a statement that is no step with the turn in which its actor sent it. That
// of an app or a worker may be on a timer, and so has no turn.
func (r *run) noteUnscheduled(event gate.Unscheduled) {
	if i := r.exp.ActorIndex(event.Conn.Source); i >= 0 && !r.actors[i].Worker && r.unnamed != nil {
		r.unnamed.Add(event.Accesses)
	}
}

// noteMover adds what an actor may have done between getting an answer and stopping again.
func (r *run) noteMover(t *Turn, slot int, waiting bool) {
	step, m := r.history[slot], r.marks[slot]
	shape := fmt.Sprint(step.Actor, m.label, step.Fault, waiting, step.SQLState, step.Affected, step.Call.Status)
	if t.Shape = crc32.Update(t.Shape, crc32.IEEETable, []byte(shape)); m.actor < 0 {
		return
	}
	a := r.actors[m.actor]
	t.Moved = append(t.Moved, a.index)
	if a.Worker {
		t.Accesses[rounds] |= gate.Read
	}
	// Cancelling a subscription or closing a channel is no step, and sends messages elsewhere.
	if a.receives = a.receives || m.accesses[gate.Broker] != 0 && step.Kind != history.Publish; a.receives || a.source == gate.Shared {
		t.Accesses[gate.Broker] = gate.Write
	}
}

// finishTurns adds what each step accessed, which for one that waited is known only when it is over.
func (r *run) finishTurns() []Turn {
	locked := map[int]gate.Accesses{}       // all that each actor has used
	began := map[*gate.Conn]gate.Accesses{} // of the turn in which an open transaction began
	previous := map[int]gate.Accesses{}
	for i, t := range r.turns {
		for _, slot := range t.slots {
			m := r.marks[slot]
			if t.Accesses.Add(m.accesses); m.accesses == nil {
				t.Accesses[gate.Unknown] = gate.Write
			}
			if locked[m.actor] == nil {
				locked[m.actor] = gate.Accesses{}
			}
			for name := range m.accesses {
				locked[m.actor][name] = gate.Lock
			}
			if m.releases || m.fault != "" {
				t.Accesses.Add(locked[m.actor])
			}
			if t.blocked {
				t.Accesses[gate.Snapshots] |= gate.Read // it has taken one, and reads on when it wakes
			}
			if m.releases || m.fault != "" || !m.open && len(m.accesses) > 0 && m.ends {
				t.Accesses[waits] |= gate.Read
			}
			// BEGIN is no step, so its time is that of the turn before. So is that of an argument.
			if _, open := began[m.conn]; !open {
				began[m.conn] = previous[m.actor]
			}
			if m.readsStart && began[m.conn] != nil && (m.open || m.ends) {
				began[m.conn][gate.Clock] = gate.Write
			}
			if said := textOf(r.history[slot]); previous[m.actor] != nil && idle.MaskClocks(said) != said {
				previous[m.actor][gate.Clock] = gate.Write
				markReadings(r.turns[:i], m.actor, idle.Readings(said))
			}
			if !m.open {
				delete(began, m.conn)
			}
			previous[m.actor] = t.Accesses
		}
	}
	return r.turns
}

// markReadings finds the turns in which an actor read the times that it sends only now.
func markReadings(earlier []Turn, actor int, readings []idle.Reading) {
	for _, t := range earlier {
		during := func(r idle.Reading) bool { return r.MayBeBetween(t.began, t.ended) }
		if slices.Contains(t.Moved, actor) && slices.ContainsFunc(readings, during) {
			t.Accesses[gate.Clock] = gate.Write
		}
	}
}

func textOf(step history.Step) string {
	return fmt.Sprint(step.SQL, " ", step.Args, " ", step.Message.Body, " ", step.Call.Target, " ", step.Call.Body)
}
