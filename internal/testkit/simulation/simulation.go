// Package simulation drives package alerting through random histories, with no database,
// and checks in each that an outage reaches somebody, or somebody is told that it cannot.
//
// A history has three parts. First anything happens: outages, edits, holds, silent agents,
// refusals and restarts. Then the world stands still for long enough that all which is due
// must have been told. Last, everything is mended, and all must have been told of that.
package simulation

import (
	"fmt"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
)

const (
	// tick is one round of checks.
	tick = 30 * time.Second
	// The lengths of the three parts, in ticks. The second outlasts a chain of dependencies
	// and then a channel's patience.
	eventful, still, mending = 20, 26, 10
)

// Run plays the history of a seed. Its error says which promise was broken, and what led there.
func Run(seed uint64) error {
	if err := play(seed, false); err != nil {
		return play(seed, true)
	}
	return nil
}

func play(seed uint64, tracing bool) error {
	w := newWorld(seed, tracing)
	for range eventful {
		for range w.rand.IntN(3) {
			w.pick(happenings)(w)
		}
		w.step()
	}
	w.note("the world stands still")
	for range still {
		w.step()
	}
	w.checkAllIsTold()
	w.mend()
	for range mending {
		w.step()
	}
	w.checkAllIsOver()
	if w.broken == "" {
		return nil
	}
	return fmt.Errorf("seed %d: %s\n%s", seed, w.broken, strings.Join(w.trace, "\n"))
}

// step lets one tick pass: services are checked, held alerts are reviewed, and the relay delivers.
func (w *world) step() {
	w.now = w.now.Add(tick)
	for _, location := range remote {
		if !w.away[location] {
			w.db.locations.HeardAt[location] = w.now
		}
	}
	w.check(w.names)
	if awaited := w.review(); len(awaited) > 0 && w.chance(2) {
		w.now = w.now.Add(time.Second)
		w.check(awaited)
		w.review()
	}
	w.deliver()
	w.reviewNotices()
}

func (w *world) review() (awaited []string) {
	var in alerting.Inputs
	for _, name := range w.names {
		if state := w.db.states[name]; state.Waiting && !state.ReviewAt.After(w.now) {
			in.Review = append(in.Review, name)
		}
	}
	if len(in.Review) == 0 {
		return nil
	}
	return w.decide(in).CheckNow
}

func (w *world) note(format string, args ...any) {
	if w.tracing && w.broken == "" {
		w.trace = append(w.trace, w.now.Format("15:04:05 ")+fmt.Sprintf(format, args...))
	}
}

// fail keeps the first broken promise.
func (w *world) fail(format string, args ...any) {
	if w.broken == "" {
		w.broken = fmt.Sprintf(format, args...)
	}
}
