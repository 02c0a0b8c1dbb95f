package schedule

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// worldName is the column of the moves that are no actor's: time passes, or the broker restarts.
const worldName = "(world)"

// clock is what a run knows of the time that has passed in it.
type clock struct {
	changedAt    time.Time
	waited       bool // since the last change
	skipped      bool
	waits, skips int
}

func (c *clock) change() { c.changedAt, c.waited, c.skipped = time.Now(), false, false }

// maxTimeMoves leaves one for each fault, and stops a job that recurs or is retried for ever.
func (r *run) maxTimeMoves() int { return r.exp.MaxFaults + 2 }

var (
	skipTime      = Choice{actor: world}
	restartBroker = Choice{actor: world, fault: history.BrokerRestart}
	endOfSchedule = Choice{actor: nobody}
)

func waitFor(d time.Duration) Choice { return Choice{actor: world, step: uint32(d.Milliseconds()) + 1} }

// mishaps lists what the search may let happen now, although an actor could go on.
func (r *run) mishaps() (choices []Choice) {
	if len(r.trail) == 0 {
		return nil
	}
	if r.mayFault(history.BrokerRestart) {
		choices = append(choices, restartBroker)
	}
	if r.exp.Passes > 0 && r.skips == 0 && r.canSkip() {
		choices = append(choices, skipTime)
	}
	return choices
}

// canSkip is false while a transaction is open, since its rows could not be moved.
func (r *run) canSkip() bool {
	for c, conn := range r.conns {
		if conn.inTx && !c.IsGone() {
			return false
		}
	}
	return !slices.ContainsFunc(r.actors, func(a *actor) bool { return len(a.flights) > 0 })
}

// timeMove returns the time that has to pass when no actor can go on, if any could help one.
func (r *run) timeMove() (c Choice, ok bool, err error) {
	ttls, err := r.lane.Expiring(r.ctx)
	if err != nil {
		return c, false, err
	}
	parked := slices.ContainsFunc(r.actors, func(a *actor) bool { return len(a.held) > 0 })
	alive := slices.ContainsFunc(r.actors, func(a *actor) bool { return a.running || a.idle })
	expired := r.lane.Broker != nil && slices.ContainsFunc(r.actors, func(a *actor) bool {
		return slices.ContainsFunc(r.lane.Broker.Deliveries(a.source), func(d gate.Delivery) bool { return d.Expired })
	})
	switch expiring := len(ttls) > 0; {
	case (expired || expiring) && r.exp.Passes > 0 && (expired || slices.Min(slices.Collect(maps.Values(ttls))) <= r.exp.Passes):
		return skipTime, true, nil
	case expired || expiring:
		return waitFor(0), true, nil
	case r.exp.Passes > 0 && alive && !r.skipped && r.skips < r.maxTimeMoves() && r.canSkip():
		return skipTime, true, nil
	case parked && r.guesses.Wait() > 0 && !r.waited && r.waits < r.maxTimeMoves():
		return waitFor(r.guesses.Wait()), true, nil
	}
	return c, false, nil
}

// happen makes a move that is no actor's. It may wake any of them.
func (r *run) happen(c Choice) (err error) {
	defer func(lenient bool) { r.lenient = lenient }(r.lenient)
	r.lenient = true
	step := history.Step{Kind: history.Time, Passed: r.exp.Passes.String()}
	switch c {
	case restartBroker:
		step = history.Step{Kind: history.Restart, Fault: history.BrokerRestart}
		err = r.restartBroker()
	case skipTime:
		r.skips++
		err = r.lane.SkipTime(r.ctx, r.exp.Passes)
	default:
		step.Passed, err = r.letTimePass(time.Duration(c.step-1) * time.Millisecond)
	}
	waited, skipped := r.waited, r.skipped
	r.change()
	if c != restartBroker {
		r.waited, r.skipped = waited || c.step > 1, skipped || c == skipTime
	}
	slot := r.newSlot()
	step.Number, step.Actor = slot+1, worldName
	r.history[slot], r.marks[slot] = step, mark{Choice: c, label: string(step.Kind)}
	for _, a := range r.actors {
		a.idle, a.after = false, string(step.Kind)
	}
	return cmp.Or(err, r.settle())
}

// letTimePass waits until d after the last change, and for the first TTL to run out.
func (r *run) letTimePass(d time.Duration) (passed string, err error) {
	if d > 0 {
		r.waits++
	}
	if _, err := r.waitUntil(d-time.Since(r.changedAt), func() bool { return false }); err != nil || r.lane.Broker == nil {
		return d.String(), err
	}
	ttls, err := r.lane.Expiring(r.ctx)
	if len(ttls) > 0 && err == nil {
		first := slices.MinFunc(slices.Sorted(maps.Keys(ttls)), func(a, b string) int { return cmp.Compare(ttls[a], ttls[b]) })
		d, err = max(d, ttls[first]), r.lane.Broker.AwaitExpiry(r.ctx, first, ttls[first])
	}
	if passed = d.String(); d == 0 {
		passed = "the TTLs"
	}
	return passed, cmp.Or(err, r.lane.Broker.TimeHasPassed(r.ctx))
}

func (r *run) restartBroker() error {
	if r.lane.Broker == nil {
		return errors.New("there is no broker to restart")
	}
	sources, err := r.lane.Broker.Restart(r.ctx)
	for _, a := range r.actors {
		if slices.Contains(sources, a.source) {
			a.struck, a.result.Faulted = history.BrokerRestart, true
		}
	}
	return err
}
