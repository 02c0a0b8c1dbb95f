package schedule

import (
	"math/rand/v2"
	"slices"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A Draw is a random schedule by priorities, as in PCT (Burckhardt and others, 2010). The actor with
// the highest priority always goes next. At a few steps, the one that would is put behind all others.
type Draw struct {
	Mode         Mode
	Seed, Stream uint64
	Steps        int    // how many to expect
	Delay        string // the label of a step to put behind, in place of random ones
}

// Plan returns the plan that runs the draw.
func (d Draw) Plan() Plan {
	return Plan{Mode: d.Mode, drive: func(r *run) error {
		random := rand.New(rand.NewPCG(d.Seed, d.Stream)) //nolint:gosec // must be repeatable
		if d.Mode == Together {
			return r.crowd(random)
		}
		p := newPriorities(d, r, random)
		if d.Mode == Loose {
			return r.roam(p.move)
		}
		return r.finish(func(options []Choice) Choice {
			if offers := r.offers(); len(offers) > 0 {
				c, _ := p.pick(offers, true)
				return c
			}
			return options[random.IntN(len(options))]
		})
	}}
}

type priorities struct {
	Draw
	run      *run
	random   *rand.Rand
	rank     []int // of each actor; the highest goes first
	changes  map[int]bool
	strikes  []int // the steps from which on a fault is due
	delayed  []*gate.Op
	patient  bool // the actors wait until the workers have started
	released bool // a delayed step has been, so Delay has done its job
}

func newPriorities(d Draw, r *run, random *rand.Rand) *priorities {
	p := &priorities{Draw: d, run: r, random: random, rank: random.Perm(len(r.actors)), changes: map[int]bool{}}
	p.patient = d.Mode == Loose && (d.Delay != "" || random.IntN(2) == 0)
	if p.Steps = max(d.Steps, 2); d.Delay != "" {
		return p
	}
	// Most races need one or two switches, and a few need many.
	for p.changes[random.IntN(p.Steps)] = true; random.IntN(3) > 0; {
		p.changes[random.IntN(p.Steps)] = true
	}
	for range min(r.exp.MaxFaults, p.Steps) {
		if random.IntN(4) > 0 {
			p.strikes = append(p.strikes, random.IntN(p.Steps))
		}
	}
	slices.Sort(p.strikes)
	return p
}

func (p *priorities) move(offers []offer) (bool, error) {
	r := p.run
	if p.patient = p.patient && !r.isStill(); p.patient {
		offers = slices.DeleteFunc(offers, func(o offer) bool { return !r.actors[o.actor].Worker })
	}
	// Two delayed steps that say the same have met, which is what they were waiting for.
	met := len(p.delayed) > 1 && p.delayed[0].Label == p.delayed[1].Label
	c, ok := p.pick(offers, met || p.released || r.isStill())
	if !ok {
		return false, nil
	}
	if o, _ := r.offerFor(c); c.actor < 0 || !r.guesses.IsHabit(o.label) {
		r.calm.stir()
	}
	return true, r.take(c, nil)
}

// pick chooses a step, but a delayed one only with last, and if there is no other.
func (p *priorities) pick(offers []offer, last bool) (Choice, bool) {
	r, n := p.run, len(p.run.trail)
	isDelayed := func(o offer) bool { return slices.Contains(p.delayed, o.op) }
	for _, o := range offers {
		if o.op != nil && o.label == p.Delay && !p.released && !isDelayed(o) {
			p.delayed, last = append(p.delayed, o.op), false
		}
	}
	for len(offers) > 0 {
		free := slices.DeleteFunc(slices.Clone(offers), isDelayed)
		if len(free) == 0 && !last {
			break
		}
		if len(free) == 0 {
			free, p.delayed, p.released = offers, nil, p.Delay != ""
		}
		p.random.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
		o := free[0]
		if n < 4*p.Steps+50 { // beyond that, an actor may be spinning until another has moved
			o = slices.MaxFunc(free, func(a, b offer) int { return p.rank[a.actor] - p.rank[b.actor] })
		}
		if !p.changes[n] {
			return p.strike(o, n), true
		}
		if delete(p.changes, n); o.op != nil && r.Mode == Loose {
			p.delayed, last = append(p.delayed, o.op), !r.exp.HasWorkers()
		}
		p.rank[o.actor] = slices.Min(p.rank) - 1
	}
	return Choice{}, false
}

func (p *priorities) strike(o offer, n int) Choice {
	if len(p.strikes) == 0 || n < p.strikes[0] {
		return o.Choice
	}
	faults := append(p.run.faultsOf(o), p.run.mishaps()...)
	if len(faults) == 0 {
		return o.Choice
	}
	p.strikes = p.strikes[1:]
	return faults[p.random.IntN(len(faults))]
}

// crowd releases a random step and, most of the time, the other actors' steps with it.
func (r *run) crowd(random *rand.Rand) error {
	strike := random.Float64() / 2
	for {
		options, err := r.options()
		if err != nil || len(options) == 0 {
			return err
		}
		var c Choice
		first, offers := len(r.history), r.offers()
		// It is the executions that have to meet.
		if i := slices.IndexFunc(offers, func(o offer) bool { return o.step.Kind == history.Prepare }); i >= 0 {
			c = offers[i].Choice
		} else if len(offers) > 0 {
			chosen := offers[random.IntN(len(offers))]
			if c = chosen.Choice; len(r.faultsOf(chosen)) > 0 && random.Float64() < strike {
				c = r.faultsOf(chosen)[random.IntN(len(r.faultsOf(chosen)))]
			}
			for _, o := range offers {
				if o.op != nil && chosen.op != nil && o.actor != c.actor && random.IntN(8) > 0 {
					r.launch(r.actors[o.actor], o.op, r.newSlot(), o.Choice)
				}
			}
		} else {
			c = options[random.IntN(len(options))]
		}
		together := len(r.history)
		err = r.take(c, nil)
		for slot := first + 1; slot <= min(together, len(r.history)-1); slot++ {
			r.history[slot].Together = true
		}
		if err != nil {
			return err
		}
	}
}
