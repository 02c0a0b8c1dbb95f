package schedule

import (
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Scripts returns tokens that may bring back how a loose run ended, the shortest first. Checked is
// what the check reads, or nil if that is everything.
func (rec Record) Scripts(checked gate.Footprint, g *idle.Guesses) (tokens []string) {
	conflicts := func(i int) bool {
		m := rec.marks[i]
		return slices.ContainsFunc(rec.marks, func(other mark) bool {
			return (other.actor != m.actor || other.conn != m.conn) && m.touched.Conflicts(other.touched)
		})
	}
	matters := func(i int) bool {
		m := rec.marks[i]
		return m.fault != "" || m.actor == world || checked.Meets(m.touched) || checked == nil && conflicts(i) && !g.IsHabit(m.label)
	}
	// What a worker last took before a step that matters is where its jobs come from. The writes
	// there say who gets which job.
	queues, taken, last := gate.Footprint{}, map[int]gate.Footprint{}, -1
	for i, m := range rec.marks {
		if matters(i) {
			queues.Add(taken[m.actor])
			last = i
		} else if m.wrote && (rec.History[i].Kind == history.Deliver || g.IsHabit(m.label)) {
			taken[m.actor] = m.touched
		}
	}
	hands := func(i int) bool {
		return matters(i) || rec.marks[i].wrote && rec.marks[i].touched.Meets(queues) && !declares(rec.History[i])
	}
	writes := func(i int) bool { return matters(i) || rec.marks[i].wrote }
	for _, keep := range []func(int) bool{
		func(i int) bool { return i <= last && hands(i) },
		func(i int) bool { return i <= last && matters(i) },
		func(i int) bool { return i <= last && (writes(i) || conflicts(i) && !g.IsHabit(rec.marks[i].label)) },
		func(i int) bool { return writes(i) || !g.IsHabit(rec.marks[i].label) },
	} {
		if t := rec.script(keep, g); len(t.moves) > 0 && !slices.Contains(tokens, t.String()) {
			tokens = append(tokens, t.String())
		}
	}
	return tokens
}

// script names some steps, and the ends of their transactions.
func (rec Record) script(keep func(int) bool, g *idle.Guesses) *token {
	t, open := &token{script: true}, map[*gate.Conn]bool{}
	for i, m := range rec.marks {
		if m.ends && !open[m.conn] || !m.ends && !keep(i) {
			continue
		}
		c := m.Choice
		if open[m.conn] = m.open; c.actor != world {
			c.step = tagOf(m.label, 0)
		}
		t.moves = append(t.moves, move{c, m.wrote && rec.History[i].SQL != "" && g.IsHabit(m.label) && m.fault == ""})
	}
	return t
}
