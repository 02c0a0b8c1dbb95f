package spec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// launched is a turn whose SQL has been sent.
type launched struct {
	turn
	// noticesDue has, for each marker, the count that its session must reach.
	noticesDue []int
	// announced is set once the step is printed as waiting.
	announced bool
}

// onLock says what to do about a step that waits for another session's lock.
type onLock bool

const (
	moveOn onLock = true
	sitOut onLock = false
)

func (r *runner) steps(ctx context.Context, order []turn) error {
	for _, turn := range order {
		if err := r.freeSession(ctx, turn.session); err != nil {
			return err
		}
		if err := r.launch(ctx, turn); err != nil {
			return err
		}
	}
	if err := r.sweep(ctx, sitOut); err != nil {
		return err
	}
	if len(r.waiting) > 0 {
		return errors.New("failed to complete permutation due to mutually-blocking steps")
	}
	return nil
}

// freeSession waits until the session's earlier step is complete.
func (r *runner) freeSession(ctx context.Context, session int) error {
	for start := time.Now(); r.active[session] != nil; {
		earlier := r.active[session]
		if time.Since(start) > 2*r.StepTimeout {
			return r.timedOut(earlier)
		}
		if err := r.poll(ctx, earlier, sitOut); err != nil {
			return err
		}
		if err := r.sweep(ctx, moveOn); err != nil {
			return err
		}
		if r.active[session] != nil {
			// Only a marker holds it, and there may be no socket to wait on.
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(time.Millisecond):
			}
		}
	}
	return nil
}

func (r *runner) launch(ctx context.Context, t turn) error {
	if err := r.sessions[t.session].send(r.localize(t.sql)); err != nil {
		return fmt.Errorf("failed to send query for step %s: %w", t.name, err)
	}
	step := &launched{turn: t}
	for _, marker := range t.markers {
		step.noticesDue = append(step.noticesDue, r.sessions[marker.other.session].notices+marker.notices)
	}
	r.active[t.session] = step
	if !t.startsWaiting {
		if err := r.poll(ctx, step, moveOn); err != nil {
			return err
		}
	}
	step.announced = r.active[t.session] != nil
	if step.announced {
		r.printf("step %s: %s <waiting ...>\n", t.name, t.sql)
	}
	err := r.sweep(ctx, moveOn)
	if step.announced {
		r.waiting = append(r.waiting, step)
	}
	return err
}

// sweep completes the waiting steps that can be. A completion or a notice may
// satisfy the marker of a step that was passed over, so it then looks again.
func (r *runner) sweep(ctx context.Context, policy onLock) error {
	for {
		before, notices := slices.Clone(r.waiting), r.notices
		for _, step := range before {
			if err := r.poll(ctx, step, policy); err != nil {
				return err
			}
		}
		marked := slices.ContainsFunc(r.waiting, func(step *launched) bool { return step.startsWaiting || len(step.markers) > 0 })
		if !marked || len(r.waiting) == len(before) && r.notices == notices {
			return nil
		}
	}
}

// poll completes the step, unless a lock or a marker holds it.
func (r *runner) poll(ctx context.Context, step *launched, policy onLock) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*r.StepTimeout, r.timedOut(step))
	defer cancel()
	if err := r.await(ctx, step, policy); err != nil || r.sessions[step.session].busy() || r.heldByMarker(step) {
		return err
	}
	return r.complete(ctx, step)
}

// await returns when the step has a result or, under moveOn, waits for a lock.
func (r *runner) await(ctx context.Context, step *launched, policy onLock) error {
	c := r.sessions[step.session]
	for start, cancelled := time.Now(), false; c.busy(); {
		arrived, err := c.receive(pollInterval)
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		if arrived {
			continue
		}
		if policy == moveOn {
			answer, err := r.control.exec(ctx, fmt.Sprintf("SELECT pg_catalog.pg_isolation_test_session_is_blocked(%d, '{%s}')", c.pid, r.pids))
			if err != nil {
				return fmt.Errorf("lock wait query failed: %w", err)
			}
			if answer.Rows[0][0] == "t" {
				_, err := c.receive(0) // It may have sent a notice just before it blocked.
				return err
			}
		}
		if waited := time.Since(start); waited > r.StepTimeout && !cancelled {
			cancelled = true
			r.printf("isolationtester: canceling step %s after %d seconds\n", step.name, int(waited.Seconds()))
			if _, err := r.control.exec(ctx, fmt.Sprintf("SELECT pg_catalog.pg_cancel_backend(%d)", c.pid)); err != nil {
				return fmt.Errorf("cancel step %s: %w", step.name, err)
			}
		}
	}
	return nil
}

func (r *runner) heldByMarker(step *launched) bool {
	for i, marker := range step.markers {
		other := r.active[marker.other.session]
		if marker.byNotices && r.sessions[marker.other.session].notices < step.noticesDue[i] ||
			!marker.byNotices && other != nil && other.step == marker.other {
			return true
		}
	}
	return false
}

// complete prints the step, its results and the notifications that its session has received.
func (r *runner) complete(ctx context.Context, step *launched) error {
	c := r.sessions[step.session]
	if step.announced {
		r.printf("step %s: <... completed>\n", step.name)
	} else {
		r.printf("step %s: %s\n", step.name, step.sql)
	}
	for {
		result, err := c.next(ctx)
		if err != nil {
			return err
		}
		if result == nil {
			break
		}
		if result.Failure != nil {
			r.printf("%s\n", headline(result.Failure))
		}
		r.printf("%s", table(*result))
		if r.OnResult != nil {
			r.OnResult(step.name, *result)
		}
	}
	if _, err := c.receive(0); err != nil {
		return err
	}
	for _, n := range c.notifications {
		r.printf("%s: NOTIFY \"%s\" with payload \"%s\" from %s\n", c.name, n.Channel, n.Payload, r.sender(n.PID))
	}
	c.notifications = nil
	r.active[step.session] = nil
	r.waiting = slices.DeleteFunc(r.waiting, func(other *launched) bool { return other == step })
	return nil
}

func (r *runner) sender(pid uint32) string {
	for _, c := range r.sessions {
		if c.pid == pid {
			return c.name
		}
	}
	return fmt.Sprintf("PID %d", pid)
}

func (r *runner) timedOut(step *launched) error {
	return fmt.Errorf("step %s timed out after %s", step.name, 2*r.StepTimeout)
}
