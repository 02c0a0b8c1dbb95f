package idle

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// App is who does what no request has set going.
const App = "(app)"

// A Sighting is a step that was seen to finish.
type Sighting struct {
	Who      string // a worker, or the app; empty for any other actor
	Label    string
	Text     string
	Args     []string
	Question string // empty if it cannot be a poll
	Touched  gate.Footprint
	Wrote    bool
	Declares bool     // it makes a queue, an exchange or a binding
	Under    []string // the labels of the statements whose locks its transaction holds
}

// A habit is something that a worker or the app does with nothing to do.
type habit struct {
	text      string
	touched   gate.Footprint
	recurs    bool // one worker did it more than once
	routine   bool // and wrote each time, as a heartbeat does
	goesRound bool // its arguments change, and come round again
	ofApp     bool
	passes    bool
	tolerated bool // it passes whatever it conflicts with
}

type background struct {
	habits     map[string]*habit // by label
	restless   map[string]bool   // who has a habit that recurs and passes
	foreground gate.Footprint    // of all other steps, and of the check
}

// LearnHabits takes what was seen in a run with work to do, and then in one without. Checked is
// what the check reads, or nil for the default check, which reads everything.
func (g *Guesses) LearnHabits(busy, idle []Sighting, checked gate.Footprint) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// A worker declares as it starts, and that is no step once a run with work has made the thing.
	idle = slices.Concat(idle, slices.DeleteFunc(slices.Clone(busy), func(s Sighting) bool { return !s.Declares || s.Who == "" || s.Who == App }))
	type key struct{ who, label string }
	count, writes, asked := map[key]int{}, map[key]int{}, map[key]map[string]int{}
	for _, s := range idle {
		k := key{s.Who, s.Label}
		h := cmp.Or(g.habits[s.Label], &habit{text: s.Text, touched: gate.Footprint{}})
		if count[k]++; asked[k] == nil {
			asked[k] = map[string]int{}
		}
		if asked[k][s.Question]++; s.Wrote {
			writes[k]++
		}
		h.touched.Add(s.Touched)
		h.recurs, h.routine, h.ofApp = h.recurs || count[k] > 1 && !s.Declares, h.routine || writes[k] > 1 && !s.Declares, h.ofApp || s.Who == App
		h.goesRound = h.goesRound || len(asked[k]) > maxFresh && asked[k][s.Question] > 1
		g.habits[s.Label] = h
	}
	work := slices.ContainsFunc(busy, func(s Sighting) bool { return g.habits[s.Label] == nil || s.Who == "" })
	for _, s := range busy {
		// Under the default check, whatever wrote only while there was work to do is that work.
		if h := g.habits[s.Label]; checked == nil && (!work || s.Wrote && h != nil && len(h.touched.Changed()) == 0) {
			g.foreground.Add(s.Touched)
		}
	}
	for _, s := range slices.Concat(idle, busy) {
		g.see(s)
	}
	for name := range checked {
		g.foreground.Add(gate.Footprint{name: false})
	}
	g.classify()
	g.learnRounds(idle)
}

// Tolerate makes habits of what an app was seen to do by itself. They pass even where they conflict
// with a step, which leaves some orders untried.
func (g *Guesses) Tolerate(seen []Sighting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range seen {
		h := cmp.Or(g.habits[s.Label], &habit{text: s.Text, touched: gate.Footprint{}, recurs: true, ofApp: true, passes: true, tolerated: true})
		if g.habits[s.Label], g.restless = h, map[string]bool{App: true}; s.Wrote {
			h.touched.Add(s.Touched)
		}
	}
}

func (g *Guesses) learnRounds(idle []Sighting) {
	questions := map[string][]string{}
	g.restless = map[string]bool{}
	for _, s := range idle {
		switch h := g.habits[s.Label]; {
		case h.passes:
			g.restless[s.Who] = g.restless[s.Who] || h.recurs
		case s.Question != "":
			questions[s.Who] = append(questions[s.Who], s.Question)
		}
	}
	for who, asked := range questions {
		g.repeats[who] = longestStreak(asked)
	}
}

func (g *Guesses) see(s Sighting) (grew bool) {
	touched, own := s.Touched, g.habits[s.Label]
	if own != nil && own.tolerated {
		return false
	}
	if own != nil && s.Who != "" {
		grew = own.touched.Add(touched)
	} else {
		grew, touched = g.foreground.Add(touched), gate.Footprint{gate.Unknown: true}
	}
	// A lock is a step if its transaction can be held at a later one.
	for _, label := range s.Under {
		if h := g.habits[label]; h != nil && !h.tolerated {
			grew = h.touched.Add(touched) || grew
		}
	}
	return grew
}

// See takes note of what a step touched. If that shows a conflict with a habit, the habit is a step
// from now on.
func (g *Guesses) See(s Sighting) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.habits) > 0 && g.see(s) && g.classify() {
		g.epoch++
	}
}

// classify lets the habits pass that conflict with no step, and reports whether that is fewer than before.
func (b *background) classify() (fewer bool) {
	steps, isStep := maps.Clone(b.foreground), map[string]bool{}
	for again := true; again; {
		again = false
		for label, h := range b.habits {
			// An advisory lock may be held across steps. A trigger may notify, and the server does not say so.
			always := h.touched[gate.Unknown] || h.touched[gate.AdvisoryLocks] || strings.HasPrefix(label, "listen ")
			if !isStep[label] && !h.tolerated && (always || h.touched.Conflicts(steps)) {
				isStep[label], again = true, true
				steps.Add(h.touched)
			}
		}
	}
	for label, h := range b.habits {
		fewer = fewer || h.passes && isStep[label]
		h.passes = !isStep[label]
	}
	return fewer
}

func (g *Guesses) habit(label string) habit {
	g.mu.Lock()
	defer g.mu.Unlock()
	return *cmp.Or(g.habits[label], &habit{})
}

// IsHabit reports whether a worker or the app does this with nothing to do.
func (g *Guesses) IsHabit(label string) bool { return g.habit(label).touched != nil }

// Passes reports whether a habit can go unscheduled.
func (g *Guesses) Passes(label string) bool { return g.habit(label).passes }

// Recurs reports whether a habit is more than a part of starting up.
func (g *Guesses) Recurs(label string) bool { return g.habit(label).recurs }

// IsRoutine reports whether a habit writes in every round, which is no news to anyone.
func (g *Guesses) IsRoutine(label string) bool { return g.habit(label).routine }

func (g *Guesses) goesRound(label string) bool { return g.habit(label).goesRound }

// IsRestless reports whether a worker has background work, and so may be waiting while it takes no step.
func (g *Guesses) IsRestless(who string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.restless[who]
}

// A Summary is what has been learned of the habits.
type Summary struct {
	Habits    int
	Passing   []string       // the texts of those that go unscheduled
	Touched   gate.Footprint // by those
	AppMeddle string         // the text of one of the app's that conflicts with the experiment, if any
}

// Summary describes the habits.
func (g *Guesses) Summary() Summary {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := Summary{Habits: len(g.habits), Touched: gate.Footprint{}}
	for _, label := range slices.Sorted(maps.Keys(g.habits)) {
		switch h := g.habits[label]; {
		case h.passes:
			s.Passing = append(s.Passing, h.text)
			s.Touched.Add(h.touched)
		case h.ofApp:
			s.AppMeddle = h.text
		}
	}
	return s
}
