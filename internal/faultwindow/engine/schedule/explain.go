package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Explain marks the steps that have no part in how a schedule ended, and names its pattern if it can.
func (rec *Record) Explain() {
	rec.Pattern = cmp.Or(rec.deadlock(), rec.repetition(), rec.staleRead())
	faulted := slices.ContainsFunc(rec.History, func(s history.Step) bool { return s.Fault != "" })
	shown, meets, open := make([]bool, len(rec.History)), faulted, map[*gate.Conn]bool{}
	for i, step := range rec.History {
		m := rec.marks[i]
		conflicts := slices.ContainsFunc(rec.marks[:len(rec.History)], func(other mark) bool {
			return other.actor != m.actor && m.touched.Conflicts(other.touched)
		})
		notable := step.Fault != "" || step.Error != "" || len(step.WaitedFor) > 0 || m.actor == world || m.touched[gate.Unknown]
		shown[i], meets = conflicts || notable || faulted && m.wrote || m.ends && open[m.conn], meets || conflicts
		open[m.conn] = m.open && (open[m.conn] || shown[i])
	}
	for i := range rec.History {
		rec.History[i].Folded = meets && !shown[i]
	}
}

func (rec *Record) deadlock() string {
	for _, step := range rec.History {
		if step.SQLState == "40P01" {
			return step.Actor + " closed a circle of lock waits"
		}
	}
	return ""
}

// repetition finds an effect that was had twice, since a fault hid the first time.
func (rec *Record) repetition() string {
	for i, step := range rec.History {
		lost := step.Fault == history.AfterRequest || step.Fault == history.BeforeConfirm || step.Fault == history.AfterCommit && !rec.marks[i].ends
		again := func(m mark) bool { return m.label == rec.marks[i].label && m.wrote }
		if lost && rec.marks[i].wrote && slices.ContainsFunc(rec.marks[i+1:], again) {
			return fmt.Sprintf("%s never heard that %s took effect, and it was done again", step.Actor, quote(step))
		}
	}
	return ""
}

// A use is when an actor first read a table, and when its first write after that could be seen.
type use struct {
	actor, table, verb string
	read, visible      int
}

// uses lists the tables that an actor read and then wrote.
func (rec *Record) uses() (all []use) {
	reads := map[[2]string]int{}
	for i, step := range rec.History {
		m := rec.marks[i]
		for _, table := range slices.Sorted(maps.Keys(m.touched)) {
			key := [2]string{step.Actor, table}
			read, known := reads[key]
			switch {
			case !m.wrote && !m.touched[table] && !known:
				reads[key] = i
			case m.wrote && m.touched[table] && known:
				visible := i + slices.IndexFunc(rec.marks[i:], func(later mark) bool { return later.conn == m.conn && !later.open })
				tag, _, _ := strings.Cut(step.Tag, " ")
				verb := cmp.Or(map[string]string{"INSERT": "inserted", "UPDATE": "updated it", "DELETE": "deleted"}[tag], "wrote to it")
				all = append(all, use{step.Actor, table, verb, read, max(visible, i)})
				delete(reads, key)
			}
		}
	}
	return all
}

// staleRead finds two actors that each wrote a table on the strength of a read that missed the other's write.
func (rec *Record) staleRead() string {
	uses := rec.uses()
	for i, a := range uses {
		for _, b := range uses[i+1:] {
			if a.actor == b.actor || a.table != b.table || a.read > b.visible || b.read > a.visible {
				continue
			}
			who := "both"
			if len(rec.Actors) > 2 {
				who = strings.Join(slices.Sorted(slices.Values([]string{a.actor, b.actor})), " and ") + " both"
			}
			if a.verb != b.verb {
				a.verb = "wrote to it"
			}
			return fmt.Sprintf("%s read %s before either %s", who, a.table, a.verb)
		}
	}
	return ""
}
