package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// waiting is what a run knows of an actor's silences.
type waiting struct {
	idle      bool // it waits for a message, a notification or a timer
	listening bool
	stirring  bool   // it has sent something that is a part of starting up
	after     string // the label of its latest step
	place     string // where it last stopped
	stoppedAt time.Time
	heardAt   time.Time
}

// A halt is a place where an actor may have stopped, and the silence that shows it.
type halt struct {
	place string        // empty if silence shows nothing
	need  time.Duration // 0 if it has stopped for certain
	// checks is set if the wait is long enough to tell whether anything ever comes at this place.
	checks bool
	held   int
}

// await waits until an actor that was set going has stopped again.
func (r *run) await(a *actor) error {
	before := r.awaited
	r.awaited = a
	defer func() { r.awaited = before }()
	var (
		at      halt
		silence time.Duration
	)
	for began, since := time.Now(), time.Now(); ; {
		if err := r.catchUp(a); err != nil {
			return err
		}
		if now := r.haltOf(a); now.place != at.place {
			if at.checks && now.held > at.held {
				if !a.running {
					since = began // the app's timer has run since its last step, however late the response was read
				}
				r.guesses.Came(at.place, r.pauseAfter(since), false)
			}
			at, silence, since = now, 0, time.Now()
		}
		switch limit := r.exp.Timeouts.Actor; {
		case at.place != "" && (silence >= at.need || r.neverSilent(a, at, time.Since(since))):
			return r.halted(a, at, since)
		case time.Since(began) >= limit:
			return r.silent(a)
		case at.place != "":
			silence = r.listen(a, silence, at.need)
		default:
			r.wait(limit - time.Since(began))
		}
	}
}

// pauseAfter is a wait that leaves room for a step which has come only now.
func (r *run) pauseAfter(stop time.Time) time.Duration {
	return min(2*time.Since(stop)+5*r.exp.Timeouts.Quiet, r.exp.Timeouts.Lock)
}

func (r *run) haltOf(a *actor) halt {
	limits := r.exp.Timeouts
	over := !a.running && a.source != gate.Shared
	loose := r.Mode == Loose && a.Worker
	// A new place is checked on the spot, with the wait that is given here.
	checked := func(state string, first time.Duration) halt {
		h := halt{place: a.Name + "\x00" + a.after + "\x00" + state, checks: !r.learning, held: len(a.held)}
		var known bool
		if h.need, known = r.guesses.Pause(h.place); !known && h.checks {
			h.need = first
		}
		return h
	}
	switch async := slices.IndexFunc(a.held, isAsync); {
	case async >= 0 && a.held[async].Conn.Source == gate.Shared && !over && !slices.ContainsFunc(a.held, isAwaited):
		return halt{place: "sent", need: limits.Quiet} // the app goes on, and its next step must not be taken for another actor's
	case async >= 0 || len(a.flights) > 0 || len(a.held) > 0 && (loose || r.Mode == Together):
		return halt{place: "held", held: len(a.held)}
	case len(a.held) > 0: // it may send a second statement beside the first
		labels := make([]string, len(a.held))
		for i, op := range a.held {
			labels[i] = op.Label
		}
		slices.Sort(labels)
		return checked(strings.Join(labels, "\x00"), limits.Quiet)
	case over && r.lane.Database.HangUp(a.source):
		return halt{}
	case over && r.inTransaction(a, gate.Shared):
		return halt{place: "committing", need: 50 * limits.Quiet} // an app may answer first and commit afterwards
	case over && r.usesApp(a):
		h := checked("returned", limits.Patience)
		if a.last.HTTPStatus != 0 { // what follows here may depend on an answer, so a moment is waited anyway
			h.need = max(h.need, limits.Quiet)
		}
		return h
	case over:
		return halt{place: "returned"}
	case loose:
		return halt{place: "loose", need: limits.Quiet}
	}
	least := r.silenceOfWaiting(a)
	if least == 0 || r.inTransaction(a, a.source) {
		return halt{}
	}
	// A late step on the actor's own connections gives itself away, so that check can wait for the end.
	h := checked(fmt.Sprint("waiting ", least), 0)
	if h.checks = false; a.source == gate.Shared {
		h = checked(fmt.Sprint("waiting ", least), limits.Patience)
	}
	h.need = min(max(h.need, least), limits.Lock)
	return h
}

func (r *run) halted(a *actor, at halt, since time.Time) error {
	a.place, a.stoppedAt = at.place, since
	if at.checks {
		r.guesses.NothingCame(at.place)
	}
	switch {
	case len(a.held) > 0 || len(a.flights) > 0:
	case !a.running && a.source != gate.Shared:
		return r.retire(a)
	default:
		a.idle, r.places = true, append(r.places, at.place)
	}
	return nil
}

