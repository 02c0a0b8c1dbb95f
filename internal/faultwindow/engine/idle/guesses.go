// Package idle decides when an actor has nothing more to do. No protocol says so, and each answer
// here starts as a guess: that silence means waiting, that a repeated query means a round is over,
// and that what a worker does with nothing to do cannot matter. Runs check the guesses, and what
// they find is kept for the rest of the search.
package idle

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// Guesses is what the runs of one search have found out. It is safe for concurrent use.
type Guesses struct {
	mu       sync.Mutex
	epoch    int
	pauses   map[string]time.Duration // by place; 0 where nothing came
	checked  map[string]bool
	forgiven map[string]bool // by place
	repeats  map[string]int  // by worker
	wait     time.Duration
	flags    map[string]bool
	background
}

// New returns guesses that nothing has checked yet.
func New() *Guesses {
	return &Guesses{
		pauses: map[string]time.Duration{}, checked: map[string]bool{}, forgiven: map[string]bool{}, repeats: map[string]int{}, flags: map[string]bool{},
		background: background{habits: map[string]*habit{}, foreground: gate.Footprint{}},
	}
}

// Epoch changes whenever a guess that earlier schedules relied on has proved wrong.
func (g *Guesses) Epoch() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.epoch
}

// Pause is how long a step may take to come at a place: one actor, after one step. It is not known
// until a run has waited there.
func (g *Guesses) Pause(place string) (pause time.Duration, known bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	pause, known = g.pauses[place]
	return pause, known
}

// NothingCame records that a wait at a place was in vain.
func (g *Guesses) NothingCame(place string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pauses[place] += 0
}

// Came records that a step followed at a place, for which it takes this long a wait.
func (g *Guesses) Came(place string, pause time.Duration, late bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	before, known := g.pauses[place]
	if late && known && before == 0 {
		g.epoch++
	}
	g.pauses[place] = max(before, pause)
}

// LongestPause is the longest wait that any place is known to need.
func (g *Guesses) LongestPause() (longest time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, pause := range g.pauses {
		longest = max(longest, pause)
	}
	return longest
}

// ForgetPauses has each place that needs a wait checked anew.
func (g *Guesses) ForgetPauses() {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.pauses, func(_ string, pause time.Duration) bool { return pause > 0 })
}

// Forgive reports whether this is the first very late step at a place, which may be an accident.
func (g *Guesses) Forgive(place string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	first := !g.forgiven[place]
	g.forgiven[place] = true
	return first
}

// Checked reports whether a long wait has confirmed each of these ways for a schedule to end.
func (g *Guesses) Checked(endings []string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !slices.ContainsFunc(endings, func(ending string) bool { return !g.checked[ending] })
}

// Confirm records that a long wait brought nothing.
func (g *Guesses) Confirm(endings []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, ending := range endings {
		g.checked[ending] = true
	}
}

// Wait is how long parked workers may need before the clock gives them something to do, or 0.
func (g *Guesses) Wait() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.wait
}

// TimeBroughtWork records that a parked worker found something after so long.
func (g *Guesses) TimeBroughtWork(after time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	const longest = 10 * time.Second // work that takes longer to come is for a skip of time
	g.epoch++
	g.wait = min(max(2*g.wait, 2*after), longest).Truncate(100*time.Millisecond) + 100*time.Millisecond
}

// Knows reports whether a run has found something to be so.
func (g *Guesses) Knows(fact string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.flags[fact]
}

// Learn records a fact that changes which steps there are.
func (g *Guesses) Learn(fact string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.flags[fact] {
		g.flags[fact] = true
		g.epoch++
	}
}

// ChangesSchema is the fact that an actor runs DDL, so that a look-up in the catalogue is a step.
const ChangesSchema = "an actor changes the schema"

// Overlaps is the fact that a consumer starts on a message before it is done with the last.
func Overlaps(actor string) string { return actor + " overlaps" }

// Spins is the fact that a process keeps a thread running while it waits.
func Spins(actor string) string { return actor + " spins" }
