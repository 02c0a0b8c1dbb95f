package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/pgproxy"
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
	if !slices.ContainsFunc(r.unfinished(), func(a *actor) bool { return !a.flight.op.Noticed }) {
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
		if (suspect || overdue) && !slices.ContainsFunc(pending, func(a *actor) bool { return !isSQL(a.flight.op) }) {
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
		if i := slices.IndexFunc(pending, func(a *actor) bool { return a.flight.holders == nil }); i >= 0 {
			slow = pending[i]
		}
		switch limits, step := r.exp.Timeouts, slow.flight.op.Step; {
		case stranger != 0 && time.Since(began) > limits.Lock:
			return timeout("lock", limits.Lock, "%s waits in %s for backend %d, which is no actor's", slow.Name, quote(step), stranger)
		case time.Since(began) > limits.Statement:
			return timeout("statement", limits.Statement, "the server has not finished %s of %s", quote(step), slow.Name)
		}
		overdue = r.wait(delay)
		if overdue {
			delay = min(2*delay, 50*time.Millisecond)
		}
	}
}

// likelyRunning reports whether asking the server about an actor's step would probably be wasted.
func (r *run) likelyRunning(a *actor) bool {
	f := a.flight
	freed := slices.ContainsFunc(r.actors, func(holder *actor) bool {
		return holder.flight != nil && holder.flight.finished && !holder.flight.op.Result.Open && slices.Equal(f.holders, []string{holder.Name})
	})
	return (f.holders == nil || freed) && f.op.Conn.Notices.Load() == f.notices
}

func (r *run) unfinished() (actors []*actor) {
	for _, a := range r.actors {
		if a.flight != nil && !a.flight.finished {
			actors = append(actors, a)
		}
	}
	return actors
}

// allWaiting asks the server whether each of these steps waits for an actor, and for good.
func (r *run) allWaiting(pending []*actor) (stuck bool, stranger int, err error) {
	pids := make([]int, len(pending))
	for i, a := range pending {
		pids[i] = a.flight.op.Step.Backend
	}
	waits, err := r.pg.Waits(r.ctx, pids)
	if err == nil {
		err = r.collect()
	}
	// A cycle is a deadlock that the server has yet to break.
	if err != nil || len(r.unfinished()) < len(pending) || len(waits) < len(pending) || hasCycle(waits) {
		return false, 0, err
	}
	holders := make([][]string, len(pending))
	stuck = true
	for i, a := range pending {
		for _, pid := range waits[pids[i]].Blockers {
			switch conn := r.pg.ConnOf(pid); {
			case conn == nil: // autovacuum, say
				stranger = pid
			case conn.IsGone():
				stuck = false
			case r.users[conn] != nil:
				holders[i] = append(holders[i], r.users[conn].Name)
			default:
				stranger = pid
			}
		}
		stuck = a.flight.checked(waits[pids[i]].Since) && stuck && holders[i] != nil
	}
	if !stuck {
		return false, stranger, nil
	}
	for i, a := range pending {
		f, since := a.flight, waits[pids[i]].Since
		if f.holders != nil && !since.Equal(f.since) {
			r.woken[a] = true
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

func hasCycle(waits map[int]pgproxy.Wait) bool {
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

func (a *actor) describeWait() string {
	if slices.Equal(a.flight.holders, []string{a.Name}) {
		return fmt.Sprintf("%s waits in %s for a lock that it holds itself, on another connection", a.Name, quote(a.flight.op.Step))
	}
	return fmt.Sprintf("%s waits in %s for a lock that %s holds", a.Name, quote(a.flight.op.Step), strings.Join(a.flight.holders, " and "))
}

// outwait lets an actor's own lock_timeout end its wait.
func (r *run) outwait(a *actor, layer string, limit time.Duration) error {
	for began := time.Now(); !a.flight.finished; {
		if time.Since(began) > limit {
			return timeout(layer, limit, "%s", a.describeWait())
		}
		r.wait(limit - time.Since(began))
		if err := r.collect(); err != nil {
			return err
		}
	}
	return nil
}