// checkOnTime voids the run if a step comes from an actor that was taken to have stopped.
func (r *run) checkOnTime(a *actor, op *gate.Op) {
	if r.probing && a.parked {
		r.wentOn(a)
		return
	}
	if r.lenient || a == r.awaited || len(a.flights) > 0 || slices.ContainsFunc(a.held, isAsync) || a.adrift() {
		return
	}
	// If the machine stalled while a step was held, a timer has run out that no other run would see.
	stalled := len(a.held) > 0 && time.Since(a.stoppedAt) > r.exp.Timeouts.Patience && r.guesses.Forgive(a.place)
	for _, other := range r.actors {
		if stalled {
			break
		}
		// Nothing says for whom the app sent it.
		if other == a || op.Conn.Source == gate.Shared && len(other.held) == 0 && other.place != "" {
			r.guesses.Came(other.place, r.pauseAfter(other.stoppedAt), true)
		}
	}
	r.fail(fmt.Errorf("%w: %s sent %s", ErrWrongGuess, a.Name, quote(op.Step)))
}

// catchUp collects events, with any publish, ack or disconnect that an actor sent before its latest one.
func (r *run) catchUp(a *actor) error {
	const maxRounds = 20 // background work may have no end
	err := r.collect()
	if len(a.held) == 0 && a.running || r.Mode == Loose && a.running {
		return err
	}
	for round, passed := 0, -1; err == nil && passed != r.passed && round < maxRounds; round++ {
		passed = r.passed
		for _, source := range []string{a.source, gate.Shared} {
			err = cmp.Or(err, r.lane.Flush(r.ctx, source))
		}
		err = cmp.Or(err, r.collect())
	}
	return err
}

// silenceOfWaiting is how long an actor must be silent to be waiting, or 0 if it has nothing to wait for.
func (r *run) silenceOfWaiting(a *actor) time.Duration {
	quiet := r.exp.Timeouts.Quiet
	switch subscribed, owing := r.consuming(a); {
	case subscribed && owing:
		// Most likely it is at work. But it may be gathering a batch, or never acknowledge.
		if len(r.lane.Broker.Deliveries(a.source)) > 0 {
			return 15 * quiet
		}
		return 100 * quiet
	case subscribed || a.listening || a.source == gate.Shared || a.Worker && r.isRestless(a):
		return quiet
	}
	return 0
}

func (r *run) consuming(a *actor) (subscribed, owing bool) {
	if r.lane.Broker == nil {
		return false, false
	}
	return r.lane.Broker.Consuming(a.source)
}

// isRestless reports whether an actor has background work, so that its traffic is no sign of life.
func (r *run) isRestless(a *actor) bool {
	switch {
	case r.token != nil:
		return r.token.labels != nil || r.token.script
	case r.usesApp(a):
		return r.guesses.IsRestless(App)
	}
	return r.guesses.IsRestless(a.Name)
}

// neverSilent gives up on the silence of an actor that has kept busy for too long.
func (r *run) neverSilent(a *actor, at halt, waited time.Duration) bool {
	switch limits := r.exp.Timeouts; {
	case r.Mode == Loose && a.Worker, r.guesses.Knows(idle.Spins(a.Name)):
		return waited >= at.need
	case r.isRestless(a):
		return waited >= at.need+limits.Patience
	case waited >= at.need+limits.Lock:
		r.guesses.Learn(idle.Spins(a.Name))
		return true
	}
	return false
}

// listen waits a moment, and returns how long an actor has been silent. Time counts by ticks, so a
// starved actor is not taken for a waiting one.
func (r *run) listen(a *actor, silence, need time.Duration) time.Duration {
	tick := max(min(need/10, 10*time.Millisecond), time.Millisecond)
	began, timedOut := time.Now(), r.wait(tick)
	traffic := r.lane.HadTraffic(a.source)
	traffic = r.usesApp(a) && r.lane.HadTraffic(gate.Shared) || traffic
	if stirring := a.stirring; stirring || traffic && !r.isRestless(a) {
		a.stirring = false
		return 0
	}
	if !timedOut {
		tick = min(time.Since(began), tick)
	}
	process := r.processOf(a)
	if process == nil && need > 10*r.exp.Timeouts.Quiet {
		return silence + tick // no goroutine waits that long for its turn
	}
	return silence + idle.Silence(tick, process)
}

// waitQuiet waits until an actor that may still be running has been silent for a while, or until done.
func (r *run) waitQuiet(a *actor, need time.Duration, done func() bool) error {
	for began, silence := time.Now(), time.Duration(0); silence < need && (a.running || a.source == gate.Shared) && !done(); {
		if silence = r.listen(a, silence, need); r.neverSilent(a, halt{need: need}, time.Since(began)) {
			break
		}
		if err := r.collect(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) inTransaction(a *actor, source string) bool {
	for c, conn := range r.conns {
		if conn.inTx && conn.user == a && c.Source == source && !c.IsGone() {
			return true
		}
	}
	return false
}

func (r *run) silent(a *actor) error {
	err := experiment.Timeout("actor", r.exp.Timeouts.Actor, "%s neither took a step nor returned", a.Name)
	var others []string
	for _, other := range r.actors {
		if other != a && len(other.held) > 0 {
			others = append(others, fmt.Sprintf("%s is held before %s", other.Name, quote(other.held[0].Step)))
		}
	}
	if others == nil {
		return err
	}
	return fmt.Errorf("%w; %s, so it may be waiting for a mutex or a pooled connection that another actor holds", err, strings.Join(others, ", "))
}
