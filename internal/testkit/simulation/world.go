package simulation

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

var remote = []string{"eu", "us"}

// world is what is true, beside what tocsin knows of it.
type world struct {
	rand *rand.Rand
	now  time.Time
	db   database
	// names are those of the services. Each may depend on the one before it.
	names   []string
	targets map[string]*target
	// away has the agents that cannot reach the broker, and unsent what each has kept.
	away   map[string]bool
	unsent map[string][]monitor.Result
	// receivers has one for each address that a channel has had.
	receivers map[secret.Text]*receiver
	checks    int64
	routing   routing

	tracing bool
	trace   []string
	broken  string
}

// condition is how a target behaves.
type condition string

const (
	healthy condition = "healthy"
	failing condition = "failing"
	// flaky fails two checks of every three.
	flaky condition = "flaky"
	// cutOff fails from its first location alone.
	cutOff   condition = "cut off"
	expiring condition = "expiring"
)

type target struct {
	condition
	certificateEnds time.Time
	// turn counts the checks from each location.
	turn map[string]int
	// failedAt is its last failed check, and checkedFreely says that nothing muted the last.
	failedAt      time.Time
	checkedFreely bool
	// reported is what a job has last said.
	reported monitor.Status
}

// mood is how a receiver answers.
type mood string

const (
	accepting mood = "accepting"
	absent    mood = "absent"
	rejecting mood = "rejecting"
)

type receiver struct {
	mood
	// lastWord is the last event of each subject.
	lastWord map[string]monitor.Event
}

func newWorld(seed uint64, tracing bool) *world {
	w := &world{
		rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC), tracing: tracing, //nolint:gosec // It must repeat.
		targets: map[string]*target{}, away: map[string]bool{}, unsent: map[string][]monitor.Result{}, receivers: map[secret.Text]*receiver{},
	}
	w.db = newDatabase(w.now)
	catalog := w.db.catalog
	for _, name := range []string{"pager", "chat", "mail"} {
		catalog.Channels[name] = &monitor.Channel{Name: name, Webhook: w.newAddress()}
	}
	if w.chance(2) {
		catalog.Channels["pager"].Fallback = "mail"
	}
	if !w.chance(4) {
		catalog.Notices = []string{oneOf(w, "chat", "mail")}
	}
	w.addRoutes()
	w.names = []string{"a", "b", "c"}[:1+w.rand.IntN(3)]
	for i, name := range w.names {
		svc := w.newService(name)
		if i > 0 && !w.chance(3) {
			svc.DependsOn = w.names[i-1 : i]
		}
		catalog.Services[name], w.targets[name] = svc, &target{condition: healthy, turn: map[string]int{}}
		w.db.states[name] = &monitor.State{Service: name, Status: monitor.Unknown}
		w.note("%s: %+v from %v, needs %v, a job: %t", name, svc.Alert, svc.Locations, svc.DependsOn, svc.Heartbeat != nil)
	}
	w.note("notices go to %v, and pager falls back to %q", catalog.Notices, catalog.Channels["pager"].Fallback)
	return w
}

func (w *world) newService(name string) *monitor.Service {
	svc := &monitor.Service{Name: name, Group: "all", Interval: monitor.Duration(tick), Alert: monitor.Alert{
		Channels: w.someChannels(), AfterFailures: 1 + w.rand.IntN(3), AfterSuccesses: 1 + w.rand.IntN(2),
		RemindEvery: monitor.Duration(oneOf(w, 0, 2*tick)), RecoverFor: monitor.Duration(oneOf(w, 0, 0, 3*tick)),
		AcknowledgeFor: monitor.Duration(oneOf(w, 0, 0, 4*tick)),
	}, Labels: map[string]string{"team": oneOf(w, "ours", "ours", "theirs")}}
	switch w.rand.IntN(6) {
	case 0:
		svc.Heartbeat, svc.Alert.AfterFailures, svc.Alert.AfterSuccesses = &monitor.Heartbeat{}, 0, 0
	case 1:
		svc.Alert.AfterFailures, svc.Alert.OutOf = 3, 5
	case 2, 3:
		svc.Locations = oneOf(w, []string{"eu"}, []string{"local", "eu"}, []string{"local", "eu", "us"})
	}
	return svc
}

