package chaos

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

type kind string

const (
	kill          kind = "kill -9"
	killAll       kind = "kill -9 of all"
	freeze        kind = "SIGSTOP"
	terminate     kind = "SIGTERM"
	postgresStop  kind = "PostgreSQL stop"
	postgresCrash kind = "PostgreSQL crash"
	failover      kind = "failover to a standby"
	massOutage    kind = "mass outage"
	rabbitStop    kind = "RabbitMQ stop"
	rabbitCrash   kind = "RabbitMQ kill -9"
	receiverFails kind = "receiver 503"
	receiverHangs kind = "receiver hangs"
	receiverDrops kind = "receiver hangs up"
)

var databaseFaults = []kind{postgresStop, postgresCrash, failover}

// fault is one thing that goes wrong, and is then put right.
type fault struct {
	kind kind
	// pause is the calm before it, and length how long it lasts.
	pause, length time.Duration
	victim        int
	// moves has the victim come back on another port, as a container would. On its
	// own port it gets its leases back at once.
	moves bool

	began, ended time.Time
}

// lane is the faults of one part. They follow each other, and overlap those of
// the other lanes.
type lane struct {
	kinds              []kind
	pause, short, long span
	// longOdds is the share of faults that outlast a lease or a send's timeout.
	longOdds float64

	random *rand.Rand
	deck   []kind
	dealt  int
}

// span is a range of seconds.
type span struct{ from, to float64 }

func (s span) draw(random *rand.Rand) time.Duration {
	return time.Duration((s.from + random.Float64()*(s.to-s.from)) * float64(time.Second)).Round(time.Millisecond)
}

// newRandom gives each user of the seed a stream of its own.
func newRandom(seed uint64, user string) *rand.Rand {
	return rand.New(rand.NewPCG(seed, monitor.Hash(user))) //nolint:gosec // A run has to be repeatable.
}

func plan(o Options) []*lane {
	processes := &lane{kinds: []kind{kill, freeze, terminate}, pause: span{0.5, 3}, short: span{0.2, 3}, long: span{11, 14}, longOdds: 0.35}
	lanes := []*lane{
		processes,
		{kinds: []kind{receiverFails, receiverHangs, receiverDrops}, pause: span{1, 4}, short: span{0.5, 5}, long: span{16, 18}, longOdds: 0.05},
		{kinds: []kind{massOutage}, pause: span{15, 45}, short: span{4, 12}},
	}
	if o.SQLite {
		processes.longOdds = 0 // There is nobody to take over.
	} else {
		processes.kinds = []kind{kill, kill, freeze, freeze, terminate, killAll}
		lanes = append(lanes, &lane{kinds: slices.Clone(databaseFaults), pause: span{5, 50}, short: span{0, 3}, long: span{9, 12}, longOdds: 0.5})
	}
	if o.Broker {
		lanes = append(lanes, &lane{kinds: []kind{rabbitStop, rabbitCrash}, pause: span{15, 40}, short: span{0, 4}})
	}
	for _, l := range lanes {
		l.random = newRandom(o.Seed, string(l.kinds[0]))
	}
	return lanes
}

func (l *lane) next(instances int) *fault {
	if len(l.deck) == 0 {
		// Drawn from a deck, every kind comes up in a short run too.
		l.deck = slices.Clone(l.kinds)
		l.random.Shuffle(len(l.deck), func(i, j int) { l.deck[i], l.deck[j] = l.deck[j], l.deck[i] })
	}
	f := &fault{
		kind: l.deck[0], pause: l.pause.draw(l.random), length: l.short.draw(l.random),
		victim: l.random.IntN(instances), moves: l.random.IntN(2) == 0,
	}
	if l.dealt == 0 {
		f.pause = span{2, 6}.draw(l.random)
	}
	if l.random.Float64() < l.longOdds && f.kind != killAll {
		f.length = l.long.draw(l.random)
	}
	l.deck, l.dealt = l.deck[1:], l.dealt+1
	return f
}
