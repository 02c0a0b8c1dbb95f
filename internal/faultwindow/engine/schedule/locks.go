package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A lockWait is what is known of a step's waiting.
type lockWait struct {
	holders []string  // whom it waits for; nil until the server has confirmed a wait
	since   time.Time // identifies the confirmed wait
	notices int64     // how many had come by then

	candidate time.Time // identifies a wait that may still have its deadlock check ahead
	firstSeen time.Time
}

// awaitServers waits until every released step has either finished or waits for another actor.
func (r *run) awaitServers() error {
	began, delay, overdue := time.Now(), time.Millisecond, false
	if !slices.ContainsFunc(r.unfinished(), func(f *flight) bool { return !f.op.Noticed }) {
		delay = 20 * time.Millisecond // the server will say when a step waits, except for a safe snapshot
	}
	var stranger int // a backend from outside the experiment that is in the way
	for {
		if err := r.collect(); err != nil {
			return err
		}
		pending := r.unfinished()
		if len(pending) == 0 {
			return nil
		}
		suspect := !slices.ContainsFunc(pending, r.likelyRunning)
		if (suspect || overdue) && !slices.ContainsFunc(pending, func(f *flight) bool { return !f.op.Locks }) {
			var stuck bool
			var err error
			stuck, stranger, err = r.allWaiting(pending)
			if err != nil || stuck {
				return err
			}
			if len(r.unfinished()) < len(pending) {
				continue
			}
		}
		slow := pending[len(pending)-1]
		if i := slices.IndexFunc(pending, func(f *flight) bool { return f.holders == nil }); i >= 0 {
			slow = pending[i]
		}
		switch limits, step := r.exp.Timeouts, slow.op.Step; {
		case stranger != 0 && time.Since(began) > limits.Lock:
			return experiment.Timeout("lock", limits.Lock, "%s waits in %s for backend %d, which is no actor's", slow.actor.Name, quote(step), stranger)
		case time.Since(began) > limits.Statement:
			return experiment.Timeout("statement", limits.Statement, "the server has not finished %s of %s", quote(step), slow.actor.Name)
		}
		overdue = r.wait(delay)
		if overdue {
			delay = min(2*delay, 50*time.Millisecond)
		}
	}
}

// likelyRunning reports whether asking the server about a step would probably be wasted.
func (r *run) likelyRunning(f *flight) bool {
	freed := slices.ContainsFunc(r.actors, func(holder *actor) bool {
		return slices.Equal(f.holders, []string{holder.Name}) &&
			slices.ContainsFunc(holder.flights, func(other *flight) bool { return other.finished && !other.op.Result.Open })
	})
	return (f.holders == nil || freed) && f.op.Conn.Notices.Load() == f.notices
}

// isPassing reports whether a connection is busy with something that needs no decision to end.
func (r *run) isPassing(c *gate.Conn) bool {
	for op := range r.passing {
		if op.Conn == c {
			return true
		}
	}
	return len(r.conn(c).lockers) > 0 && !r.conn(c).inTx && !slices.ContainsFunc(r.conn(c).user.held, func(op *gate.Op) bool { return op.Conn == c })
}

func (r *run) unfinished() (flights []*flight) {
	for _, a := range r.actors {
		for _, f := range a.flights {
			if !f.finished {
				flights = append(flights, f)
			}
		}
	}
	return flights
}

// allWaiting asks the server whether each of these steps waits for an actor, and for good.
func (r *run) allWaiting(pending []*flight) (stuck bool, stranger int, err error) {
	pids := make([]int, len(pending))
	for i, f := range pending {
		pids[i] = f.op.Step.Backend
	}
	waits, err := r.lane.Database.Waits(r.ctx, pids)
	if err == nil {
		err = r.collect()
	}
	// A cycle is a deadlock that the server has yet to break.
	if err != nil || len(r.unfinished()) < len(pending) || len(waits) < len(pending) || hasCycle(waits) {
		return false, 0, err
	}
	holders := make([][]string, len(pending))
	stuck = true
	for i, f := range pending {
		for _, pid := range waits[pids[i]].Blockers {
			switch conn := r.lane.Database.ConnOf(pid); {
			case conn == nil: // autovacuum, say
				stranger = pid
			case conn.IsGone():
				stuck = false
			case r.conn(conn).user != nil && !r.isPassing(conn):
				holders[i] = append(holders[i], r.conn(conn).user.Name)
			default:
				stranger = pid
			}
		}
		stuck = f.checked(waits[pids[i]].Since) && stuck && holders[i] != nil
	}
	if !stuck {
		return false, stranger, nil
	}
	for i, f := range pending {
		since := waits[pids[i]].Since
		if f.holders != nil && !since.Equal(f.since) {
			r.woken[f.actor] = true
		}
		f.holders, f.since, f.notices = sortedSet(holders[i]), since, f.op.Conn.Notices.Load()
		r.history[f.slot].WaitedFor = sortedSet(slices.Concat(r.history[f.slot].WaitedFor, f.holders))
	}
	return true, 0, nil
}

// checked reports whether a wait is past its deadlock check. If the next step closed a cycle
// before that, timing would pick the victim.
func (f *flight) checked(since time.Time) bool {
	if since.IsZero() || f.holders != nil && since.Equal(f.since) || f.op.Conn.Notices.Load() > f.notices {
		return true
	}
	if !since.Equal(f.candidate) {
		f.candidate, f.firstSeen = since, time.Now()
	}
	if f.op.Noticed { // unless a function or a role's settings have silenced the notice
		return time.Since(f.firstSeen) > time.Second
	}
	return time.Since(f.firstSeen) > 10*time.Millisecond
}

func hasCycle(waits map[int]gate.Wait) bool {
	// Take away whoever waits for no waiter, until only cycles are left.
	free := map[int]bool{}
	for progress := true; progress; {
		progress = false
		for pid, wait := range waits {
			if !free[pid] && !slices.ContainsFunc(wait.Blockers, func(b int) bool { return waits[b].Blockers != nil && !free[b] }) {
				free[pid], progress = true, true
			}
		}
	}
	return len(free) < len(waits)
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *flight) describeWait() string {
	if slices.Equal(f.holders, []string{f.actor.Name}) {
		return fmt.Sprintf("%s waits in %s for a lock that it holds itself, on another connection", f.actor.Name, quote(f.op.Step))
	}
	return fmt.Sprintf("%s waits in %s for a lock that %s holds", f.actor.Name, quote(f.op.Step), strings.Join(f.holders, " and "))
}

// outwait lets an actor's own lock_timeout end its wait.
func (r *run) outwait(a *actor, layer string, limit time.Duration) error {
	if len(a.flights) == 0 {
		return StrayError{fmt.Errorf("%s has withdrawn its step", a.Name)}
	}
	ok, err := r.waitUntil(limit, func() bool { return slices.ContainsFunc(a.flights, func(f *flight) bool { return f.finished }) })
	if !ok {
		return experiment.Timeout(layer, limit, "%s", a.flights[0].describeWait())
	}
	return err
}