func (w *world) newAddress() secret.Text {
	address := secret.Text(strconv.Itoa(len(w.receivers)))
	w.receivers[address] = &receiver{accepting, map[string]monitor.Event{}}
	return address
}

func (w *world) channelNames() []string { return slices.Sorted(maps.Keys(w.db.catalog.Channels)) }

// ownChannels are those that a service may name itself.
func (w *world) ownChannels() []string {
	return slices.DeleteFunc(w.channelNames(), func(name string) bool { return slices.Contains(people, name) })
}

func (w *world) someChannels() []string {
	return slices.DeleteFunc(w.ownChannels(), func(string) bool { return w.chance(2) })
}

// receiverOf is nil for a channel that is gone.
func (w *world) receiverOf(channel string) *receiver {
	if c := w.db.catalog.Channels[channel]; c != nil {
		return w.receivers[c.Webhook]
	}
	return nil
}

// chance is true one time in n.
func (w *world) chance(n int) bool { return w.rand.IntN(n) == 0 }

func oneOf[T any](w *world, options ...T) T { return options[w.rand.IntN(len(options))] }

// check checks the services from each of their locations, in any order and in one or two batches.
func (w *world) check(names []string) {
	var results []monitor.Result
	for _, name := range names {
		svc := w.db.catalog.Services[name]
		for _, location := range svc.CheckedFrom() {
			r, made := w.probe(svc, location)
			switch {
			case !made:
			case w.away[location]:
				w.unsent[location] = append(w.unsent[location], r)
			default:
				results = append(results, r)
			}
		}
	}
	w.rand.Shuffle(len(results), func(i, j int) { results[i], results[j] = results[j], results[i] })
	for _, location := range remote {
		if !w.away[location] && len(w.unsent[location]) > 0 {
			results, w.unsent[location] = append(w.unsent[location], results...), nil
		}
	}
	cut := len(results)
	if w.chance(4) {
		cut = w.rand.IntN(cut + 1)
	}
	for _, batch := range [][]monitor.Result{results[:cut], results[cut:]} {
		if len(batch) > 0 {
			w.decide(alerting.Inputs{Results: batch})
		}
	}
}

func (w *world) probe(svc *monitor.Service, location string) (r monitor.Result, made bool) {
	if !isWatched(svc) {
		return r, false
	}
	t := w.targets[svc.Name]
	r = monitor.Result{Service: svc.Name, Location: location, Status: monitor.Up, CheckedAt: w.now}
	t.turn[location]++
	switch {
	case t.condition == failing, t.condition == flaky && t.turn[location]%3 != 0, t.condition == cutOff && location == svc.CheckedFrom()[0]:
		r.Status, t.failedAt = monitor.Down, w.now
	case t.condition == expiring && svc.Heartbeat == nil:
		r.Status, r.CertificateEnds = monitor.Degraded, t.certificateEnds
	}
	if svc.Heartbeat != nil {
		// A job speaks when its outcome changes. Its timer restates a failure that must be.
		state := w.db.states[svc.Name]
		made = r.Status != t.reported || state.Status == monitor.Unknown || r.Status == monitor.Down && alerting.AwaitsResult(svc, state, w.now)
		t.reported = r.Status
		return r, made
	}
	w.checks++
	r.Order = monitor.Order{Epoch: 1, N: w.checks}
	return r, true
}

func isWatched(svc *monitor.Service) bool { return !svc.Paused && !svc.Meta.Archived }

func (w *world) isMuted(svc *monitor.Service, at time.Time) bool {
	return w.now.Before(w.db.silences[alerting.Target{Service: svc.Name}]) || w.now.Before(w.db.silences[alerting.Target{Group: svc.Group}]) ||
		slices.ContainsFunc(w.db.catalog.Windows, func(window *monitor.Window) bool {
			return window.Covers(svc) && !at.Before(window.Start) && at.Before(window.Start.Add(window.Duration.Std()))
		})
}
