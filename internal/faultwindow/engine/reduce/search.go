package reduce

import (
	"errors"
	"slices"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// maxStates bounds the memory of the walk, at some hundred megabytes.
const maxStates = 1_000_000

// A Lead is a way on from a state. It needs a real run if no run has shown where it goes.
type Lead struct {
	from     *state
	choice   *schedule.Choice // nil to go on as a run does by itself
	current  int              // the actor whose latest step was not private, or -1
	switches int
}

// A Search hands out the schedules that differ, those with the fewest switches and faults first.
type Search struct {
	*model
	maxSwitches int
	actors      int
	runs        [][]schedule.Turn
	wider       map[uint32]gate.Accesses

	levels  [][]*Lead // by switches and faults
	level   int
	stack   []*Lead // the ways on that cost nothing more, which go before the rest of the level, last first
	visited map[visit]bool

	// Bounded is set once a schedule has been left out for its switches.
	Bounded bool
}

type visit struct {
	key     uint64
	current int
}

// New returns a search that knows nothing yet. Actors is how many there can be.
func New(actors, maxFaults, maxSwitches int) *Search {
	s := &Search{model: newModel(maxFaults), actors: actors, maxSwitches: maxSwitches, wider: map[uint32]gate.Accesses{}}
	s.begin()
	return s
}

func (s *Search) begin() {
	s.levels, s.level, s.stack, s.visited = [][]*Lead{{{from: s.root, current: -1}}}, 0, nil, map[visit]bool{}
	s.exposed, s.Bounded = false, false
}

// Level is the number of switches and faults below which every schedule is the same as one that has run.
func (s *Search) Level() int { return s.level }

// TooLarge reports whether the walk has stopped at its limit.
func (s *Search) TooLarge() bool { return len(s.visited) >= maxStates }

// Next returns the lead to run next, and after it up to n-1 that will likely need a run too. With
// none, every schedule is the same as one that has run.
func (s *Search) Next(n int) (leads []*Lead) {
	const lookAhead = 64
	for s.level < len(s.levels) && !s.TooLarge() {
		if queue := s.levels[s.level]; len(s.stack) == 0 && len(queue) == 0 {
			s.level++
			continue
		} else if len(s.stack) == 0 {
			s.stack, s.levels[s.level] = append(s.stack, queue[0]), queue[1:]
		}
		top := len(s.stack) - 1
		head := s.stack[top]
		if s.needsRun(head) {
			break
		}
		s.stack = s.stack[:top]
		s.follow(head)
		slices.Reverse(s.stack[top:])
	}
	coming := slices.Clone(s.stack)
	slices.Reverse(coming)
	for _, level := range s.levels[s.level:] {
		coming = append(coming, level[:min(len(level), lookAhead)]...)
	}
	for _, l := range coming {
		if len(leads) < n && s.needsRun(l) && !s.TooLarge() {
			leads = append(leads, l)
		}
	}
	return leads
}

func (s *Search) needsRun(l *Lead) bool {
	switch {
	case l.from == nil:
		return true
	case l.choice != nil:
		return s.find(l.from, *l.choice) == nil
	}
	_, seen := s.stalls[l.from.key]
	return !seen && l.from.isStalled()
}

func (s *state) isStalled() bool {
	return !slices.ContainsFunc(s.actors, func(a actor) bool { return len(a.offers) > 0 })
}

// follow walks along a lead that is known, and queues the ways on from where it ends.
func (s *Search) follow(l *Lead) {
	at, current := l.from, l.current
	if l.choice != nil {
		e := s.find(at, *l.choice)
		if at = at.after(e); !e.private {
			current = e.Actor()
		}
	}
	// Where a private step comes changes nothing, so each is taken at once. Those of the current actor
	// go first, which keeps the schedule plain.
	if current >= 0 {
		at = s.takePrivate(at, current)
	}
	for actor := range at.actors {
		at = s.takePrivate(at, actor)
	}
	if current >= 0 && len(at.actors[current].offers) == 0 {
		current = -1
	}
	if _, seen := s.stalls[at.key]; !seen && at.isStalled() {
		// Nothing is queued behind it until it has run.
		s.stack = append(s.stack, &Lead{at, nil, current, l.switches})
		return
	}
	if s.visited[visit{at.key, current}] {
		return
	}
	s.visited[visit{at.key, current}] = true
	if at.isStalled() {
		for _, c := range s.stalls[at.key] {
			s.push(&Lead{at, &c, -1, l.switches})
		}
	}
	for actor := range at.actors {
		offers := s.offers(at, actor)
		for _, c := range offers {
			next := &Lead{at, &c, current, l.switches}
			if current >= 0 && actor != current || !c.SameStep(offers[0]) {
				next.switches++
			}
			s.push(next)
		}
	}
}

func (s *Search) takePrivate(at *state, actor int) *state {
	for {
		offers := s.offers(at, actor)
		if len(offers) != 1 {
			return at
		}
		e := s.find(at, offers[0])
		if e == nil || !e.private {
			return at
		}
		at = at.after(e)
	}
}

func (s *Search) push(l *Lead) {
	if l.switches > s.maxSwitches {
		s.Bounded = true
		return
	}
	level := l.switches + l.from.faults
	if l.choice.IsFault() {
		level++
	}
	if level == s.level {
		s.stack = append(s.stack, l)
		return
	}
	for len(s.levels) <= level {
		s.levels = append(s.levels, nil)
	}
	s.levels[level] = append(s.levels[level], l)
}

// Choices is how a run gets to a lead. An actor starts only when it has a step that is not private.
func (l *Lead) Choices() (choices []schedule.Choice) {
	var events []*event
	for at := l.from; at != nil && at.last != nil; at = at.parent {
		events = append(events, at.last)
	}
	started, waiting := map[int]bool{}, map[int][]schedule.Choice{}
	start := func(actor int) {
		choices, started[actor], waiting[actor] = append(choices, waiting[actor]...), true, nil
	}
	for _, e := range slices.Backward(events) {
		if e.private && !started[e.Actor()] {
			waiting[e.Actor()] = append(waiting[e.Actor()], e.Choice)
			continue
		}
		start(e.Actor())
		choices = append(choices, e.Choice)
	}
	if l.choice == nil {
		return choices
	}
	start(l.choice.Actor())
	return append(choices, *l.choice)
}

// Learn takes the run of the first lead that Next has returned. It fails with ErrUnsound.
func (s *Search) Learn(l *Lead, turns []schedule.Turn) error {
	s.runs = append(s.runs, turns)
	err := s.learn(turns, s.actors, s.wider)
	again := l.from == nil
	for errors.Is(err, errWidened) {
		s.model, err, again = newModel(s.maxFaults), nil, true
		for _, run := range s.runs {
			if err == nil {
				err = s.learn(run, s.actors, s.wider)
			}
		}
	}
	switch {
	case err != nil:
		return err
	case again || s.exposed:
		s.begin()
	case s.needsRun(l):
		return ErrUnsound
	}
	return nil
}
