package hunt

import (
	"cmp"
	"slices"
)

// How many requests of a shape are considered for a pair, and how many line-ups are tried.
const (
	maxInstances = 16
	maxLineUps   = 6
)

// A pair is two shapes to race. Without a second, the first is tried with faults.
type pair struct {
	first, second *shape
	twins         bool // of one shape, with different arguments
}

func (p pair) isSelf() bool { return p.first == p.second && !p.twins }

// A lineUp is the requests that stand for a pair, and the one before which the race takes place.
type lineUp struct {
	at       *exchange
	entrants []entrant
}

// An entrant is a recorded request, perhaps aimed at another path.
type entrant struct {
	*exchange
	path string
}

// pairsOf lists what to try, the likeliest first. Faults come last, since they may end the app.
func pairsOf(shapes []*shape, faults bool) []pair {
	var selves, twins, writers, readers, cuts []pair
	for i, a := range shapes {
		if !a.writes {
			continue
		}
		selves = append(selves, pair{first: a, second: a})
		if twin := (pair{a, a, true}); len(twin.lineUps()) > 0 {
			twins = append(twins, twin)
		}
		for j, b := range shapes {
			switch {
			case !a.touched.Conflicts(b.touched):
			case !b.writes:
				readers = append(readers, pair{first: a, second: b})
			case j > i:
				writers = append(writers, pair{first: a, second: b})
			}
		}
		if faults {
			cuts = append(cuts, pair{first: a})
		}
	}
	return slices.Concat(selves, twins, writers, readers, cuts)
}

// lineUps lists the ways to stage a pair. Requests that share the most arguments come first, as they
// are the likeliest to meet in one row.
func (p pair) lineUps() []lineUp {
	if p.second == nil || p.isSelf() {
		x := p.first.requests[0]
		entrants := []entrant{{x, x.Path}}
		if p.second != nil {
			entrants = append(entrants, entrants[0])
		}
		return []lineUp{{x, entrants}}
	}
	type ranked struct {
		lineUp
		shared, distance int
	}
	var all []ranked
	add := func(own, other *shape) {
		for _, x := range own.requests[:min(len(own.requests), maxInstances)] {
			if !x.wrote || !succeeded(x.reply.status) {
				continue
			}
			arguments := x.arguments()
			for _, y := range other.requests[:min(len(other.requests), maxInstances)] {
				shared, path := 0, y.Path
				for value := range y.arguments() {
					if arguments[value] {
						shared++
					}
				}
				if !p.twins {
					path = retarget(y.Path, other.route, pathOf(x.Request), own.route)
				} else if differs(x, y) == 0 {
					continue
				}
				all = append(all, ranked{lineUp{x, []entrant{{x, x.Path}, {y, path}}}, shared, max(x.index-y.index, y.index-x.index)})
			}
		}
	}
	if add(p.first, p.second); !p.twins {
		add(p.second, p.first)
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(b.shared-a.shared, a.distance-b.distance) })
	var lineUps []lineUp
	for _, r := range all[:min(len(all), maxLineUps)] {
		lineUps = append(lineUps, r.lineUp)
	}
	return lineUps
}

// differs is 0 for requests that ask the same, as the same user.
func differs(x, y *exchange) int {
	return cmp.Or(cmp.Compare(x.Path, y.Path), cmp.Compare(x.Body, y.Body),
		slices.Compare(x.Header["Authorization"], y.Header["Authorization"]), slices.Compare(x.Header["Cookie"], y.Header["Cookie"]),
		cmp.Compare(len(x.steps), len(y.steps)), slices.Compare(firstArguments(x), firstArguments(y)))
}

func firstArguments(x *exchange) []string { return x.steps[0].Args }
